"""Applies STATEMENT files."""

from typing import IO

from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.transaction import Transaction


def apply_statement(tx: Transaction, bridge: Bridge, profile: str, file: Record, stream: IO[bytes]) -> str:
    """Returns what it did, in a sentence. A faulty file raises FormatError, which undoes the transaction."""
    raise InvalidInput("STATEMENT files cannot be applied yet")
