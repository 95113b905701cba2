"""Notices requests that Kafka deleted before we read them.

The client then skips to the oldest message without a word. The group's offsets expire too, so the ledger
keeps how far each partition was read.
"""

from collections.abc import Iterable

from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError
from absa_bridge.ledger.attention import Item, item_id, open_item
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.messaging import cursors

EXPIRED = "requests_expired"
ASK_SECONDS = 10


class RetentionCheck:
    def __init__(self, bridge: Bridge, consumer: Consumer, topic: str) -> None:
        self.bridge, self.consumer, self.topic = bridge, consumer, topic
        self._next: dict[int, int] = {}
        self._new_partitions: set[int] = set()

    def on_assign(self, _consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._new_partitions.update(one.partition for one in partitions)

    def check(self, messages: Iterable[Message]) -> None:
        """Call it before they are stored, and also when there are none. It is safe to repeat."""
        try:
            for partition in sorted(self._new_partitions):
                self._load(partition)
                self._compare(partition, cached=False)
                self._new_partitions.remove(partition)
            for message in messages:
                partition, offset = message.partition() or 0, message.offset() or 0
                # Most gaps are no loss: a sender's transactions leave them too.
                if offset > self._next.get(partition, offset):
                    self._compare(partition, cached=True)
                self._next[partition] = offset + 1
        except KafkaException as error:
            raise BridgeError(f"Kafka: {error.args[0].str()}.", code="kafka_failed") from None

    def save(self, tx: Transaction, messages: Iterable[Message]) -> None:
        latest = {message.partition() or 0: message.offset() or 0 for message in messages}
        for partition, offset in latest.items():
            cursors.save_offset(tx, self._name(partition), offset + 1)

    def _name(self, partition: int) -> str:
        return f"requests {self.topic}/{partition}"

    def _load(self, partition: int) -> None:
        with self.bridge.ledger.read() as conn:
            offset = cursors.read_offset(conn, self._name(partition))
        if offset is None:
            offset = self.consumer.committed([TopicPartition(self.topic, partition)], ASK_SECONDS)[0].offset
        if offset >= 0:
            self._next[partition] = offset

    def _compare(self, partition: int, *, cached: bool) -> None:
        """The cached start of a partition is the one that came with its latest messages."""
        if (wanted := self._next.get(partition)) is None:
            return
        place = TopicPartition(self.topic, partition)
        oldest, _ = self.consumer.get_watermark_offsets(place, timeout=ASK_SECONDS, cached=cached)
        if oldest <= wanted:
            return
        id = item_id(EXPIRED, self.topic, partition, wanted)
        text = (
            f"Kafka deleted the messages {wanted} to {oldest - 1} of {self.topic}, partition {partition}, "
            "before they were stored here. Requests among them will not be paid. Have the senders send their "
            "requests again under the same ids, which pays none twice, and lengthen the topic's retention."
        )
        subject = {"topic": self.topic, "partition": partition}
        with self.bridge.ledger.write(SYSTEM) as tx:
            open_item(tx, Item(id, EXPIRED, text, subject=subject, count=oldest - wanted))
            cursors.save_offset(tx, self._name(partition), oldest)
        self._next[partition] = oldest
