"""What an operator does to payments: hold, release, cancel and retry. Each is all or none.

They take only payments of the profiles that the transaction's actor sees.
"""

import datetime as dt
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, or_, select, update

from absa_bridge.actors import Right
from absa_bridge.errors import InvalidInput, Refused
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.fingerprints import fingerprint
from absa_bridge.ledger.in_spans import IN_SPAN
from absa_bridge.ledger.key_ranges import Span, overlap, request_of, size_of, spans_of
from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.tables import Payment, Request, events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, matching, move
from absa_bridge.money import rand
from absa_bridge.payments.gate import SEAL_BROKEN
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.seal import resealing
from absa_bridge.payments.selection import PaymentAction, Selection, selected
from absa_bridge.payments.stop_list import stops_in_force
from absa_bridge.remedies import Action
from absa_bridge.settings.model import Guards
from absa_bridge.text import mask, plural

# The one cause of a stop that a wrong branch code can explain.
NO_SUCH_ACCOUNT = "026"

# Every other hold waits under an attention item.
_PERSONS_HOLD = (payments.c.status == "held") & payments.c.item.is_(None)
_RIGHT_TO_RELEASE = {
    Right.CHANGE: _PERSONS_HOLD,
    Right.OVERRULE: payments.c.item.is_not(None) & (payments.c.guard != 0),
    # Held because of a bank file, the numbers or an unknown outcome.
    Right.OPERATE: payments.c.item.is_not(None) & (payments.c.guard == 0),
}


class Holds(NamedTuple):
    """Payments that wait under one attention item."""

    item: str
    payments: int
    cents: int
    why: str


class ActionResult(NamedTuple):
    payments: int
    cents: int
    held: int = 0
    """How many of them a guard then held."""
    overruled: Sequence[Holds] = ()
    """The holds, other than an operator's own, that a release lifts."""
    left: Sequence[Holds] = ()
    """The holds that a release covers and leaves in place."""
    token: str = ""
    """Names exactly these payments, for `Selection.shown`."""
    spans: Sequence[Span] = ()
    waiting: int = 0
    """How many of them then wait for approval."""


def hold(tx: Transaction, selection: Selection, reason: str) -> ActionResult:
    how = Move(["pending"], "held", Reason("operator", None, reason))
    spans = selected(tx, "hold", selection, how.source)
    return _conclude(tx, "hold", selection, reason, spans, ActionResult(*move(tx, spans, how)))


def cancel(tx: Transaction, selection: Selection, reason: str) -> ActionResult:
    how = Move(["pending", "held"], "cancelled", Reason("operator", None, reason))
    spans = selected(tx, "cancel", selection, how.source)
    return _conclude(tx, "cancel", selection, reason, spans, ActionResult(*move(tx, spans, how)))


def release(tx: Transaction, selection: Selection, reason: str, guards: Guards) -> ActionResult:
    """Whoever undoes their own hold does not mean to overrule a guard, so no bulk release does both."""
    how = Move(["held"], "pending", overrule=True, details={"text": f"Released: {reason}"})
    spans = selected(tx, "release", selection, how.source)
    overruled: Sequence[Holds] = holds_in(tx, spans)
    left: Sequence[Holds] = ()
    if overruled and not selection.ids and (own := matching(tx, spans, _PERSONS_HOLD)):
        spans, overruled, left = own, (), overruled
    if broken := [one for one in overruled if one.item.startswith(SEAL_BROKEN)]:
        others_held = matching(tx, spans, ~payments.c.item.startswith(SEAL_BROKEN, autoescape=True))
        if selection.ids or not others_held:
            raise Refused(f"{broken[0].why} Nothing was changed.", code=SEAL_BROKEN)
        spans, overruled, left = others_held, [one for one in overruled if one not in broken], broken
    for right, holds in _RIGHT_TO_RELEASE.items():
        if not tx.actor.may(right) and matching(tx, spans, holds):
            tx.actor.require(right)
    stale = move(tx, _stale_when_held(tx, spans, guards), replace(how, overrule=False))
    others = move(tx, spans, how)
    checks: dict[str, GuardCheck] = {}
    for request, span in _with_requests(tx, spans):
        guard_check = checks.setdefault(request.profile, GuardCheck(tx, guards, request.profile))
        guard_check.on_release(request, span)
    held = sum(guard_check.held for guard_check in checks.values())
    result = ActionResult(stale.payments + others.payments, stale.cents + others.cents, held, overruled, left)
    return _conclude(tx, "release", selection, reason, spans, result)


