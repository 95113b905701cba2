"""The jobs of payouts."""

from absa_bridge.bridge import Bridge


def run_due(bridge: Bridge) -> None:
    """Runs what is due. Safe to run twice, or twice at once."""
