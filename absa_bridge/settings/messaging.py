"""Settings of the ways in and out: Kafka, webhooks and Celery."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from absa_bridge.clock import ZONE
from absa_bridge.settings.types import Section, Url, matching

CONSUMER_GUARANTEES = {
    "enable.auto.commit": "false",
    "auto.offset.reset": "earliest",
    # A message of a transaction that its sender aborted must never be paid.
    "isolation.level": "read_committed",
}
PRODUCER_GUARANTEES = {
    "acks": "all",
    "enable.idempotence": "true",
    # As Java's clients do it. One key always goes to one partition.
    "partitioner": "murmur2_random",
}
# Other names for those above, what has a setting of its own, and what would hang or swallow messages.
_RESERVED = {
    "auto.commit.enable",
    "request.required.acks",
    "bootstrap.servers",
    "metadata.broker.list",
    "group.id",
    "default.topic.config",
    "message.timeout.ms",
    "delivery.timeout.ms",
    "delivery.report.only.error",
    "transactional.id",
    "test.mock.num.brokers",
}


def _moment(value: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(value).replace("/", "-"))
    except ValueError:
        raise ValueError(
            f"{value!r} is not a date or a time such as 2027-02-03 or 2027-02-03 09:30"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=ZONE)


def _variable(name: str) -> str:
    # The value is not shown, since it may be the secret itself.
    if not name.isidentifier() or name.startswith("whsec_"):
        raise ValueError("this is not the name of an environment variable. Keep the secret itself in one")
    return name


def _keeps_guarantees(options: dict[str, str]) -> dict[str, str]:
    guarantees = CONSUMER_GUARANTEES | PRODUCER_GUARANTEES
    for given, value in options.items():
        # librdkafka takes a topic's properties with this prefix too.
        name = given.removeprefix("topic.")
        if name in _RESERVED or guarantees.get(name, value) != value:
            raise ValueError(f"{given} is set by absa-bridge, so that no message is lost. Remove it")
    return options


Variable = Annotated[str, AfterValidator(_variable)]
Since = Annotated[datetime, BeforeValidator(_moment)]
Topic = Annotated[str, matching(r"[\w.-]{1,249}", "a topic's name of letters, digits, '_', '-' and '.'")]
Options = Annotated[dict[str, str], AfterValidator(_keeps_guarantees)]


class Kafka(Section):
    bootstrap_servers: str = Field(min_length=1)
    """The brokers as `HOST:PORT`, with commas between them."""
    group: str = Field("absa-bridge", min_length=1)
    """The consumer group."""
    requests_topic: Topic | None = None
    """The topic that `consume` reads. Leave it out to publish only."""
    dead_letter_topic: Topic | None = None
    """Where refused requests go. `requests_topic` needs it."""
    events_topic: Topic | None = None
    """Where events go. Leave it out to consume only."""
    events_since: Since | None = None
    """Leaves out the events from before this date or time."""
    options: Options = Field(default_factory=dict)
    """Passed to librdkafka, for TLS and SASL. One that could lose a message, such as `acks: 1`, is
    refused."""
    options_env: Options = Field(default_factory=dict)
    """More options. Each value names the environment variable that holds it."""

    @model_validator(mode="after")
    def _has_its_topics(self) -> Self:
        topics = [name for name in (self.requests_topic, self.dead_letter_topic, self.events_topic) if name]
        if not (self.requests_topic or self.events_topic):
            raise ValueError("there is no requests_topic and no events_topic. Add one, or both")
        if self.requests_topic and not self.dead_letter_topic:
            raise ValueError("dead_letter_topic is missing, and a bad request would be lost. Add it")
        if len(set(topics)) < len(topics):
            raise ValueError("one topic has two uses. Give each its own")
        return self


class Webhook(Section):
    url: Url
    """Each event is posted here."""
    secret_env: Variable
    """The variable that holds the signing secret."""
    since: Since | None = None
    """Leaves out the events from before this date or time."""


class Celery(Section):
    broker_url: str
    """Such as `redis://localhost:6379/0`. The variable `CELERY_BROKER_URL` overrides it."""
