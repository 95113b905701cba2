"""Writing off one rejected payment. It moves under a closed item of its own, and its status stays."""

from sqlalchemy import Connection, insert, select, update

from absa_bridge.errors import Refused
from absa_bridge.ledger.attention import count_payments, item_id
from absa_bridge.ledger.owed import OWED
from absa_bridge.ledger.payment_queries import PaymentView
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.tables import Attention, items, payments
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand


def item_of(conn: Connection, key: int) -> Attention | None:
    its = select(payments.c.item).filter_by(pk=key).scalar_subquery()
    return first_row(conn, Attention, select(items).where(items.c.id == its))


def write_off_payment(tx: Transaction, payment: PaymentView, reason: str) -> int:
    """Returns its cents."""
    if payment.status != "rejected":
        text = f"{payment.id} is {payment.status}. Only a rejected payment can be written off."
        raise Refused(text, code="wrong_status")
    old = item_of(tx.conn, payment.pk)
    if old and old.kind == OWED and old.resolved_by:
        raise Refused(f"{payment.id} is written off already.", code="unchanged")
    text = f"Wrote off {payment.id} ({rand(payment.amount_cents)})"
    # It may be sent again, and then written off again.
    id = item_id(OWED, payment.pk, payment.generation, payment.action_date, tx.now)
    about = {"id": id, "kind": OWED, "profile": payment.profile, "date": tx.now.date(), "text": text}
    closed = {"opened_at": tx.now, "closed_at": tx.now, "resolved_by": tx.actor.name, "resolution": reason}
    tx.execute(insert(items), about | closed | {"evidence": "[]", "subject": "{}"})
    tx.execute(update(payments).filter_by(pk=payment.pk).values(item=id))
    count_payments(tx, id, 1, payment.amount_cents)
    if old:
        count_payments(tx, old.id, -1, -payment.amount_cents)
    where = {"request_pk": payment.request_pk, "payment_pk": payment.pk}
    tx.record("written_off", {"text": reason}, profile=payment.profile, **where)
    tx.record_action("write-off", reason, text, profile=payment.profile)
    return payment.amount_cents
