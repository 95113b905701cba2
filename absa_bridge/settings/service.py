"""Settings of the ways in and out: Kafka, webhooks and Celery."""

from absa_bridge.settings.base import Section, Url


class Kafka(Section):
    bootstrap_servers: str


class Webhook(Section):
    url: Url


class Celery(Section):
    broker_url: str
