"""Fixtures for a receiver of webhooks and for Kafka."""

import os
import socket
import uuid

import pytest
from standardwebhooks import Webhook

from absa_bridge.simulator.http_server import JsonServer, Reply
from tests.support.office import wait_until
from tests.support.servers import HOST, import_client

SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0cy1vbmx5"
REAL_BROKER = "ABSA_BRIDGE_TEST_KAFKA"


class Hook(JsonServer):
    """A receiver that checks each signature. `events` has those that it took."""

    def __init__(self):
        super().__init__(self._take)
        self.events = []

    def _take(self, request):
        self.events.append(Webhook(SECRET).verify(request.body, dict(request.headers)))
        return Reply(204)

    def add_to(self, office, **changes):
        hook = {"url": f"{self.url}/hook", "secret_env": "HOOK_SECRET"} | changes
        office.settings.setdefault("webhooks", []).append(hook)

    def heard(self):
        return [(event["data"]["id"], event["type"].removeprefix("payment.")) for event in self.events]


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    with Hook() as hook:
        yield hook


@pytest.fixture
def other_hook():
    with Hook() as hook:
        yield hook


@pytest.fixture
def dead_address():
    """A port of our own that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind((HOST, 0))
        yield f"{HOST}:{reserved.getsockname()[1]}"


class Cluster:
    """Topics and a group of one test's own."""

    def __init__(self, servers):
        self.library = import_client("confluent_kafka")
        self.client = {"bootstrap.servers": servers, "log_level": 0}
        self.producer = self.library.Producer(self.client | {"message.max.bytes": 20_000_000})
        tag = uuid.uuid4().hex[:8]
        self.settings = {
            "bootstrap_servers": servers,
            "group": f"group-{tag}",
            **{f"{use}_topic": f"{use}-{tag}" for use in ("requests", "dead_letter", "events")},
            # So that the group soon gives up on a consumer that was killed.
            "options": {"session.timeout.ms": 6000, "heartbeat.interval.ms": 500},
        }

    def send(self, value, key=b"one partition", **more):
        reports = []
        topic = self.settings["requests_topic"]
        self.producer.produce(topic, value, key, on_delivery=lambda error, _: reports.append(error), **more)
        self.producer.flush(30)
        assert reports == [None]

    def _partitions(self, use):
        topic = self.settings[f"{use}_topic"]
        found = wait_until(lambda: self.producer.list_topics(topic, timeout=30).topics[topic].partitions)
        return [self.library.TopicPartition(topic, number, 0) for number in found]

    def read(self, use):
        """All that the topic has now, in order within each partition."""
        options = {"group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True}
        reader = self.library.Consumer(self.client | options | {"fetch.wait.max.ms": 10})
        partitions = self._partitions(use)
        reader.assign(partitions)
        messages, ended = [], set()
        while len(ended) < len(partitions):
            message = reader.poll(30)
            if message.error():
                assert message.error().code() == self.library.KafkaError._PARTITION_EOF
                ended.add(message.partition())
            else:
                messages.append(message)
        reader.close()
        return messages

    def committed(self):
        reader = self.library.Consumer(self.client | {"group.id": self.settings["group"]})
        offsets = reader.committed(self._partitions("requests"), timeout=30)
        reader.close()
        return sum(max(one.offset, 0) for one in offsets)


@pytest.fixture(scope="session")
def brokers():
    """librdkafka's mock cluster, unless the variable names a real broker that makes topics on first use."""
    if real := os.environ.get(REAL_BROKER):
        yield real
        return
    owner = import_client("confluent_kafka").Producer({"test.mock.num.brokers": 1, "log_level": 0})
    yield ",".join(f"{one.host}:{one.port}" for one in owner.list_topics(timeout=30).brokers.values())


@pytest.fixture
def cluster(brokers):
    return Cluster(brokers)
