"""The one place where a payment's status changes, with its counts, its attention item and its history."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, bindparam, case, func, select, update

from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.in_spans import IN_SPAN, InSpans, parts
from absa_bridge.ledger.key_ranges import (
    Span,
    by_request,
    joined,
    keys_of,
    overlap,
    request_of,
    request_span,
    size_of,
    spans_of,
)
from absa_bridge.ledger.owed import owed_item
from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import GRACE, Request, payments, requests
from absa_bridge.ledger.transaction import Transaction


class Reason(NamedTuple):
    source: Literal["reply", "output", "operator", "guard"]
    code: str | None
    text: str


class Moved(NamedTuple):
    payments: int = 0
    cents: int = 0


class Place(NamedTuple):
    """Puts the payments under a contra. Their sequences count up from `sequence`."""

    contra_pk: int
    sequence: int


@dataclass(frozen=True)
class Move:
    """Takes the payments that have a status in `source`, and passes over the others."""

    source: Collection[Status]
    to: Status
    reason: Reason | None = None
    under: int | None = None
    """Takes only payments that are still under this contra, and not sent again since."""
    item: Item | None = None
    """Opened if anything moves. It closes when the last of them has moved on."""
    guard: int = 0
    overrule: bool = False
    """An operator queues them again: the guard that held them is done with, and their wait starts anew."""
    details: Mapping[str, object] = field(default_factory=dict)
    """For the audit trail: `text`, and `file` and `line` of the evidence."""
    lines: Mapping[int, int] | None = None
    """By key, if each payment has a line of its own in that file."""

    def takes(self, status: str, contra_pk: int | None) -> bool:
        return status in self.source and self.under in (None, contra_pk)


STOPPED_ACCOUNT = 4
"""The bit of the stop list's guard. Such a debit order is not meant to go, and so is never late."""

_STATE = (payments.c.status, payments.c.contra_pk, payments.c.item, payments.c.guard)
_GROUPS = InSpans(select(*_STATE, func.count(), total(payments.c.amount_cents)).group_by(*_STATE))
_ORDINARY = InSpans(
    select(func.count(), total(payments.c.amount_cents)).where(
        payments.c.status == bindparam("status"), payments.c.item.is_(None)
    )
)
# What nearly every payment is before it gets a place.
_USUALLY_FROM = {"submitted": "pending", "accepted": "submitted"}
_KEYS = InSpans(select(payments.c.status, payments.c.contra_pk, payments.c.pk).order_by(payments.c.pk))
_CHANGE = InSpans(update(payments))
_OVERRULE = InSpans(update(payments).values(cleared=payments.c.cleared.bitwise_or(payments.c.guard)))
_NUMBER = update(payments).where(IN_SPAN).values(sequence=payments.c.pk + bindparam("offset"))
EXPECTED_AT = func.coalesce(requests.c.expected_at, requests.c.received_at)
ASKED_DATE = func.coalesce(requests.c.deferred_to, requests.c.date)
"""The first date for which a request has pending payments."""
_NOW = bindparam("now", type_=requests.c.expected_at.type)
_RECOUNT = (
    update(requests)
    .where(requests.c.pk == bindparam("request"))
    .values(
        pending=requests.c.pending + bindparam("more_pending"),
        held=requests.c.held + bindparam("more_held"),
        unsettled=requests.c.unsettled + bindparam("more_unsettled"),
        pending_cents=requests.c.pending_cents + bindparam("more_pending_cents"),
        guarded=requests.c.guarded + bindparam("more_guarded"),
        guarded_cents=requests.c.guarded_cents + bindparam("more_guarded_cents"),
        waiting_since=case(
            ((requests.c.pending == 0) & (requests.c.waiting_since < bindparam("today")), bindparam("today")),
            else_=requests.c.waiting_since,
        ),
    )
    .returning(requests.c.profile, requests.c.own_dates)
)
_RECOUNT_SENT = _RECOUNT.values(expected_at=case((EXPECTED_AT > _NOW, _NOW), else_=EXPECTED_AT))
_RECOUNT_QUEUED = _RECOUNT.values(
    expected_at=case((requests.c.pending == 0, bindparam("after_grace", type_=_NOW.type)), else_=EXPECTED_AT)
)


def move(tx: Transaction, spans: Iterable[Span], how: Move, place: Place | None = None) -> Moved:
    """Moves payments, and writes one event for each request. A `place` takes one group of `by_request`."""
    count = cents = 0
    for group in by_request(spans):
        moved = _move_in_request(tx, request_of(group[0][0]), [(group, how)], place)
        count += moved.payments
        cents += moved.cents
    return Moved(count, cents)