def rights_to_release(conn: Connection, chosen: ColumnElement[bool]) -> list[Right]:
    """All that a release of these payments takes. It lifts only a person's holds, if there are any."""
    held = select(payments.c.pk).where(chosen, payments.c.status == "held").limit(1)
    found = [right for right, holds in _RIGHT_TO_RELEASE.items() if conn.scalar(held.where(holds))]
    return [Right.CHANGE] if Right.CHANGE in found else found


def retry(
    tx: Transaction,
    selection: Selection,
    reason: str,
    guards: Guards,
    corrections: Mapping[str, object],
    day: dt.date | None = None,
) -> ActionResult:
    """`corrections` are for a selection of one payment. With a `day`, these payments alone wait for it."""
    if day:
        check_new_date(tx, day)
    text = f"Queued again{f' for {day}' if day else ''}: {reason}"
    how = Move(["rejected"], "pending", overrule=True, details={"text": text})
    spans = selected(tx, "retry", selection, how.source)
    _set_own_date(tx, spans, day)
    result = _conclude(tx, "retry", selection, reason, spans, ActionResult(*move(tx, spans, how)))
    checks: dict[str, GuardCheck] = {}
    days = set()
    for request, span in _for_guards(tx, spans):
        if request.withdrawn:
            raise Refused(
                f"Request {request.name} was withdrawn ({request.withdrawn}). Nothing was changed.",
                code="request_withdrawn",
            )
        days.add(request.received_at.date())
        if corrections:
            if request.kind == "debit_order" and guards.stopped_accounts:
                _refuse_other_branch_if_stopped(tx, span[0], corrections)
            correct(tx, span[0], corrections, request.profile)
        guard_check = checks.setdefault(request.profile, GuardCheck(tx, guards, request.profile))
        guard_check.on_retry(request.kind, span)
    if selection.request is not None and len(days) > 1:
        # Last month's PAYROLL has rejections too, and those were put right long ago.
        raise Refused(
            f"Requests named {selection.request} were received on {', '.join(map(str, sorted(days)))}, and "
            "each has rejected payments. Say which day is meant.",
            code="several_requests",
            actions=[
                Action(
                    "Retry one day's",
                    "retry",
                    "--request {request} --received DATE --reason TEXT",
                    {"request": selection.request},
                )
            ],
        )
    return result._replace(held=sum(guard_check.held for guard_check in checks.values()))


def check_new_date(tx: Transaction, day: dt.date) -> None:
    today = tx.now.date()
    if not today <= day <= today + dt.timedelta(days=366):
        raise InvalidInput(
            f"The date {day} is past, or over a year ahead. Nothing was changed.", code="bad_date"
        )


def _set_own_date(tx: Transaction, spans: list[Span], day: dt.date | None) -> None:
    """Without a day, it drops the one of an earlier retry."""
    if not spans:
        return
    dating = update(payments).where(IN_SPAN).values(not_before=day)
    changing = matching(tx, spans, payments.c.not_before.is_distinct_from(day))
    for request_pk, group in groupby(changing, key=lambda span: request_of(span[0])):
        its = list(group)
        with resealing(tx, request_pk, its):
            tx.execute(dating, [{"first": first, "last": last} for first, last in its])
    if day:
        theirs = among(tx.conn, requests.c.pk, sorted({request_of(first) for first, _ in spans}))
        tx.execute(update(requests).where(theirs).values(own_dates=True))


def holds_in(tx: Transaction, spans: list[Span]) -> list[Holds]:
    groups = select(
        payments.c.item, func.count(), total(payments.c.amount_cents), func.min(payments.c.reason_text)
    )
    groups = groups.where(IN_SPAN, payments.c.item.is_not(None)).group_by(payments.c.item)
    found: dict[str, Holds] = {}
    for first, last in spans:
        for item, count, cents, why in tx.execute(groups, {"first": first, "last": last}):
            before = found.get(item, Holds(item, 0, 0, why))
            found[item] = before._replace(payments=before.payments + count, cents=before.cents + cents)
    return sorted(found.values())


