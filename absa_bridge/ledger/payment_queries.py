"""Payments as callers see them: the JSON of `list`, `show`, REST and events."""

import datetime as dt
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, literal_column, select

from absa_bridge.errors import NotFound
from absa_bridge.ledger import narrowing
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.key_ranges import Span, overlap, size_of
from absa_bridge.ledger.rows import all_rows, first_row, one_row
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.ledger.tables import (
    STRIDE,
    Event,
    File,
    contras,
    events,
    files,
    payments,
    requests,
    sets,
    tallies,
    transmissions,
)

Json = dict[str, Any]

PAGE = 5000

_DUE = func.coalesce(payments.c.not_before, requests.c.waiting_since)
PAYMENT = (
    select(
        payments.c.id,
        requests.c.name.label("request"),
        requests.c.kind,
        payments.c.status,
        payments.c.amount_cents,
        payments.c.branch_code,
        payments.c.account_number,
        payments.c.account_name,
        payments.c.reference,
        contras.c.action_date,
        transmissions.c.number.label("transmission"),
        sets.c.generation,
        payments.c.sequence,
        requests.c.profile,
        requests.c.date,
        payments.c.payee,
        payments.c.ledger_code,
        payments.c.id_number,
        payments.c.reason_source,
        payments.c.reason_code,
        payments.c.reason_text,
        _DUE.label("due_date"),
        func.coalesce(requests.c.account, requests.c.own_account).label("from_account"),
        payments.c.pk,
        payments.c.request_pk,
    )
    .select_from(payments)
    .join(requests, requests.c.pk == payments.c.request_pk)
    .outerjoin(contras, contras.c.pk == payments.c.contra_pk)
    .outerjoin(sets, sets.c.pk == contras.c.set_pk)
    .outerjoin(transmissions, transmissions.c.pk == sets.c.transmission_pk)
)


class PaymentView(NamedTuple):
    """A row of PAYMENT."""

    id: str
    request: str
    kind: str
    status: str
    amount_cents: int
    branch_code: str
    account_number: str
    account_name: str
    reference: str
    action_date: dt.date | None
    transmission: int | None
    generation: int | None
    sequence: int | None
    profile: str
    date: dt.date | None
    payee: str | None
    ledger_code: str | None
    id_number: str | None
    reason_source: str | None
    reason_code: str | None
    reason_text: str | None
    due_date: dt.date
    from_account: str | None
    pk: int
    request_pk: int


FIELDS = PaymentView._fields[: PaymentView._fields.index("reason_source")]
Profiles = Collection[str] | None
"""Those that the caller may see. None is all of them."""


@dataclass(frozen=True)
class Filter:
    """The dates are compared with the action date or, until a payment has one, with the day it is due."""

    status: str | None = None
    kind: str | None = None
    request: str | None = None
    account_number: str | None = None
    from_account: str | None = None
    profile: str | None = None
    item: str | None = None
    first_day: dt.date | None = None
    last_day: dt.date | None = None
    request_keys: Sequence[int] | None = None
    search: str | None = None
    """Words or an amount, for `payments.search`."""


def as_json(row: Sequence[Any]) -> Json:
    """From a row of PAYMENT, by position, because a list or the event feed can have a million."""
    payment = dict(zip(FIELDS, row, strict=False))
    for name in ("action_date", "date"):
        payment[name] = payment[name] and payment[name].isoformat()
    source, code, text = row[len(FIELDS) : len(FIELDS) + 3]
    payment["reason"] = source and {"source": source, "code": code, "text": text}
    return payment


def as_listed(row: PaymentView) -> Json:
    payment = as_json(row)
    payment["due_date"], payment["from_account"] = row.due_date.isoformat(), row.from_account
    return payment


def as_page(rows: list[PaymentView], limit: int) -> Json:
    """A row beyond the limit shows that more follow."""
    cursor = str(rows[limit - 1].pk) if len(rows) > limit else None
    return {"payments": [as_json(row) for row in rows[:limit]], "next_cursor": cursor}


def of_profiles(profiles: Profiles) -> list[ColumnElement[bool]]:
    return [] if profiles is None else [requests.c.profile.in_(sorted(profiles))]


def find_payment(conn: Connection, id: str, profiles: Profiles = None) -> PaymentView:
    row = first_row(conn, PaymentView, PAYMENT.where(payments.c.id == id, *of_profiles(profiles)))
    if row is None:
        raise NotFound(f"There is no payment {id!r}.", code="no_payment")
    return row


def list_payments(
    conn: Connection, wanted: Filter, profiles: Profiles = None, *, after: int = 0, size: int = PAGE
) -> Iterator[PaymentView]:
    """In the order received, from after the key `after`, a page in memory at a time."""
    statement = (
        PAYMENT.where(*payment_conditions(wanted), *of_profiles(profiles)).order_by(payments.c.pk).limit(size)
    )
    for first, last in key_ranges(conn, wanted, after):
        while True:
            page = all_rows(conn, PaymentView, statement.where(payments.c.pk.between(first, last)))
            yield from page
            if len(page) < size:
                break
            first = page[-1].pk + 1


