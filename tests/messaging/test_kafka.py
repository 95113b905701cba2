import json
import os
import signal
import subprocess
from contextlib import closing

import pytest

from absa_bridge.actors import shell_user
from absa_bridge.intake.request_import import read_submission, store
from absa_bridge.messaging.event_feed import Message, Position
from absa_bridge.messaging.receivers import _with_distinct_keys
from absa_bridge.readers.limits import JSON_VALUE_LENGTH
from absa_bridge.simulator.http_server import Late
from tests.support.office import Office, payment, wait_until
from tests.support.servers import PostgresServer
from tests.support.serving import Running, request

DIES_BEFORE_COMMITTING = """
import os, signal
from absa_bridge.commands.app import main
from absa_bridge.messaging import kafka_consumer
kafka_consumer.Intake._commit = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def encoded(*arguments, **changes):
    return json.dumps(request(*arguments, **changes)).encode()


def consuming(office, cluster, **options):
    office.settings["kafka"] = cluster.settings
    return Running(office, "consume", **options)


def test_a_request_is_followed_through_a_cascade_to_its_events(office, cluster):
    office.bank.refuse_account("666")
    cluster.send(encoded("A", "A1", payment("A2", account_number="666")))
    cluster.send(encoded("B", "B1"))
    consumer = consuming(office, cluster)
    wait_until(lambda: cluster.committed() == 2)
    # So that the events can only be the consumer's work.
    del office.settings["kafka"]
    office("hold", "B1", "--reason", "Check it")
    office("release", "B1", "--reason", "Checked")
    office.exchange()
    wait_until(lambda: len(cluster.read("events")) == 4)
    consumer.stop()

    heard = {}
    for message in cluster.read("events"):
        heard.setdefault(message.key().decode(), []).append(json.loads(message.value()))
    assert {id: [event["type"] for event in events] for id, events in heard.items()} == {
        "A1": ["payment.accepted"],
        "A2": ["payment.rejected"],
        "B1": ["payment.held", "payment.accepted"],
    }
    listed = office.json("list")
    only_listed = {"due_date": "2027-02-03", "from_account": "operating"}
    assert [heard[one["id"]][-1]["data"] | only_listed for one in listed] == listed
    assert office.paid() == ["A1", "B1"]
    assert office.payment("A1")["history"][0]["actor"] == f"kafka:{cluster.settings['requests_topic']}"
    assert cluster.read("dead_letter") == []


@pytest.mark.slow
def test_a_consumer_killed_between_the_two_commits_adds_nothing_twice(sqlite_office, cluster):
    office = sqlite_office
    script = office.folder / "dies.py"
    script.write_text(DIES_BEFORE_COMMITTING)
    cluster.send(encoded("A", "A1"))
    assert consuming(office, cluster, script=script).process.wait(60) == -signal.SIGKILL
    assert (office.statuses(), cluster.committed()) == ({"A1": "pending"}, 0)

    cluster.send(encoded("B", "B1"))
    consumer = consuming(office, cluster)
    wait_until(lambda: cluster.committed() == 2)
    consumer.stop()
    office.exchange()
    assert office.paid() == ["A1", "B1"]
    assert cluster.read("dead_letter") == []


@pytest.mark.slow
def test_after_a_restore_a_new_group_queues_only_what_the_ledger_lacks(sqlite_office, cluster):
    office = sqlite_office
    backup = office.folder / "backup.db"
    office("backup", backup)
    messages = [encoded("A", payment("A1", account_name="Zoë")), encoded("B", "B1", "B2"), encoded("C", "C1")]
    # As the old group's consumer stored them. Starting one would double the test's time.
    with closing(office.bridge()) as bridge, bridge.ledger.write(shell_user()) as tx:
        for message in messages:
            cluster.send(message)
            store(tx, bridge.settings, read_submission(bridge.settings, message), "kafka")
    office("hold", "B2", "C1", "--reason", "So that no file has them")
    office.exchange()

    office.restore(backup)
    office("recover", "--reason", "restored")
    assert office.statuses() == {"A1": "accepted", "B1": "accepted"}
    consumer = consuming(office, cluster)
    wait_until(lambda: cluster.committed() == 3)
    consumer.stop()
    office("numbers", "set", "--reason", "level")
    office.exchange()
    assert (office.paid(), office.attention()) == (["A1", "B1", "B2", "C1"], [])


@pytest.mark.slow
def test_bad_messages_go_unchanged_to_the_dead_letter_topic_and_block_nothing(sqlite_office, cluster):
    cluster.settings["options"]["message.max.bytes"] = 10_000
    bad = {
        b"\xff not json": "UTF-8",
        None: "tombstone",
        b"": "not valid JSON",
        encoded("B", payment("B1", amount="0")): "payments.0.amount",
        encoded("A", "A1", "A2"): "is taken",
    }
    for value in [encoded("A", "A1"), *bad]:
        cluster.send(value, headers={"trace": "t1"})
    cluster.send(b"x" * 20_000)
    cluster.send(encoded("C", "C1"))
    consumer = consuming(sqlite_office, cluster)
    wait_until(lambda: cluster.committed() == 8)
    consumer.stop()

    *letters, stub = sorted(cluster.read("dead_letter"), key=lambda one: dict(one.headers())["source"])
    assert [(one.key(), one.value()) for one in letters] == [(b"one partition", value) for value in bad]
    for letter, reason in zip(letters, bad.values(), strict=True):
        assert reason.encode() in dict(letter.headers())["reason"]
        assert dict(letter.headers())["trace"] == b"t1"
    assert dict(stub.headers())["omitted"] == b"too large"
    assert dict(stub.headers())["source"].endswith(b"/6")
    assert list(sqlite_office.statuses()) == ["A1", "C1"]


@pytest.mark.slow
def test_dead_letters_are_one_attention_item_until_it_is_resolved(sqlite_office, cluster):
    office = sqlite_office
    cluster.send(encoded("A", "A1"))
    cluster.send(encoded("A", "A1", "A2"))
    cluster.send(b"bad")
    consumer = consuming(office, cluster)
    wait_until(lambda: cluster.committed() == 3)
    cluster.send(b"worse")
    wait_until(lambda: cluster.committed() == 4)
    (item,) = office.attention()
    assert (item["kind"], "/1 was refused" in item["text"]) == ("dead_letter", True)

    office("resolve", item["id"], "--reason", "The sender knows")
    cluster.send(b"worst")
    wait_until(lambda: cluster.committed() == 5)
    consumer.stop()
    (item,) = office.attention()
    assert "/4 was refused" in item["text"]
    assert list(office.statuses()) == ["A1"]
    office("audit", "verify", exit=0)


@pytest.mark.slow
@pytest.mark.skipif("ABSA_BRIDGE_TEST_KAFKA" in os.environ, reason="A real broker takes 1 MB by default.")
def test_a_message_beyond_the_limit_is_a_bad_message(sqlite_office, cluster):
    value = encoded("A", "A1").ljust(JSON_VALUE_LENGTH + 1)
    cluster.send(value)
    consumer = consuming(sqlite_office, cluster)
    consumer.wait_for("is bad")
    consumer.stop()
    (letter,) = cluster.read("dead_letter")
    assert (letter.value() == value, b"larger than" in dict(letter.headers())["reason"]) == (True, True)


@pytest.mark.slow
def test_no_offset_is_committed_while_the_dead_letter_cannot_be_written(sqlite_office, cluster):
    # Too little even for the reason alone.
    cluster.settings["options"]["message.max.bytes"] = 1000
    cluster.send(encoded("A", *(payment(f"P{number}", amount="x") for number in range(30))))
    consumer = consuming(sqlite_office, cluster)
    consumer.wait_for("Intake paused: Kafka refused")
    consumer.stop()
    assert (cluster.committed(), cluster.read("dead_letter")) == (0, [])


@pytest.mark.slow
def test_a_database_outage_pauses_the_consumer_even_beyond_the_groups_patience(tmp_path, cluster):
    cluster.settings["options"]["max.poll.interval.ms"] = 6000
    with PostgresServer() as postgres, Office(tmp_path, postgres.create_database()) as office:
        cluster.send(encoded("A", "A1"))
        consumer = consuming(office, cluster)
        wait_until(lambda: cluster.committed() == 1)
        postgres.stop()
        cluster.send(encoded("B", "B1"))
        cluster.send(encoded("C", "C1"))
        consumer.wait_for("Intake paused")
        with pytest.raises(subprocess.TimeoutExpired):
            consumer.process.wait(7)
        assert cluster.committed() == 1

        postgres.start()
        wait_until(lambda: cluster.committed() == 3)
        consumer.stop()
        assert "poll interval" in consumer.output()
        assert list(office.statuses()) == ["A1", "B1", "C1"]
        assert cluster.read("dead_letter") == []


@pytest.mark.slow
def test_a_stuck_webhook_does_not_block_intake(sqlite_office, cluster, hook):
    sqlite_office.pay(payment("P1"))
    hook.add_to(sqlite_office)
    hook.faults.extend([Late(60)] * 10)
    cluster.send(encoded("A", "A1"))
    consumer = consuming(sqlite_office, cluster)
    wait_until(lambda: hook.requests and cluster.committed() == 1)
    assert "Webhook 1" not in consumer.output()


def test_events_wait_for_a_broker_that_is_down(sqlite_office, cluster, dead_address, monkeypatch):
    office = sqlite_office
    office.pay(payment("P1"))
    topic = {"events_topic": cluster.settings["events_topic"]}
    office.settings["kafka"] = topic | {"bootstrap_servers": dead_address}
    with monkeypatch.context() as patch:
        patch.setattr("absa_bridge.messaging.kafka_client.WRITE_SECONDS", 1)
        assert "confirmed no write" in office("run", exit=0).stderr

    office.settings["kafka"] = topic | {"bootstrap_servers": cluster.settings["bootstrap_servers"]}
    office.wait(minutes=1)
    office("run", exit=0)
    office("run", exit=0)
    assert [message.key() for message in cluster.read("events")] == [b"P1"]
    assert office.refusal("consume") == "no_requests_topic"


def test_one_write_never_has_two_events_of_one_payment():
    groups = _with_distinct_keys([Message("", key, b"", Position(1)) for key in "abacbb"])
    assert ["".join(message.key for message in group) for group in groups] == ["ab", "acb", "b"]


def test_options_come_from_the_environment_and_are_never_shown(sqlite_office, cluster, monkeypatch):
    sqlite_office.settings["kafka"] = cluster.settings | {"options_env": {"security.protocol": "PROTOCOL"}}
    assert "PROTOCOL, which is not set" in sqlite_office("consume", exit=1).stderr
    monkeypatch.setenv("PROTOCOL", "hunter2")
    complaint = sqlite_office("consume", exit=1).stderr
    assert "kafka.options are refused" in complaint
    assert "hunter2" not in complaint


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"options": {"enable.auto.commit": "true"}}, "enable.auto.commit is set by"),
        ({"options": {"acks": "0"}}, "acks is set by"),
        ({"options": {"topic.request.required.acks": "0"}}, "acks is set by"),
        ({"options_env": {"auto.offset.reset": "RESET"}}, "auto.offset.reset is set by"),
        ({"dead_letter_topic": None}, "dead_letter_topic is missing"),
        ({"dead_letter_topic": "in"}, "two uses"),
    ],
)
def test_settings_that_could_lose_a_message_are_refused(sqlite_office, dead_address, change, complaint):
    kafka = {"bootstrap_servers": dead_address, "requests_topic": "in", "dead_letter_topic": "bad"}
    sqlite_office.settings["kafka"] = kafka | change
    assert complaint in sqlite_office("status", exit=1).stderr