def _stale_when_held(tx: Transaction, spans: list[Span], guards: Guards) -> list[Span]:
    """A release starts the wait anew, but must not excuse what was overdue before an operator held it."""
    if not guards.stale_days:
        return []
    allowed = dt.timedelta(days=guards.stale_days)
    found: list[Span] = []
    for request, group in groupby(_with_requests(tx, spans), key=lambda pair: pair[0]):
        picked = [span for _, span in group]
        due = request.date or request.received_at.date()
        if due >= tx.now.date() - allowed:
            continue
        holds = select(events.c.at, events.c.data).filter_by(request_pk=request.pk, kind="payment.held")
        for at, data in tx.execute(holds).all():
            if due < (since := at.date() - allowed):
                waited = or_(payments.c.requeued_on.is_(None), payments.c.requeued_on < since)
                found += matching(tx, overlap(picked, json.loads(data)["spans"]), _PERSONS_HOLD & waited)
    # A payment may have been held more than once.
    return spans_of(sorted({key for first, last in found for key in range(first, last + 1)}))


def _with_requests(tx: Transaction, spans: list[Span]) -> Iterator[tuple[Request, Span]]:
    for request_pk, group in groupby(spans, key=lambda span: request_of(span[0])):
        request = one_row(tx.conn, Request, select(requests).where(requests.c.pk == request_pk))
        for span in group:
            yield request, span


def _for_guards(tx: Transaction, spans: list[Span]) -> Iterator[tuple[Request, Span]]:
    """Guards look only at unsent payments. So where a request has no others, one span can take in all."""
    for request, group in groupby(_with_requests(tx, spans), key=lambda pair: pair[0]):
        its = [span for _, span in group]
        if request.pending + request.held == size_of(its):
            its = [(its[0][0], its[-1][1])]
        yield from ((request, span) for span in its)


def _refuse_other_branch_if_stopped(tx: Transaction, key: int, wanted: Mapping[str, object]) -> None:
    """One account answers to several branch codes, and an unpaid's stop names only one."""
    old = one_row(tx.conn, Payment, select(payments).where(payments.c.pk == key))
    number = str(wanted.get("account_number", old.account_number)).lstrip("0")
    if number != old.account_number.lstrip("0") or wanted.get("branch_code") in (None, old.branch_code):
        return
    for stop in stops_in_force(tx.conn, [number]):
        if stop.branch_code == old.branch_code and stop.code != NO_SUCH_ACCOUNT:
            raise Refused(
                f"Account {mask(number)} is on the stop list ({stop.reason}), and another branch code may "
                "reach the same account. Remove the stop first if there is a new mandate. "
                "Nothing was changed.",
                code="account_stopped",
            )


def correct(tx: Transaction, key: int, wanted: Mapping[str, Any], profile: str) -> None:
    with resealing(tx, request_of(key), [(key, key)]):
        correct_unsealed(tx, key, wanted, profile)


def correct_unsealed(tx: Transaction, key: int, wanted: Mapping[str, Any], profile: str) -> None:
    old = one_row(tx.conn, Payment, select(payments).where(payments.c.pk == key))._asdict()
    after = {name: value for name, value in wanted.items() if old[name] != value}
    if not after:
        return
    new = old | after
    mark = fingerprint(new["branch_code"], new["account_number"], new["amount_cents"], new["reference"])
    # What an operator overruled, they overruled for the old details.
    tx.execute(update(payments).where(payments.c.pk == key), after | {"fingerprint": mark, "cleared": 0})
    shown: dict[str, Callable[[Any], str]] = {"account_number": mask, "amount_cents": rand}
    changes = ", ".join(
        f"{name.removesuffix('_cents')} "
        f"from {shown.get(name, str)(old[name])} to {shown.get(name, str)(new[name])}"
        for name in after
    )
    data = {"before": {name: old[name] for name in after}, "after": after, "text": f"Corrected {changes}"}
    tx.record("payment.corrected", data, profile=profile, request_pk=request_of(key), payment_pk=key)


def _conclude(
    tx: Transaction,
    action: PaymentAction,
    selection: Selection,
    reason: str,
    spans: list[Span],
    result: ActionResult,
) -> ActionResult:
    content = json.dumps([action, spans, result.payments, result.cents, result.overruled])
    token = f"{request_of(spans[-1][0]) if spans else 0}-{hashlib.sha256(content.encode()).hexdigest()}"
    if selection.shown not in (None, token):
        raise Refused(
            "The payments have changed since they were shown. Nothing was changed. Look again.",
            code="selection_changed",
        )
    if result.payments:
        named = ", ".join(selection.ids[:10]) or selection.request or selection.item or "all"
        text = f"{action.capitalize()}: {plural(result.payments, 'payment')}, {rand(result.cents)} ({named})"
        tx.record_action(action, reason, text, profile=selection.profile)
    return result._replace(token=token, spans=spans)
