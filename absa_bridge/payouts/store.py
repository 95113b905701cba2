"""Every change to a stored payout goes through here, and so into the audit trail."""

from collections.abc import Mapping

from sqlalchemy import Connection, select, update

from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.tables import events
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts.queries import as_json, label
from absa_bridge.payouts.tables import Payout, payouts

RUN_LOCK = "payouts"
PUBLISHED = ("payout.sent", "payout.failed", "payout.not_paid", "payout.held", "payout.cancelled")
# These are filed under the payout's request and key, so that the last of them can be looked up.
HOLDS = ("payout.held", "payout.released", "payout.cancelled")


def change(tx: Transaction, payout: Payout, values: Mapping[str, object], event: str, text: str) -> str:
    """`text` follows the payout's label. Returns the whole sentence."""
    changing = update(payouts).where(payouts.c.pk == payout.pk).values(values).returning(payouts)
    changed = one_row(tx.conn, Payout, changing)
    sentence = f"{label(payout)} {text}"
    published = {"publish": as_json(changed)} if event in PUBLISHED else {}
    number, key = (payout.request_number, payout.pk) if event in HOLDS else (None, None)
    tx.record(event, {"id": payout.id, "text": sentence, **published}, request_pk=number, payment_pk=key)
    return sentence


def is_stopped_in_trail(conn: Connection, payout: Payout) -> bool:
    """Whether it is held or cancelled according to the audit trail, whatever its row says."""
    its = select(events.c.kind).filter_by(request_pk=payout.request_number, payment_pk=payout.pk)
    return conn.scalar(its.order_by(events.c.pk.desc()).limit(1)) in ("payout.held", "payout.cancelled")
