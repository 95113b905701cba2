"""Publishes outcomes from the ledger."""

from absa_bridge.bridge import Bridge


def deliver_events(bridge: Bridge) -> None:
    """One bounded pass over the receivers. Safe to run twice, or twice at once."""
