"""Kafka's own limits, on age and on size, lose nothing in silence and block nothing."""

import json
import signal
import time

import pytest

from tests.support.office import payment, wait_until
from tests.support.servers import import_client
from tests.support.serving import Running, request


@pytest.fixture
def producers(monkeypatch):
    """Those that the product makes. The mock cluster has no size limit, so they refuse as a broker would."""
    library = import_client("confluent_kafka")
    made = []

    class Limited:
        limit = 10**9

        def __init__(self, options):
            self.real, self.batch = library.Producer(options), []
            made.append(self)

        def __len__(self):
            return len(self.real)

        def produce(self, *message, **options):
            self.batch.append((message, options))

        def flush(self, seconds):
            batch, self.batch = self.batch, []
            fits = sum(len(message[1]) for message, _ in batch) <= self.limit
            for message, options in batch:
                if fits:
                    self.real.produce(*message, **options)
                else:
                    options["on_delivery"](library.KafkaError(library.KafkaError.MSG_SIZE_TOO_LARGE), None)
            self.real.flush(seconds)

    monkeypatch.setattr("absa_bridge.messaging.kafka_client.Producer", Limited)
    return Limited, made


def events_in(cluster):
    return sorted(
        (json.loads(one.value()) for one in cluster.read("events")), key=lambda one: one["data"]["id"]
    )


def test_events_fit_a_small_limit_in_smaller_batches_from_one_producer(sqlite_office, cluster, producers):
    limited, made = producers
    limited.limit = 1200
    sqlite_office.settings["kafka"] = cluster.settings
    sqlite_office.pay(*map(payment, "ABCDEFG"))
    sqlite_office.pay(payment("H"))
    assert [(one["data"]["id"], one["data"]["status"]) for one in events_in(cluster)] == [
        (id, "accepted") for id in "ABCDEFGH"
    ]
    assert len(made) == 1


def test_an_event_that_can_never_fit_goes_without_its_details(sqlite_office, cluster, producers):
    producers[0].limit = 200
    sqlite_office.settings["kafka"] = cluster.settings
    sqlite_office.pay(payment("A"), payment("B"))
    assert [(one["type"], one["data"], one["omitted"]) for one in events_in(cluster)] == [
        ("payment.accepted", {"id": id}, "too large") for id in "AB"
    ]


def send_request(cluster, id, padding=0):
    cluster.send(json.dumps(request(id, id)).encode() + b" " * padding)


def overflow(cluster):
    """The mock cluster keeps 5 MB of a partition, and deletes the oldest messages beyond that."""
    send_request(cluster, "LOST")
    for _ in range(7):
        send_request(cluster, "KEPT", 900_000)


@pytest.mark.slow
@pytest.mark.parametrize("when", ["stopped", "stopped and its offsets expired", "frozen"])
def test_requests_that_were_deleted_unread_need_attention(sqlite_office, cluster, when):
    office = sqlite_office
    office.settings["kafka"] = cluster.settings
    send_request(cluster, "FIRST")
    consumer = Running(office, "consume")
    wait_until(lambda: cluster.committed() == 1)
    assert office.attention() == []
    if when == "frozen":
        consumer.process.send_signal(signal.SIGSTOP)
        # It may be in the middle of a fetch, whose answer would hold the next message.
        time.sleep(1)
        overflow(cluster)
        consumer.process.send_signal(signal.SIGCONT)
    else:
        consumer.stop()
        overflow(cluster)
        if "expired" in when:
            cluster.settings["group"] += "-new"
        consumer = Running(office, "consume")
    wait_until(lambda: cluster.committed() == 9)
    consumer.stop()

    assert list(office.statuses()) == ["FIRST", "KEPT"]
    (item,) = office.attention()
    assert item["kind"] == "requests_expired"
    assert "deleted the messages 1 to " in item["text"]
