"""What an operator does to payments: hold, release, cancel and retry. Each is all or none."""

import datetime as dt
import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, func, or_, select, update

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import NotFound, Refused
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.key_ranges import Span, overlap, pieces, request_of, request_span, spans_of
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import events, items, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import IN_SPAN, Move, Reason, matching, move
from absa_bridge.money import rand
from absa_bridge.payments.guards import Screen, fingerprint
from absa_bridge.settings.model import Guards
from absa_bridge.text import mask, plural

Action = Literal["hold", "release", "cancel", "retry"]

# Every other hold waits under an attention item.
_OPERATORS_HOLD = (payments.c.status == "held") & payments.c.item.is_(None)


@dataclass(frozen=True)
class Pick:
    """Payments by id, by request, by attention item, or else all of them."""

    ids: Sequence[str] = ()
    request: str | None = None
    item: str | None = None
    profile: str | None = None
    received: dt.date | None = None
    shown: str | None = None
    """The `token` of a dry run. Then just those payments are taken, or none if they have changed."""


class Holds(NamedTuple):
    """Payments that wait under one attention item."""

    item: str
    payments: int
    cents: int
    why: str


class Acted(NamedTuple):
    payments: int
    cents: int
    held: int = 0
    """How many of them a guard then held."""
    overruled: Sequence[Holds] = ()
    """The holds, other than an operator's own, that a release lifts."""
    left: Sequence[Holds] = ()
    """The holds that a release covers and leaves in place."""
    token: str = ""
    """Names exactly these payments, for `Pick.shown`."""


def perform(
    bridge: Bridge,
    action: Action,
    pick: Pick,
    reason: str,
    *,
    corrections: Mapping[str, object] | None = None,
    dry_run: bool = False,
    actor: Actor | None = None,
) -> Acted:
    """A dry run does the same work, guards included, and stores nothing."""
    guards = bridge.settings.guards
    with bridge.ledger.write(actor) as tx:
        if dry_run:
            tx.discard()
        if action == "release":
            return release(tx, pick, reason, guards)
        if action == "retry":
            return retry(tx, pick, reason, guards, corrections or {})
        return (hold if action == "hold" else cancel)(tx, pick, reason)


def hold(tx: Transaction, pick: Pick, reason: str) -> Acted:
    how = Move(["pending"], "held", Reason("operator", None, reason))
    spans = _find(tx, "hold", pick, how.source)
    return _conclude(tx, "hold", pick, reason, spans, Acted(*move(tx, spans, how)))


def cancel(tx: Transaction, pick: Pick, reason: str) -> Acted:
    how = Move(["pending", "held"], "cancelled", Reason("operator", None, reason))
    spans = _find(tx, "cancel", pick, how.source)
    return _conclude(tx, "cancel", pick, reason, spans, Acted(*move(tx, spans, how)))


def release(tx: Transaction, pick: Pick, reason: str, guards: Guards) -> Acted:
    """Whoever undoes their own hold does not mean to overrule a guard, so a bulk pick never does both."""
    how = Move(["held"], "pending", overrule=True, details={"text": f"Released: {reason}"})
    spans = _find(tx, "release", pick, how.source)
    overruled: Sequence[Holds] = _holds_in(tx, spans)
    left: Sequence[Holds] = ()
    if overruled and not pick.ids and (own := matching(tx, spans, _OPERATORS_HOLD)):
        spans, overruled, left = own, (), overruled
    stale = move(tx, _stale_when_held(tx, spans, guards), replace(how, overrule=False))
    others = move(tx, spans, how)
    screens: dict[str, Screen] = {}
    for request, span in _with_requests(tx, spans):
        screen = screens.setdefault(request.profile, Screen(tx, guards, request.profile))
        screen.on_release(request, span)
    held = sum(screen.held for screen in screens.values())
    acted = Acted(stale.payments + others.payments, stale.cents + others.cents, held, overruled, left)
    return _conclude(tx, "release", pick, reason, spans, acted)


def retry(
    tx: Transaction, pick: Pick, reason: str, guards: Guards, corrections: Mapping[str, object]
) -> Acted:
    """`corrections` are for a pick of one payment."""
    how = Move(["rejected"], "pending", overrule=True, details={"text": f"Queued again: {reason}"})
    spans = _find(tx, "retry", pick, how.source)
    acted = _conclude(tx, "retry", pick, reason, spans, Acted(*move(tx, spans, how)))
    screens: dict[str, Screen] = {}
    days = set()
    for request, span in _with_requests(tx, spans):
        if request.withdrawn:
            raise Refused(f"Request {request.name} was withdrawn ({request.withdrawn}). Nothing was changed.")
        days.add(request.received_at.date())
        if corrections:
            correct(tx, span[0], corrections, request.profile)
        screen = screens.setdefault(request.profile, Screen(tx, guards, request.profile))
        screen.on_retry(request.kind, span)
    if pick.request is not None and len(days) > 1:
        # Last month's PAYROLL has rejections too, and those were put right long ago.
        raise Refused(
            f"Requests named {pick.request} were received on {', '.join(map(str, sorted(days)))}, and "
            "each has rejected payments. Say which with --received DATE."
        )
    return acted._replace(held=sum(screen.held for screen in screens.values()))


def _holds_in(tx: Transaction, spans: list[Span]) -> list[Holds]:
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
                found += matching(tx, overlap(picked, json.loads(data)["spans"]), _OPERATORS_HOLD & waited)
    # A payment may have been held more than once.
    return spans_of(sorted({key for first, last in found for key in range(first, last + 1)}))


