"""Every change to a stored payout goes through here, and so into the audit trail."""

from collections.abc import Mapping

from sqlalchemy import update

from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts.queries import as_json, label
from absa_bridge.payouts.tables import Payout, payouts

RUN_LOCK = "payouts"
PUBLISHED = ("payout.sent", "payout.failed", "payout.not_paid")


def change(tx: Transaction, payout: Payout, values: Mapping[str, object], event: str, text: str) -> str:
    """`text` follows the payout's label. Returns the whole sentence."""
    changing = update(payouts).where(payouts.c.pk == payout.pk).values(values).returning(payouts)
    changed = one_row(tx.conn, Payout, changing)
    sentence = f"{label(payout)} {text}"
    published = {"publish": as_json(changed)} if event in PUBLISHED else {}
    tx.record(event, {"id": payout.id, "text": sentence, **published})
    return sentence