def move_each(tx: Transaction, moves: Iterable[tuple[list[Span], Move]]) -> None:
    """As `move` for each, but sooner where a request has several. Each is one group of `by_request`."""
    alike: dict[tuple[int, Status, str | None, int], list[tuple[list[Span], Move]]] = defaultdict(list)
    for spans, how in moves:
        alike[request_of(spans[0][0]), how.to, how.item.id if how.item else None, how.guard].append(
            (spans, how)
        )
    for (request_pk, *_), its in alike.items():
        _move_in_request(tx, request_pk, its)


def matching(tx: Transaction, spans: Iterable[Span], condition: ColumnElement[bool]) -> list[Span]:
    """Narrows spans to the payments that meet a condition."""
    keys = InSpans(select(payments.c.pk).where(condition).order_by(payments.c.pk))
    return spans_of(row[0] for group in by_request(spans) for row in keys.rows(tx.conn, group))


class _Group(NamedTuple):
    """A row of `_GROUPS`: the payments of a part that are in one state."""

    status: str
    contra_pk: int | None
    item: str | None
    guard: int
    payments: int
    cents: int


@dataclass
class _Found:
    spans: list[Span] = field(default_factory=list)
    statuses: Counter[str] = field(default_factory=Counter)
    cents: Counter[str] = field(default_factory=Counter)
    guarded: int = 0
    guarded_cents: int = 0
    contras: set[int | None] = field(default_factory=set)
    in_items: Counter[str] = field(default_factory=Counter)
    cents_in_items: Counter[str] = field(default_factory=Counter)

    def add(self, other: "_Found") -> None:
        """Its figures only."""
        self.statuses.update(other.statuses)
        self.cents.update(other.cents)
        self.guarded += other.guarded
        self.guarded_cents += other.guarded_cents
        self.in_items.update(other.in_items)
        self.cents_in_items.update(other.cents_in_items)


def _find(tx: Transaction, spans: list[Span], how: Move) -> _Found:
    found = _Found()
    for part in parts(spans):
        rows = _GROUPS.execute(tx.conn, part).all()
        groups = [group for group in map(_Group._make, rows) if how.takes(group.status, group.contra_pk)]
        for status, contra_pk, item, guard, count, cents in groups:
            found.statuses[status] += count
            found.cents[status] += cents
            if _is_guarded(status, bool(item), guard):
                found.guarded += count
                found.guarded_cents += cents
            found.contras.add(contra_pk)
            if item:
                found.in_items[item] += count
                found.cents_in_items[item] += cents
        if sum(group.payments for group in groups) == size_of(part):
            found.spans += part
        elif groups:
            rows = _KEYS.execute(tx.conn, part).all()
            found.spans += spans_of(key for status, contra_pk, key in rows if how.takes(status, contra_pk))
    found.spans = joined(found.spans)
    return found


def _find_ordinary(tx: Transaction, spans: list[Span], how: Move) -> _Found | None:
    """`_find` for payments that get a place, if all go the usual way. It saves sorting them into groups."""
    status = _USUALLY_FROM.get(how.to)
    if not status or not how.takes(status, None):
        return None
    found = _Found(joined(spans))
    for part in parts(spans):
        count, cents = _ORDINARY.execute(tx.conn, part, {"status": status}).one()
        if count != size_of(part):
            return None
        found.statuses[status] += count
        found.cents[status] += cents
    return found


def _move_in_request(
    tx: Transaction, request_pk: int, moves: Sequence[tuple[list[Span], Move]], place: Place | None = None
) -> Moved:
    """The moves have one `to`, `item` and `guard`, so the request and the items are counted once for all."""
    whole, shared = _Found(), moves[0][1]
    events = []
    for spans, how in moves:
        found = (place and _find_ordinary(tx, spans, how)) or _find(tx, spans, how)
        if not found.spans:
            continue
        if shared.to == "rejected" and shared.item is None:
            shared = replace(shared, item=owed_item(tx, request_pk))
        values = _values(tx, how, shared.item)
        if place:
            _write_placed(tx, found.spans, values, place, spans)
        else:
            _write(tx, found.spans, values, how)
        events.append((found.spans, _event_data(found, how, place)))
        whole.add(found)
    if not events:
        return Moved()

    profile = _recount(tx, request_pk, whole, shared)
    for spans, data in events:
        record_status(tx, shared.to, spans, data, profile)
    count, cents = whole.statuses.total(), whole.cents.total()
    if shared.item:
        attention.open_item(tx, shared.item)
        attention.count_payments(tx, shared.item.id, count, cents)
    for id, left in whole.in_items.items():
        attention.count_payments(tx, id, -left, -whole.cents_in_items[id])
    return Moved(count, cents)