def _with_requests(tx: Transaction, spans: list[Span]) -> Iterator[tuple[Record, Span]]:
    for request_pk, group in groupby(spans, key=lambda span: request_of(span[0])):
        request = tx.execute(select(requests).where(requests.c.pk == request_pk)).one()
        for span in group:
            yield request, span


def correct(tx: Transaction, key: int, wanted: Mapping[str, Any], profile: str) -> None:
    old = tx.execute(select(payments).where(payments.c.pk == key)).one()._asdict()
    after = {name: value for name, value in wanted.items() if old[name] != value}
    if not after:
        return
    new = old | after
    mark = fingerprint(new["branch_code"], new["account_number"], new["amount_cents"], new["reference"])
    # What an operator overruled, they overruled for the old details.
    tx.execute(update(payments).where(payments.c.pk == key), after | {"fingerprint": mark, "cleared": 0})
    shown = {"account_number": mask}
    changes = ", ".join(
        f"{name} from {shown.get(name, str)(old[name])} to {shown.get(name, str)(new[name])}"
        for name in after
    )
    data = {"before": {name: old[name] for name in after}, "after": after, "text": f"Corrected {changes}"}
    tx.record("payment.corrected", data, profile=profile, request_pk=request_of(key), payment_pk=key)


def _find(tx: Transaction, action: Action, pick: Pick, source: Collection[Status]) -> list[Span]:
    spans = _by_id(tx, pick, action, source) if pick.ids else _by_request(tx, pick, source)
    if pick.shown is None:
        return spans
    # Requests that arrived since are left out, or a busy ledger could never be confirmed.
    newest = pick.shown.partition("-")[0]
    return [span for span in spans if newest.isdecimal() and request_of(span[0]) <= int(newest)]


def _conclude(
    tx: Transaction, action: Action, pick: Pick, reason: str, spans: list[Span], acted: Acted
) -> Acted:
    content = json.dumps([action, spans, acted.payments, acted.cents, acted.overruled])
    token = f"{request_of(spans[-1][0]) if spans else 0}-{hashlib.sha256(content.encode()).hexdigest()}"
    if pick.shown not in (None, token):
        raise Refused("The payments have changed since they were shown. Nothing was changed. Look again.")
    if acted.payments:
        named = ", ".join(pick.ids[:10]) or pick.request or pick.item or "all"
        text = f"{action.capitalize()}: {plural(acted.payments, 'payment')}, {rand(acted.cents)} ({named})"
        tx.record_action(action, reason, text, profile=pick.profile)
    return acted._replace(token=token)


def _by_id(tx: Transaction, pick: Pick, action: Action, source: Collection[Status]) -> list[Span]:
    named = select(
        payments.c.id, payments.c.pk, payments.c.status, requests.c.profile, requests.c.received_at
    )
    named = named.join_from(payments, requests, requests.c.pk == payments.c.request_pk)
    found = {row.id: row for row in tx.execute(named.where(among(tx.conn, payments.c.id, pick.ids)))}
    unknown = [id for id in pick.ids if id not in found]
    if unknown:
        raise NotFound(f"There is no payment {', '.join(map(repr, unknown[:20]))}. Nothing was changed.")
    outside = [
        f"{row.id} belongs to profile {row.profile} and was received on {row.received_at.date()}"
        for row in found.values()
        if pick.profile not in (None, row.profile) or pick.received not in (None, row.received_at.date())
    ]
    if outside:
        raise Refused(f"{', '.join(outside[:20])}, which is not what you asked for. Nothing was changed.")
    wrong = [f"{row.id} is {row.status}" for row in found.values() if row.status not in source]
    if wrong:
        raise Refused(
            f"{', '.join(wrong[:20])}, and `{action}` takes only {' or '.join(source)} payments. "
            "Nothing was changed."
        )
    return spans_of(sorted(row.pk for row in found.values()))


def _by_request(tx: Transaction, pick: Pick, source: Collection[Status]) -> list[Span]:
    if pick.request is not None and not tx.execute(select(requests).filter_by(name=pick.request)).first():
        raise NotFound(f"There is no request {pick.request!r}.")
    if pick.item is not None and not tx.execute(select(items).filter_by(id=pick.item)).first():
        raise NotFound(f"There is no item {pick.item!r}.")
    conditions: list[ColumnElement[bool]] = [payments.c.status.in_(source)]
    if pick.item is not None:
        conditions.append(payments.c.item == pick.item)
    keys = select(payments.c.pk).where(*conditions).order_by(payments.c.pk)
    return spans_of(
        key
        for request in _requests(tx, pick, source)
        for piece in pieces(request_span(request.pk, request.size))
        for key in tx.execute(keys.where(payments.c.pk.between(*piece))).scalars().all()
    )


def _requests(tx: Transaction, pick: Pick, source: Collection[Status]) -> list[Record]:
    statement = select(requests.c.pk, requests.c.size, requests.c.received_at).order_by(requests.c.pk)
    if pick.request is not None:
        statement = statement.where(requests.c.name == pick.request)
    if pick.profile is not None:
        statement = statement.where(requests.c.profile == pick.profile)
    if pick.item is not None:
        statement = statement.where(
            requests.c.pk.in_(select(payments.c.request_pk).filter_by(item=pick.item))
        )
    if "rejected" in source:
        statement = statement.where(requests.c.withdrawn.is_(None))
    else:
        statement = statement.where(or_(*map(has_any, source)))
    return [row for row in tx.execute(statement) if pick.received in (None, row.received_at.date())]
