"""Matches the bank's returns and statement lines to accepted sets."""

from collections.abc import Sequence

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.transaction import Transaction


def after_acceptance(tx: Transaction, bridge: Bridge, profile: str, set_pks: Sequence[int]) -> None:
    """Lets OUTPUT and STATEMENT files that came before these sets' REPLY find them."""
