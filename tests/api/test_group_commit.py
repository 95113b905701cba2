import asyncio
import json

import pytest

from absa_bridge.actors import Actor, Role, shell_user
from absa_bridge.api.group_commit import GroupCommitter
from absa_bridge.errors import Conflict, Unavailable
from absa_bridge.intake.request_schema import InvalidRequest
from absa_bridge.ledger.transaction import Transaction
from tests.support.office import payment
from tests.support.serving import request


def submit_together(bridge, *requests):
    """While another writer has the ledger, so that they share a commit or two. Each has its own actor."""

    async def submit():
        committer = GroupCommitter(bridge)
        with bridge.ledger.write(shell_user()) as tx:
            calls = [
                committer.submit(Actor(f"key:{n}", frozenset([Role.CLERK])), json.dumps(one).encode())
                for n, one in enumerate(requests)
            ]
            answers = asyncio.gather(*calls, return_exceptions=True)
            await asyncio.sleep(0)
            # This writer must get away even where a test makes commits fail.
            tx.finish = tx.conn.rollback
        return await answers

    return asyncio.run(submit())


@pytest.mark.both_databases
def test_requests_that_share_a_commit_are_judged_each_alone(office):
    first, new, conflict, faulty, repeat, held = submit_together(
        office.bridge(),
        request("A", "A1"),
        request("B", "B1"),
        request("C", "C1", "B1"),
        request("D"),
        request("B", "B1"),
        request("E", "E1", payment("E2", reference="B1")),
    )

    assert [one.created for one in (first, new, repeat, held)] == [True, True, False, True]
    assert (type(conflict), type(faulty)) == (Conflict, InvalidRequest)
    assert new.summary == repeat.summary
    assert (held.summary["statuses"]["pending"], held.summary["statuses"]["held"]) == (1, 1)
    assert office.statuses() == {"A1": "pending", "B1": "pending", "E1": "pending", "E2": "held"}
    assert [office.payment(id)["history"][0]["actor"] for id in ("B1", "E1")] == ["key:1", "key:5"]
    office("audit", "verify", exit=0)


def test_no_request_is_acknowledged_if_the_commit_fails(sqlite_office, monkeypatch):
    def fail(_tx):
        raise Unavailable("The disk is full.")

    bridge = sqlite_office.bridge()
    with monkeypatch.context() as patch:
        patch.setattr(Transaction, "finish", fail)
        answers = submit_together(bridge, *(request(f"R{n}", f"P{n}") for n in range(60)))
    assert {type(answer) for answer in answers} == {Unavailable}
    assert sqlite_office.statuses() == {}
