"""Takes requests from Kafka. An offset is committed only once its message is stored or dead-lettered."""

import logging
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition
from sqlalchemy import select

from absa_bridge.actors import Actor, Role
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, Conflict, InvalidInput, describe
from absa_bridge.intake.request_import import GROUP_BYTES, GROUP_REQUESTS, Submission, read_submission, store
from absa_bridge.intake.request_schema import BODY, InvalidRequest
from absa_bridge.ledger.attention import IS_OPEN, Item, item_id, open_item
from absa_bridge.ledger.tables import items
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.messaging.kafka_client import Headers, KafkaMessage, TooLarge, Writer, open_consumer
from absa_bridge.messaging.kafka_retention import RetentionCheck
from absa_bridge.messaging.publisher import LOOK_SECONDS, deliver_events

PAUSE_SECONDS = 2
REASON_LENGTH = 2000
DEAD_LETTER = "dead_letter"

Result = TypeVar("Result")

log = logging.getLogger(__name__)


def consume_until_signalled(bridge: Bridge) -> None:
    """SIGTERM or Ctrl-C lets it finish its messages. A second ends it at once, safely too."""

    def stop(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        bridge.stopping.set()

    intake = Intake(bridge)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    publisher = threading.Thread(target=_publish, args=(bridge,), name="events")
    publisher.start()
    try:
        intake.run()
    finally:
        bridge.stopping.set()
        publisher.join()
    log.info("Stopped.")


def _publish(bridge: Bridge) -> None:
    with suppress(_Stopped):
        while not bridge.stopping.wait(LOOK_SECONDS):
            _retry(bridge, "Events", partial(deliver_events, bridge), Exception)


class _Stopped(Exception):
    """We were asked to stop during a pause."""


def _retry(bridge: Bridge, name: str, step: Callable[[], Result], despite: type[Exception]) -> Result:
    """Tries until it works, or until we stop. An outage is logged when it starts and when it ends."""
    paused = False
    while True:
        try:
            result = step()
        except despite as error:
            if not paused:
                log.error("%s paused: %s", name, describe(error))
            paused = True
            if bridge.stopping.wait(PAUSE_SECONDS):
                raise _Stopped from None
        else:
            if paused:
                log.info("%s resumed.", name)
            return result


def _source(message: Message) -> str:
    return f"{message.topic()}/{message.partition()}/{message.offset()}"


class Intake:
    def __init__(self, bridge: Bridge) -> None:
        kafka = bridge.settings.kafka
        if not (kafka and kafka.requests_topic and kafka.dead_letter_topic):
            raise InvalidInput(
                "The settings have no kafka.requests_topic to consume. Add it.", code="no_requests_topic"
            )
        self.bridge = bridge
        self.topic, self.dead_letter_topic = kafka.requests_topic, kafka.dead_letter_topic
        self.writer = Writer(kafka)
        self.consumer = open_consumer(kafka, self._note_trouble)
        self.retention = RetentionCheck(bridge, self.consumer, self.topic)
        self._troubles: set[int] = set()

    def run(self) -> None:
        self.consumer.subscribe([self.topic], on_assign=self.retention.on_assign)
        log.info("Consuming %s. SIGTERM or Ctrl-C stops.", self.topic)
        try:
            while not self.bridge.stopping.is_set():
                self._take(self._waiting())
        finally:
            self.consumer.close()

    def _waiting(self) -> list[Message]:
        """Those that have arrived share both commits, which take longer than storing a request does."""
        messages: list[Message] = []
        size = 0
        while len(messages) < GROUP_REQUESTS and size < GROUP_BYTES:
            message = self.consumer.poll(0 if messages else 0.2)
            if message is None:
                break
            if error := message.error():
                self._note_trouble(error)
                break
            messages.append(message)
            size += len(message)
        return messages

    def _take(self, messages: list[Message]) -> None:
        readings = [(message, self._read(message)) for message in messages]
        # In a long pause the group gives our partitions to others, and the next poll joins again.
        with suppress(_Stopped):
            _retry(self.bridge, "Intake", partial(self.retention.check, messages), BridgeError)
            if not messages:
                return
            for bad in _retry(self.bridge, "Intake", partial(self._store, readings), BridgeError):
                _retry(self.bridge, "Intake", partial(self._dead_letter, *bad), BridgeError)
            self._commit(messages)

    def _read(self, message: Message) -> Submission | InvalidRequest:
        body = message.value()
        if body is None:
            return InvalidRequest([(BODY, "is missing, as in a tombstone. Send a request.")])
        try:
            return read_submission(self.bridge.settings, body)
        except InvalidRequest as fault:
            return fault

    def _store(
        self, readings: list[tuple[Message, Submission | InvalidRequest]]
    ) -> list[tuple[Message, str]]:
        """Returns the bad messages, with their reasons."""
        bad = []
        with self.bridge.ledger.write(Actor(f"kafka:{self.topic}", frozenset([Role.CLERK]))) as tx:
            for message, reading in readings:
                if isinstance(reading, InvalidRequest):
                    bad.append((message, str(reading)))
                    continue
                try:
                    store(tx, self.bridge.settings, reading, "kafka")
                except Conflict as conflict:
                    bad.append((message, str(conflict)))
            if bad:
                self._raise_attention(tx, bad[0][0])
            self.retention.save(tx, [message for message, _ in readings])
        return bad

    def _raise_attention(self, tx: Transaction, first: Message) -> None:
        """One item until it is resolved: a slip in our own settings can refuse every message of a day."""
        if tx.execute(select(items.c.id).where(IS_OPEN, items.c.kind == DEAD_LETTER)).first():
            return
        id = item_id(DEAD_LETTER, tx.last_event)
        text = (
            f"The Kafka message {_source(first)} was refused on {tx.now:%Y-%m-%d at %H:%M}, and later ones "
            f"may have been. They will not be paid. Read their `reason` headers in {self.dead_letter_topic}, "
            "and have them sent again once mended."
        )
        open_item(tx, Item(id, DEAD_LETTER, text, subject={"topic": self.dead_letter_topic}))

    def _dead_letter(self, message: Message, reason: str) -> None:
        source = _source(message)
        ours: Headers = [("reason", reason[:REASON_LENGTH].encode(errors="replace")), ("source", source)]
        theirs: Headers = list(message.headers() or [])  # type: ignore[arg-type]
        try:
            self.writer.write(
                self.dead_letter_topic, [KafkaMessage(message.key(), message.value(), theirs + ours)]
            )
        except TooLarge:
            # Or it would block the partition for ever. `source` says where the original is.
            self.writer.write(
                self.dead_letter_topic, [KafkaMessage(None, b"", [*ours, ("omitted", "too large")])]
            )
        # Without the reason, which may quote a payee's details.
        log.warning("The message at %s is bad, and went to %s.", source, self.dead_letter_topic)

    def _commit(self, messages: list[Message]) -> None:
        self._troubles.clear()
        latest = {message.partition() or 0: message.offset() or 0 for message in messages}
        offsets = [TopicPartition(self.topic, partition, at + 1) for partition, at in latest.items()]
        try:
            self.consumer.commit(offsets=offsets, asynchronous=False)
        except KafkaException as error:
            # The messages may come again, and then add nothing.
            self._note_trouble(error.args[0])

    def _note_trouble(self, error: KafkaError) -> None:
        """The client recovers by itself from all but a fatal error. Each sort is logged once an outage."""
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise BridgeError(f"Kafka: {error.str()}. Start the consumer again.", code="kafka_failed")
        if error.code() not in self._troubles:
            self._troubles.add(error.code())
            log.warning("Kafka: %s", error.str())
