"""Requests in from Kafka, and events out to Kafka and webhooks."""
