"""A payout's seal."""

from sqlalchemy import ColumnElement, Connection, select

from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import Key, Seal
from absa_bridge.ledger.seals import add_seals, stored_seal
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts.tables import Payout, payouts

BROKEN = "It was changed in the database after it was submitted, so it cannot be sent under this id."


def seal_payouts(tx: Transaction, which: ColumnElement[bool]) -> None:
    found = all_rows(tx.conn, Payout, select(payouts).where(which))
    add_seals(tx.conn, [Seal("payout", one.id, tx.key.digest("payout", *_covered(one)), "") for one in found])


def is_intact(conn: Connection, key: Key, payout: Payout) -> bool:
    return key.matches(stored_seal(conn, "payout", payout.id), "payout", *_covered(payout))


def _covered(one: Payout) -> list[object]:
    names = [one.pk, one.request_number, one.id, one.created_at.timestamp()]
    return [*names, one.iban, one.amount_cents, one.currency, one.reference]
