"""The ways in and out for other systems: REST, Kafka, webhooks and Celery."""
