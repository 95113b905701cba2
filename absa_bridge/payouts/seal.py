"""A payout's seal."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from absa_bridge.ledger.seal_key import Key, Seal
from absa_bridge.ledger.seals import add_seals, stored_seal
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts.tables import Payout

if TYPE_CHECKING:
    from absa_bridge.payouts.intake import NewPayout

BROKEN = "It was changed in the database after it was submitted. Submit it again under a new id."


def seal_payouts(tx: Transaction, new: "Sequence[tuple[NewPayout | Payout, datetime]]") -> None:
    """Each with the time at which it was created."""
    made = [Seal("payout", one.id, tx.key.digest("payout", *_covered(one, at)), "") for one, at in new]
    add_seals(tx.conn, made)


def is_intact(conn: Connection, key: Key, payout: Payout) -> bool:
    return key.matches(stored_seal(conn, "payout", payout.id), "payout", *_covered(payout, payout.created_at))


def _covered(one: "NewPayout | Payout", at: datetime) -> list[object]:
    return [one.id, one.iban, one.amount_cents, one.currency, one.reference, at.timestamp()]
