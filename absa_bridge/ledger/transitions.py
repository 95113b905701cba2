"""The one place where a payment's status changes, with its counts, its attention item and its history."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, select, update

from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.groups import in_groups
from absa_bridge.ledger.in_spans import IN_SPAN, InSpans, parts
from absa_bridge.ledger.key_ranges import (
    Span,
    by_request,
    joined,
    keys_of,
    overlap,
    request_of,
    size_of,
    spans_of,
)
from absa_bridge.ledger.owed import owed_item
from absa_bridge.ledger.request_counts import Change, RequestCounts
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import payments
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


class Step(NamedTuple):
    spans: list[Span]
    """One group of `by_request`."""
    how: Move
    place: Place | None = None

    @property
    def request_pk(self) -> int:
        return request_of(self.spans[0][0])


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


def move(tx: Transaction, spans: Iterable[Span], how: Move) -> Moved:
    """Moves payments, and writes one event for each request."""
    moved = move_in_turn(tx, (Step(group, how) for group in by_request(spans)))
    return Moved(sum(one.payments for one in moved), sum(one.cents for one in moved))


def move_in_turn(tx: Transaction, steps: Iterable[Step]) -> list[Moved]:
    """What each step moved."""
    return _move_all(tx, ([step] for step in steps))


def move_each(tx: Transaction, steps: Iterable[Step]) -> None:
    """In any order, which is sooner where a request has several."""
    alike: dict[tuple[int, Status, str | None, int], list[Step]] = defaultdict(list)
    for step in steps:
        how = step.how
        alike[step.request_pk, how.to, how.item.id if how.item else None, how.guard].append(step)
    _move_all(tx, alike.values())


def _move_all(tx: Transaction, by_requests: Iterable[list[Step]]) -> list[Moved]:
    moved = []
    for group in in_groups(by_requests, lambda steps: sum(size_of(step.spans) for step in steps)):
        counts = RequestCounts(tx, {steps[0].request_pk for steps in group})
        with tx.recording_together():
            moved += [_move_in_request(tx, steps, counts) for steps in group]
        counts.store()
    return moved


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


def _move_in_request(tx: Transaction, steps: Sequence[Step], counts: RequestCounts) -> Moved:
    """The steps have one `to`, `item` and `guard`, so the request and the items are counted once for all."""
    request_pk, shared = steps[0].request_pk, steps[0].how
    whole, events = _Found(), []
    for spans, how, place in steps:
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

    count, cents = whole.statuses.total(), whole.cents.total()
    guarded = _is_guarded(shared.to, bool(shared.item), shared.guard)
    more_guarded = guarded * count - whole.guarded, guarded * cents - whole.guarded_cents
    counts.add(request_pk, Change(shared.to, whole.statuses, whole.cents, *more_guarded))
    for spans, data in events:
        record_status(tx, shared.to, spans, data, counts.profiles[request_pk])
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
