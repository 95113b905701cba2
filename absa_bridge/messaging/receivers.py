"""Those who hear of outcomes: webhooks, and a Kafka topic."""

import hashlib
import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Protocol
from urllib.parse import urlsplit

from absa_bridge.clock import real_time
from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.extras import require
from absa_bridge.messaging.event_feed import Message
from absa_bridge.settings.messaging import Kafka, Webhook
from absa_bridge.settings.model import Settings
from absa_bridge.settings.types import secret

if TYPE_CHECKING:
    from absa_bridge.messaging.kafka_client import Writer

ANSWER_SECONDS = 10

log = logging.getLogger(__name__)


class Receiver(Protocol):
    name: str
    """In the ledger."""
    label: str
    """For people. It holds no secret."""
    since: datetime | None

    def send(self, messages: list[Message]) -> Iterator[Message]:
        """Yields in order each message up to which all have arrived.

        Raises `InvalidInput` if our own settings are at fault, and another `BridgeError` if the receiver is.
        """


def receivers_of(settings: Settings) -> list[Receiver]:
    found: list[Receiver] = [WebhookReceiver(hook, n) for n, hook in enumerate(settings.webhooks, 1)]
    if settings.kafka and settings.kafka.events_topic:
        found.append(TopicReceiver(settings.kafka, settings.kafka.events_topic))
    return found


class WebhookReceiver:
    """The libraries are imported when there is something to send, which most runs have not."""

    def __init__(self, hook: Webhook, number: int) -> None:
        self.hook = hook
        self.since = hook.since
        # Any part of a URL but its host may hold a secret.
        self.name = "webhook " + hashlib.sha256(hook.url.encode()).hexdigest()[:32]
        self.label = f"Webhook {number} ({urlsplit(hook.url).hostname})"

    def send(self, messages: list[Message]) -> Iterator[Message]:
        import standardwebhooks

        from absa_bridge.http_client import post

        try:
            signer = standardwebhooks.Webhook(secret(self.hook.secret_env))
        except (ValueError, standardwebhooks.webhooks.EmptyWebhookSecretError):
            raise InvalidInput(
                f"The secret in {self.hook.secret_env} is not base64. "
                "Make one with `echo whsec_$(openssl rand -base64 32)`.",
                code="bad_webhook_secret",
            ) from None
        for message in messages:
            # Never a rehearsal's clock: the receiver checks this against its own.
            now = real_time().astimezone(UTC)
            headers = {
                "Content-Type": "application/json",
                "webhook-id": message.id,
                "webhook-timestamp": str(int(now.timestamp())),
                "webhook-signature": signer.sign(message.id, now, message.body.decode()),
            }
            answer = post(self.hook.url, message.body, headers, seconds=ANSWER_SECONDS)
            if not answer.ok:
                raise BridgeError(
                    f"It answered {answer.status} to the event {message.id}.", code="receiver_refused"
                )
            yield message


class TopicReceiver:
    def __init__(self, kafka: Kafka, topic: str) -> None:
        self.kafka, self.topic = kafka, topic
        self.since = kafka.events_since
        self.name = f"kafka {topic}"
        self.label = f"The Kafka topic {topic}"

    def send(self, messages: list[Message]) -> Iterator[Message]:
        require("kafka", "`events_topic`")
        from absa_bridge.messaging.kafka_client import events_writer

        writer = events_writer(self.kafka)
        for group in _with_distinct_keys(messages):
            yield from self._write(writer, group)

    def _write(self, writer: "Writer", group: list[Message]) -> Iterator[Message]:
        """A topic's size limit is on a whole batch, so a batch that is too large goes in halves."""
        from absa_bridge.messaging.kafka_client import KafkaMessage, TooLarge

        try:
            writer.write(self.topic, [KafkaMessage(one.key.encode(), one.body) for one in group])
        except TooLarge:
            if half := len(group) // 2:
                yield from self._write(writer, group[:half])
                yield from self._write(writer, group[half:])
                return
            # Or this one would block all later events.
            writer.write(self.topic, [KafkaMessage(group[0].key.encode(), _without_details(group[0]))])
            log.warning("%s: the event %s is too large, and went without details.", self.label, group[0].id)
        yield group[-1]


def _without_details(message: Message) -> bytes:
    event = json.loads(message.body) | {"data": {"id": message.key}, "omitted": "too large"}
    return json.dumps(event, separators=(",", ":")).encode()


def _with_distinct_keys(messages: list[Message]) -> Iterator[list[Message]]:
    """One write may fail in part, and a payment's later event must not arrive without its earlier one."""
    group: dict[str, Message] = {}
    for message in messages:
        if message.key in group:
            yield list(group.values())
            group = {}
        group[message.key] = message
    yield list(group.values())