def list_totals(conn: Connection, wanted: Filter, profiles: Profiles = None) -> dict[str, tuple[int, int]]:
    """The count and cents of each kind, since money paid and money collected do not add up."""
    statement = (
        select(requests.c.kind, func.count(), total(payments.c.amount_cents))
        .join_from(payments, requests, requests.c.pk == payments.c.request_pk)
        .outerjoin(contras, contras.c.pk == payments.c.contra_pk)
        .where(*payment_conditions(wanted), *of_profiles(profiles))
        .group_by(requests.c.kind)
    )
    totals: dict[str, tuple[int, int]] = {}
    for first, last in key_ranges(conn, wanted, 0):
        for kind, count, cents in conn.execute(statement.where(payments.c.pk.between(first, last))):
            before = totals.get(kind, (0, 0))
            totals[kind] = before[0] + count, before[1] + cents
    return totals


def key_ranges(conn: Connection, wanted: Filter, after: int) -> list[tuple[int, int]]:
    """Narrows the search to where a match can be. For a request that was asked for, this is the filter."""
    conditions: list[ColumnElement[bool]] = []
    if wanted.request is not None:
        conditions.append(requests.c.name == wanted.request)
    if wanted.request_keys is not None:
        conditions.append(among(conn, requests.c.pk, wanted.request_keys))
    if wanted.status in ("pending", "held"):
        conditions.append(has_any(wanted.status))
    ranges = [(after + 1, 2**62)]
    if conditions:
        keys = sorted(conn.scalars(select(requests.c.pk).where(*conditions)))
        return list(overlap(ranges, ((key * STRIDE, (key + 1) * STRIDE - 1) for key in keys)))
    for others in _narrowed(conn, wanted):
        ranges = list(overlap(ranges, others))
    return ranges


def _narrowed(conn: Connection, wanted: Filter) -> Iterator[list[Span]]:
    if terms := list(_request_conditions(wanted)):
        yield narrowing.of_requests(conn, *terms)
    if wanted.status in ("submitted", "accepted"):
        yield narrowing.of_requests(conn, requests.c.unsettled > 0)
    if wanted.status in ("rejected", "cancelled"):
        yield narrowing.of_ended(conn, wanted.status)
    if wanted.account_number:
        yield narrowing.of_account(conn, wanted.account_number)
    if wanted.first_day or wanted.last_day:
        yield narrowing.of_days(conn, wanted.first_day or dt.date.min, wanted.last_day or dt.date.max)


def has_any(status: str) -> ColumnElement[bool]:
    """Requests with `pending` or `held` payments, spelt as their indexes spell it."""
    return requests.c[status] > literal_column("0")


def payment_conditions(wanted: Filter) -> Iterator[ColumnElement[bool]]:
    day = func.coalesce(contras.c.action_date, _DUE)
    if wanted.status:
        yield payments.c.status == wanted.status
    yield from _request_conditions(wanted)
    if wanted.item:
        yield payments.c.item == wanted.item
    if wanted.account_number:
        yield func.ltrim(payments.c.account_number, "0") == wanted.account_number.lstrip("0")
    if wanted.first_day:
        yield day >= wanted.first_day
    if wanted.last_day:
        yield day <= wanted.last_day


def _request_conditions(wanted: Filter) -> Iterator[ColumnElement[bool]]:
    if wanted.kind:
        yield requests.c.kind == wanted.kind
    if wanted.profile:
        yield requests.c.profile == wanted.profile
    if wanted.from_account:
        yield requests.c.account == wanted.from_account


def status_counts(conn: Connection, profiles: frozenset[str] | None = None) -> dict[str, int]:
    counting = select(tallies.c.status, total(tallies.c.payments)).group_by(tallies.c.status)
    counted = conn.execute(counting if profiles is None else counting.where(tallies.c.profile.in_(profiles)))
    return dict.fromkeys(STATUSES, 0) | {row[0]: row[1] for row in counted}


def history(conn: Connection, payment: PaymentView) -> list[Json]:
    """Every event that concerns the payment, oldest first."""
    of_request = select(events).where(events.c.request_pk == payment.request_pk)
    own = all_rows(conn, Event, of_request.where(events.c.payment_pk == payment.pk))
    shared = all_rows(conn, Event, of_request.where(events.c.payment_pk.is_(None)))
    entries = []
    for event in sorted([*own, *shared], key=lambda event: event.pk):
        data = json.loads(event.data)
        if "spans" not in data or any(first <= payment.pk <= last for first, last in data["spans"]):
            entries.append(_entry(conn, event, data, payment.pk))
    return entries


def _entry(conn: Connection, event: Event, data: Json, key: int) -> Json:
    reason = data.get("reason")
    entry = {
        "at": event.at.isoformat(timespec="seconds"),
        "actor": event.actor,
        "event": event.kind.removeprefix("payment."),
        "text": data.get("text") or (reason and reason["text"]) or "",
        "reason": reason,
        "file": None,
    }
    if "file" in data:
        file = one_row(conn, File, select(files).where(files.c.pk == data["file"]))
        line = _line(data, key)
        entry["file"] = {"name": file.name, "path": file.path, "sha256": file.sha256, "line": line}
    return entry


def _line(data: Json, key: int) -> int | None:
    """An INPUT and an OUTPUT have a line for each payment. A REPLY has one for them all."""
    line: int | None = data.get("line")
    if "first_line" in data or "lines" in data:
        place = size_of((first, min(last, key)) for first, last in data["spans"] if first <= key) - 1
        line = data["lines"][place] if "lines" in data else data["first_line"] + place
    return line
