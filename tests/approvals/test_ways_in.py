"""Requests that no person submits: dropped files and Kafka's messages."""

import json
import shutil

import pytest

from tests.approvals.helpers import approve, states
from tests.support.office import payment, wait_until
from tests.support.serving import Running, request

ABOVE_30 = [{"above": "30", "approvers": 1}]


def test_dropped_files_count_as_one_submitters_and_wait(sqlite_office):
    office, drop = sqlite_office, sqlite_office.folder / "drop"
    office.settings |= {"approvals": ABOVE_30, "import": {"folder": "drop", "settle": "1s"}}
    drop.mkdir()
    for id in "AB":
        shutil.copy(office.csv(payment(id)), drop / f"{id}.csv")
    office.exchange()
    assert (office.paid(), states(office)) == (["A"], {1: None, 2: "waiting"})
    assert "waits for approval" in (drop / "imported/B.csv.result.txt").read_text()
    assert office.attention_kinds() == ["approval_waiting"]
    assert approve(office, 2, "19.99") == "approved"
    office.exchange()
    assert office.paid() == ["A", "B"]


@pytest.mark.slow
def test_a_topics_requests_count_as_one_submitters_and_a_repeat_keeps_its_approval(sqlite_office, cluster):
    office = sqlite_office
    office.settings |= {"approvals": ABOVE_30, "kafka": cluster.settings}
    for id in "AB":
        cluster.send(json.dumps(request(id, id)).encode())
    consumer = Running(office, "consume")
    wait_until(lambda: cluster.committed() == 2)
    del office.settings["kafka"]
    office.exchange()
    assert (office.paid(), states(office)) == (["A"], {1: None, 2: "waiting"})
    assert approve(office, 2, "19.99") == "approved"
    cluster.send(json.dumps(request("B", "B")).encode())
    wait_until(lambda: cluster.committed() == 3)
    office.exchange()
    assert office.paid() == ["A", "B"]

    def heard():
        events = (json.loads(message.value()) for message in cluster.read("events"))
        return [event["type"] for event in events if event["type"].startswith("request.")]

    wait_until(lambda: heard() == ["request.waiting", "request.approved"])
    consumer.stop()
