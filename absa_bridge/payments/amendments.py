"""Changes to what has not gone yet: a request's date, and a payment's amount."""

import datetime as dt
from collections.abc import Sequence

from sqlalchemy import func, select, update

from absa_bridge.errors import Refused
from absa_bridge.ledger.attention import as_item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.key_ranges import Span, request_span
from absa_bridge.ledger.rows import first_row, one_row
from absa_bridge.ledger.tables import (
    GRACE,
    IS_UNSENT,
    Attention,
    Payment,
    Request,
    items,
    members,
    payments,
    requests,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, matching, move
from absa_bridge.money import rand
from absa_bridge.payments.actions import ActionResult, correct
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.queue import RESCHEDULED
from absa_bridge.payments.seal import resealing
from absa_bridge.settings.model import Settings
from absa_bridge.text import plural


def reschedule(
    tx: Transaction, settings: Settings, request: Request, day: dt.date, reason: str
) -> ActionResult:
    _refuse_envelope(request)
    span = request_span(request.pk, request.size)
    its = payments.c.pk.between(*span)
    gone = payments.c.status.in_(["submitted", "accepted", "settled"])
    if sent := tx.execute(select(func.count()).where(its, gone)).scalar_one():
        if retries := matching(tx, [span], IS_UNSENT & payments.c.not_before.is_not(None)):
            return _reschedule_retries(tx, settings, request, retries, day, reason)
        raise Refused(
            f"Request {request.name} has {plural(sent, 'payment')} with the bank already, so its date stays. "
            "Hold the rest until their day. Nothing was changed.",
            code="already_sent",
        )
    if request.date == day and not request.own_dates:
        raise Refused(f"Request {request.name} has the date {day} already.", code="unchanged")
    values = {"date": day, "waiting_since": day, "deferred_to": None, "expected_at": tx.now + GRACE}
    with resealing(tx, request.pk, [span]):
        if request.own_dates:
            tx.execute(update(payments).where(its).values(not_before=None))
        tx.execute(update(requests).filter_by(pk=request.pk), values | {"own_dates": False})
    text = f"The date of {request.name} was changed from {request.date or 'none'} to {day}"
    data = {"before": request.date, "after": day, "text": f"{text}: {reason}"}
    tx.record(RESCHEDULED, data, profile=request.profile, request_pk=request.pk)
    tx.record_action("reschedule", reason, text, profile=request.profile)
    # The new date may bring it together with a look-alike.
    guard_check = GuardCheck(tx, settings.guards, request.profile)
    guard_check.on_release(request._replace(date=day), span)
    unsent = select(func.count(), total(payments.c.amount_cents))
    count, cents = tx.execute(unsent.where(its, IS_UNSENT)).one()
    return ActionResult(count, cents, guard_check.held, spans=[span])


def _reschedule_retries(
    tx: Transaction, settings: Settings, request: Request, spans: list[Span], day: dt.date, reason: str
) -> ActionResult:
    """They have dates of their own, so the request keeps the one on which the rest was paid."""
    those = payments.c.pk.between(*request_span(request.pk, request.size)) & IS_UNSENT
    dating = update(payments).where(those, payments.c.not_before.is_not(None)).values(not_before=day)
    with resealing(tx, request.pk, spans):
        amounts = tx.execute(dating.returning(payments.c.amount_cents)).scalars().all()
    if request.deferred_to:
        tx.execute(
            update(requests).filter_by(pk=request.pk), {"deferred_to": day, "expected_at": tx.now + GRACE}
        )
    text = f"The date of {plural(len(amounts), 'retried payment')} of {request.name} was changed to {day}"
    data = {"before": request.date, "after": day, "spans": spans, "text": f"{text}: {reason}"}
    tx.record(RESCHEDULED, data, profile=request.profile, request_pk=request.pk)
    tx.record_action("reschedule", reason, text, profile=request.profile)
    guard_check = GuardCheck(tx, settings.guards, request.profile)
    for span in spans:
        guard_check.on_release(request._replace(date=day), span)
    return ActionResult(len(amounts), sum(amounts), guard_check.held, spans=spans)


def correct_amount(tx: Transaction, settings: Settings, key: int, cents: int, reason: str) -> ActionResult:
    """A held payment stays held."""
    payment = one_row(tx.conn, Payment, select(payments).filter_by(pk=key))
    request = one_row(tx.conn, Request, select(requests).filter_by(pk=payment.request_pk))
    _refuse_envelope(request)
    _require_never_sent(tx, payment)
    if cents == payment.amount_cents:
        raise Refused(f"{payment.id} is for {rand(cents)} already.", code="unchanged")
    spans = [(key, key)]
    # Guards look only at pending payments, and they must see the new amount.
    move(tx, spans, Move(["held"], "pending", details={"text": "Checked again for a new amount."}))
    correct(tx, key, {"amount_cents": cents}, request.profile)
    more = cents - payment.amount_cents
    tx.execute(
        update(requests).filter_by(pk=request.pk).values(pending_cents=requests.c.pending_cents + more)
    )
    tx.tally[request.profile, "pending"] += 0  # Only statuses that are counted there get stored.
    tx.tally_cents[request.profile, "pending"] += more
    text = f"The amount of {payment.id} was changed from {rand(payment.amount_cents)} to {rand(cents)}"
    tx.record_action("correct", reason, text, profile=request.profile)
    guard_check = GuardCheck(tx, settings.guards, request.profile, payment.reason_text)
    guard_check.on_retry(request.kind, spans[0])
    if payment.status == "held":
        _hold_as_before(tx, payment, spans)
    return ActionResult(1, cents, guard_check.held, spans=spans)


def _refuse_envelope(request: Request) -> None:
    if request.origin == "envelope":
        text = f"{request.name} pays an envelope, which declared its own date and total. Nothing was changed."
        raise Refused(text, code="of_an_envelope")


def _require_never_sent(tx: Transaction, payment: Payment) -> None:
    """The bank may yet accept a file that was given up, and would then have paid the old amount."""
    if payment.status not in ("pending", "held"):
        raise Refused(
            f"{payment.id} is {payment.status}. Only a pending or held payment can be corrected.",
            code="wrong_status",
        )
    sent = select(members).where(members.c.first_payment <= payment.pk, members.c.last_payment >= payment.pk)
    if tx.execute(sent.limit(1)).first():
        raise Refused(
            f"{payment.id} has been in a file for the bank, so its amount stays. Cancel it, and import the "
            "right amount under a new id.",
            code="already_sent",
        )


def _hold_as_before(tx: Transaction, payment: Payment, spans: Sequence[Span]) -> None:
    row = first_row(tx.conn, Attention, select(items).filter_by(id=payment.item))
    why = Reason("guard" if row else "operator", payment.reason_code, payment.reason_text or "")
    item = row and as_item(row._replace(payments=0))
    move(tx, spans, Move(["pending"], "held", why, item=item, guard=payment.guard))
