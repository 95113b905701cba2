"""A revised export under another value has new ids, and its changed rows look like no duplicate."""

from collections.abc import Iterator

from sqlalchemy import func, select

from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.tables import payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.queue import Queued


def paid_that_day(tx: Transaction, layout: str, queued: Queued) -> Iterator[tuple[str, str]]:
    """Each new pending payment's id, with that of an earlier import's for the same payee and day."""
    today = tx.now.date()
    earlier = select(*requests.c["pk", "size", "profile", "kind", "date", "received_at"])
    earlier = earlier.where(requests.c.layout == layout, requests.c.pk < queued.requests[0].pk)
    spans: dict[object, list[tuple[int, int]]] = {}
    for pk, size, profile, kind, date, received_at in tx.execute(earlier):
        spans.setdefault((profile, kind, date or received_at.date()), []).append(request_span(pk, size))
    # Not `payee IS NOT NULL`, which would tempt SQLite to read all history through an index of payees.
    ids = select(payments.c.payee, payments.c.id).where(func.length(payments.c.payee) > 0)
    live = ids.where(payments.c.status.not_in(["rejected", "cancelled"]))
    for new in queued.requests:
        theirs = {
            payee: id
            for span in spans.get((new.terms.profile, new.terms.kind, new.terms.date or today), [])
            for payee, id in tx.execute(live.where(payments.c.pk.between(*span)))
        }
        if theirs:
            pending = ids.where(payments.c.pk.between(*new.span), payments.c.status == "pending")
            found = tx.execute(pending.order_by(payments.c.pk)).all()
            yield from ((id, theirs[payee]) for payee, id in found if payee in theirs)
