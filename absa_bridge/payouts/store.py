"""Every change to a stored payout goes through here, and so into the audit trail."""

import json
from collections.abc import Mapping

from sqlalchemy import Connection, select, update

from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.tables import events
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts.queries import as_json, label
from absa_bridge.payouts.tables import Payout, Status, payouts

RUN_LOCK = "payouts"
PUBLISHED = ("payout.sent", "payout.failed", "payout.not_paid", "payout.held", "payout.cancelled")
RELEASED = "payout.released"
# These are filed under the payout's request and key, so that the last of them can be looked up.
HOLDS = ("payout.held", RELEASED, "payout.cancelled")


def change(tx: Transaction, payout: Payout, values: Mapping[str, object], event: str, text: str) -> str:
    """`text` follows the payout's label. Returns the whole sentence."""
    changing = update(payouts).where(payouts.c.pk == payout.pk).values(values).returning(payouts)
    changed = one_row(tx.conn, Payout, changing)
    sentence = f"{label(payout)} {text}"
    published = {"publish": as_json(changed)} if event in PUBLISHED else {}
    number, key = (payout.request_number, payout.pk) if event in HOLDS else (None, None)
    cleared = {"cleared": changed.cleared} if event == RELEASED else {}
    data = {**cleared, "id": payout.id, "text": sentence, **published}
    tx.record(event, data, request_pk=number, payment_pk=key)
    return sentence


def differs_from_trail(conn: Connection, payout: Payout) -> str | None:
    """How its row disagrees with the holds, releases and cancellation that the audit trail has."""
    if payout.request_number is None:
        return None
    filed = select(*events.c["pk", "kind", "at", "data"]).filter_by(request_pk=payout.request_number)
    # Sorted here, so that the query keeps to the index of requests.
    own = sorted(conn.execute(filed.filter_by(payment_pk=payout.pk)))
    is_free = payout.status == Status.PENDING and not (payout.held or payout.recorded)
    if is_free and own and own[-1].kind != RELEASED:
        return "The audit trail says that it is held or cancelled, and its row does not."
    releases = [event for event in own if event.kind == RELEASED]
    if payout.cleared and not (releases and json.loads(releases[-1].data).get("cleared") == payout.cleared):
        return "Its row says that a guard was overruled, and the audit trail does not."
    if payout.released_at and all(event.at != payout.released_at for event in releases):
        of_request = conn.execute(filed.filter_by(payment_pk=None)).all()
        if all(event.at != payout.released_at for event in of_request):
            return "Its row has a time of release or approval that the audit trail does not."
    return None
