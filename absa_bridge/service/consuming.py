"""Takes requests from Kafka. An offset is committed only once its message is stored or dead-lettered."""

import logging
import signal
import threading
from collections.abc import Callable
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Message

from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, InvalidInput, describe
from absa_bridge.intake.request import BODY, InvalidRequest
from absa_bridge.service.events import LOOK_SECONDS, deliver_events
from absa_bridge.service.kafka import Headers, Letter, TooLarge, Writer, open_consumer
from absa_bridge.service.submitting import read_submission, store

PAUSE_SECONDS = 2
REASON_LENGTH = 2000

log = logging.getLogger(__name__)


def consume_until_signalled(bridge: Bridge) -> None:
    """SIGTERM or Ctrl-C lets it finish its message. A second ends it at once, safely too."""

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
    while not bridge.stopping.wait(LOOK_SECONDS):
        _persist(bridge, "Events", partial(deliver_events, bridge), Exception)


def _persist(bridge: Bridge, name: str, step: Callable[[], None], despite: type[Exception]) -> bool:
    """Tries until it works, or until we stop. An outage is logged when it starts and when it ends."""
    paused = False
    while True:
        try:
            step()
        except despite as error:
            if not paused:
                log.error("%s paused: %s", name, describe(error))
            paused = True
            if bridge.stopping.wait(PAUSE_SECONDS):
                return False
        else:
            if paused:
                log.info("%s resumed.", name)
            return True


class Intake:
    def __init__(self, bridge: Bridge) -> None:
        kafka = bridge.settings.kafka
        if not (kafka and kafka.requests_topic and kafka.dead_letter_topic):
            raise InvalidInput("The settings have no kafka.requests_topic to consume. Add it.")
        self.bridge = bridge
        self.topic, self.dead_letter_topic = kafka.requests_topic, kafka.dead_letter_topic
        self.writer = Writer(kafka)
        self.consumer = open_consumer(kafka, self._note_trouble)
        self._troubles: set[int] = set()

    def run(self) -> None:
        self.consumer.subscribe([self.topic])
        log.info("Consuming %s. SIGTERM or Ctrl-C stops.", self.topic)
        try:
            while not self.bridge.stopping.is_set():
                message = self.consumer.poll(0.2)
                if message is None:
                    continue
                if error := message.error():
                    self._note_trouble(error)
                # In a long pause the group gives our partitions to others, and the next poll joins again.
                elif _persist(self.bridge, "Intake", partial(self._take, message), BridgeError):
                    self._commit(message)
        finally:
            self.consumer.close()

    def _take(self, message: Message) -> None:
        body = message.value()
        try:
            if body is None:
                raise InvalidRequest([(BODY, "is missing, as in a tombstone. Send a request.")])
            submission = read_submission(self.bridge.settings, body)
            with self.bridge.ledger.write(f"kafka:{self.topic}") as tx:
                store(tx, self.bridge.settings, submission, "kafka")
        except InvalidInput as fault:
            self._dead_letter(message, str(fault))

    def _dead_letter(self, message: Message, reason: str) -> None:
        source = f"{self.topic}/{message.partition()}/{message.offset()}"
        ours: Headers = [("reason", reason[:REASON_LENGTH].encode(errors="replace")), ("source", source)]
        theirs: Headers = list(message.headers() or [])  # type: ignore[arg-type]
        try:
            self.writer.write(self.dead_letter_topic, [Letter(message.key(), message.value(), theirs + ours)])
        except TooLarge:
            # Or it would block the partition for ever. `source` says where the original is.
            self.writer.write(self.dead_letter_topic, [Letter(None, b"", [*ours, ("omitted", "too large")])])
        # Without the reason, which may quote a payee's details.
        log.warning("The message at %s is bad, and went to %s.", source, self.dead_letter_topic)

    def _commit(self, message: Message) -> None:
        self._troubles.clear()
        try:
            self.consumer.commit(message=message, asynchronous=False)
        except KafkaException as error:
            # The message may come again, and then adds nothing.
            self._note_trouble(error.args[0])

    def _note_trouble(self, error: KafkaError) -> None:
        """The client recovers by itself from all but a fatal error. Each sort is logged once an outage."""
        if error.fatal() or error.code() == KafkaError._FATAL:
            raise BridgeError(f"Kafka: {error.str()}. Start the consumer again.")
        if error.code() not in self._troubles:
            self._troubles.add(error.code())
            log.warning("Kafka: %s", error.str())
