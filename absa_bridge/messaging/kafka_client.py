"""Kafka's clients, set up so that nothing is lost."""

import logging
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.settings.messaging import CONSUMER_GUARANTEES, PRODUCER_GUARANTEES, Kafka
from absa_bridge.settings.types import secret

WRITE_SECONDS = 10

Client = TypeVar("Client")
Headers = list[tuple[str, str | bytes | None]]

# librdkafka logs every attempt to connect. What matters of that comes to us as an error.
_chatter = logging.getLogger("librdkafka")
_chatter.addHandler(logging.NullHandler())


class TooLarge(BridgeError):
    """The topic does not take this much in one write."""


class KafkaMessage(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Headers | None = None


def open_consumer(kafka: Kafka, on_error: Callable[[KafkaError], None]) -> Consumer:
    # So that a topic that is made after we start is found soon.
    defaults = {"topic.metadata.refresh.interval.ms": 10_000}
    return _open(
        Consumer, kafka, defaults, {**CONSUMER_GUARANTEES, "group.id": kafka.group, "error_cb": on_error}
    )


class Writer:
    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._producer: Producer | None = None
        # Apart from `self`, or the producer's callback would keep us, and its threads, alive for ever.
        self._troubles: list[KafkaError] = []
        self._connected()

    def write(self, topic: str, messages: Sequence[KafkaMessage]) -> None:
        """Returns only once the brokers have confirmed them all. After an error, some may be there."""
        producer = self._connected()
        reports: list[KafkaError | None] = []
        self._troubles.clear()
        try:
            for key, value, headers in messages:
                producer.produce(
                    topic, value, key, headers=headers, on_delivery=lambda error, _: reports.append(error)
                )
            producer.flush(WRITE_SECONDS)
        except KafkaException as error:
            reports.append(error.args[0])
        except BufferError:
            reports.append(KafkaError(KafkaError._QUEUE_FULL))
        failed = next((report for report in reports if report is not None), None)
        if failed is None and len(reports) == len(messages):
            return
        failure = self._failure(topic, failed)
        if len(producer) or not isinstance(failure, TooLarge):
            # What it still holds must not go out later, and it may be beyond repair.
            producer.purge()
            producer.flush(0)
            self._producer = None
        raise failure

    def _connected(self) -> Producer:
        if self._producer is None:
            # The broker knows what the topic takes. The client's own limit would refuse sooner.
            defaults = {"message.max.bytes": 1_000_000_000}
            fixed = {**PRODUCER_GUARANTEES, "error_cb": self._troubles.append}
            self._producer = _open(Producer, self._kafka, defaults, fixed)
        return self._producer

    def _failure(self, topic: str, error: KafkaError | None) -> BridgeError:
        if error is None:
            causes = [one.str() for one in self._troubles if one.code() != KafkaError._ALL_BROKERS_DOWN]
            cause = f" ({causes[0]})" if causes else ""
            return BridgeError(f"Kafka confirmed no write to {topic} within {WRITE_SECONDS} s{cause}.")
        too_large = error.code() in (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
        return (TooLarge if too_large else BridgeError)(f"Kafka refused a write to {topic}: {error.str()}.")


_writers: dict[tuple[int, str], Writer] = {}


def events_writer(kafka: Kafka) -> Writer:
    """One for each process. Brokers remember every producer for days, and a fork inherits no threads."""
    key = os.getpid(), kafka.model_dump_json()
    if key not in _writers:
        _writers[key] = Writer(kafka)
    return _writers[key]


def _open(
    client: Callable[[dict[str, Any]], Client], kafka: Kafka, defaults: dict[str, Any], fixed: dict[str, Any]
) -> Client:
    secrets = {name: secret(variable) for name, variable in kafka.options_env.items()}
    ours = {"bootstrap.servers": kafka.bootstrap_servers, "logger": _chatter, **fixed}
    try:
        return client({"client.id": "absa-bridge"} | defaults | kafka.options | secrets | ours)
    except KafkaException as error:
        text = error.args[0].str()
        for value in secrets.values():
            text = text.replace(value, "***")
        raise InvalidInput(
            f"The settings' kafka.options are refused: {text.rstrip('.')}.", code="bad_kafka_options"
        ) from None