def _event_data(found: _Found, how: Move, place: Place | None) -> dict[str, object]:
    data: dict[str, object] = {
        "from": found.statuses,
        "count": found.statuses.total(),
        "cents": found.cents.total(),
    }
    if how.reason:
        data["reason"] = how.reason._asdict()
    contra_pks = {place.contra_pk} if place else found.contras
    if len(contra_pks) == 1 and None not in contra_pks:
        (data["contra"],) = contra_pks
    if how.lines:
        data |= _lines([how.lines[key] for key in keys_of(found.spans)])
    return data | dict(how.details)


def _lines(lines: list[int]) -> dict[str, object]:
    """In the shortest form. They are in the order of the event's payments."""
    if len(lines) == 1:
        return {"line": lines[0]}
    is_run = lines == list(range(lines[0], lines[0] + len(lines)))
    return {"first_line": lines[0]} if is_run else {"lines": lines}


def _is_guarded(status: str, under_item: bool, guard: int) -> bool:
    return status == "held" and under_item and guard != STOPPED_ACCOUNT


def _recount(tx: Transaction, request_pk: int, found: _Found, how: Move) -> str:
    """Returns the request's profile."""
    count, cents = found.statuses.total(), found.cents.total()
    change: Counter[str] = Counter({how.to: count})
    change.subtract(found.statuses)
    change_cents: Counter[str] = Counter({how.to: cents})
    change_cents.subtract(found.cents)
    guarded = _is_guarded(how.to, bool(how.item), how.guard)
    values = {
        "request": request_pk,
        "today": tx.now.date(),
        "more_pending": change["pending"],
        "more_pending_cents": change_cents["pending"],
        "more_held": change["held"],
        "more_unsettled": change["submitted"] + change["accepted"],
        "more_guarded": guarded * count - found.guarded,
        "more_guarded_cents": guarded * cents - found.guarded_cents,
    }
    statement = _RECOUNT
    if how.to == "submitted":
        statement, values["now"] = _RECOUNT_SENT, tx.now
    elif how.to == "pending" and "submitted" not in found.statuses:
        statement, values["after_grace"] = _RECOUNT_QUEUED, tx.now + GRACE
    profile, own_dates = tx.execute(statement, values).one()
    if own_dates and change["pending"]:
        _defer(tx, request_pk)
    for status, difference in change.items():
        tx.tally[profile, status] += difference
        tx.tally_cents[profile, status] += change_cents[status]
    return str(profile)


def _defer(tx: Transaction, request_pk: int) -> None:
    """A request whose pending payments all have dates of their own is not due before the first of those."""
    request = one_row(tx.conn, Request, select(requests).filter_by(pk=request_pk))
    dates = select(func.count(payments.c.not_before), func.min(payments.c.not_before))
    dates = dates.where(payments.c.pk.between(*request_span(request.pk, request.size)))
    dated, first = tx.execute(dates.where(payments.c.status == "pending")).one()
    values = {"deferred_to": first if dated == request.pending else None}
    if request.deferred_to and (values["deferred_to"] or date.min) < request.deferred_to:
        # What has just joined them is not late for having to wait behind them.
        values["expected_at"] = tx.now + GRACE
    tx.execute(update(requests).filter_by(pk=request_pk), values)


def is_due(action_date: date) -> ColumnElement[bool]:
    """A condition on the payments of a request that is due."""
    return payments.c.not_before.is_(None) | (payments.c.not_before <= action_date)


def record_status(
    tx: Transaction, status: Status, spans: list[Span], data: Mapping[str, object], profile: str
) -> None:
    first, last = spans[0][0], spans[-1][1]
    tx.record(
        f"payment.{status}",
        {"spans": spans, **data},
        profile=profile,
        request_pk=request_of(first),
        payment_pk=first if first == last else None,
    )


def _write(tx: Transaction, spans: list[Span], values: dict[str, object], how: Move) -> None:
    if how.to in ("pending", "cancelled"):
        values |= {"contra_pk": None, "sequence": None}
    for part in parts(spans):
        (_OVERRULE if how.overrule else _CHANGE).execute(tx.conn, part, values)


def _write_placed(
    tx: Transaction, spans: list[Span], values: dict[str, object], place: Place, given: list[Span]
) -> None:
    """Sequences count through all of `given`, so a payment that does not move leaves a gap."""
    values |= {"contra_pk": place.contra_pk}
    sequence, rows = place.sequence, []
    for span in given:
        offset = sequence - span[0]
        rows += [values | {"first": a, "last": b, "offset": offset} for a, b in overlap(spans, [span])]
        sequence += size_of([span])
    tx.execute(_NUMBER, rows)


def _values(tx: Transaction, how: Move, item: Item | None) -> dict[str, object]:
    source, code, text = how.reason or (None, None, None)
    values: dict[str, object] = {
        "status": how.to,
        "reason_source": source,
        "reason_code": code,
        "reason_text": text,
        "item": item and item.id,
        "guard": how.guard,
    }
    if how.overrule:
        values["requeued_on"] = tx.now.date()
    return values
