"""Payments as callers see them: the JSON of `list`, `show`, REST and events."""

import datetime as dt
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, literal_column, select

from absa_bridge.errors import NotFound
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.ledger.tables import (
    STRIDE,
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
        payments.c.reason_source,
        payments.c.reason_code,
        payments.c.reason_text,
        payments.c.pk,
        payments.c.request_pk,
    )
    .select_from(payments)
    .join(requests, requests.c.pk == payments.c.request_pk)
    .outerjoin(contras, contras.c.pk == payments.c.contra_pk)
    .outerjoin(sets, sets.c.pk == contras.c.set_pk)
    .outerjoin(transmissions, transmissions.c.pk == sets.c.transmission_pk)
)
FIELDS = tuple(PAYMENT.selected_columns.keys())[:15]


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


def as_json(row: Record) -> Json:
    """From a row of PAYMENT."""
    payment = dict(zip(FIELDS, row, strict=False))
    for name in ("action_date", "date"):
        payment[name] = payment[name] and payment[name].isoformat()
    source, code, text = row[15:18]
    payment["reason"] = source and {"source": source, "code": code, "text": text}
    return payment


def find_payment(conn: Connection, id: str) -> Record:
    row = conn.execute(PAYMENT.where(payments.c.id == id)).one_or_none()
    if row is None:
        raise NotFound(f"There is no payment {id!r}.")
    return row


def list_payments(conn: Connection, wanted: Filter, *, after: int = 0, size: int = PAGE) -> Iterator[Record]:
    """Rows of PAYMENT in the order received, from after the key `after`, a page in memory at a time."""
    statement = PAYMENT.where(*_payment_conditions(wanted)).order_by(payments.c.pk).limit(size)
    for first, last in _key_ranges(conn, wanted, after):
        while True:
            page = conn.execute(statement.where(payments.c.pk.between(first, last))).all()
            yield from page
            if len(page) < size:
                break
            first = page[-1].pk + 1


def _key_ranges(conn: Connection, wanted: Filter, after: int) -> list[tuple[int, int]]:
    """Narrows the search to the requests that can match, where an index knows them."""
    conditions: list[ColumnElement[bool]] = []
    if wanted.request is not None:
        conditions.append(requests.c.name == wanted.request)
    if wanted.status in ("pending", "held"):
        conditions.append(has_any(wanted.status))
    if not conditions:
        return [(after + 1, 2**62)]
    keys = sorted(conn.scalars(select(requests.c.pk).where(*conditions)))
    return [(max(key * STRIDE, after + 1), (key + 1) * STRIDE - 1) for key in keys if key >= after // STRIDE]


def has_any(status: str) -> ColumnElement[bool]:
    """Requests with `pending` or `held` payments, spelt as their indexes spell it."""
    return requests.c[status] > literal_column("0")


def _payment_conditions(wanted: Filter) -> Iterator[ColumnElement[bool]]:
    day = func.coalesce(contras.c.action_date, requests.c.waiting_since)
    if wanted.status:
        yield payments.c.status == wanted.status
    if wanted.kind:
        yield requests.c.kind == wanted.kind
    if wanted.profile:
        yield requests.c.profile == wanted.profile
    if wanted.from_account:
        yield requests.c.account == wanted.from_account
    if wanted.item:
        yield payments.c.item == wanted.item
    if wanted.account_number:
        yield func.ltrim(payments.c.account_number, "0") == wanted.account_number.lstrip("0")
    if wanted.first_day:
        yield day >= wanted.first_day
    if wanted.last_day:
        yield day <= wanted.last_day


def status_counts(conn: Connection) -> dict[str, int]:
    counted = conn.execute(select(tallies.c.status, total(tallies.c.payments)).group_by(tallies.c.status))
    return dict.fromkeys(STATUSES, 0) | {row[0]: row[1] for row in counted}


def history(conn: Connection, payment: Record) -> list[Json]:
    """Every event that concerns the payment, oldest first."""
    of_request = select(events).where(events.c.request_pk == payment.request_pk)
    own = conn.execute(of_request.where(events.c.payment_pk == payment.pk)).all()
    shared = conn.execute(of_request.where(events.c.payment_pk.is_(None))).all()
    entries = []
    for event in sorted([*own, *shared], key=lambda event: event.pk):
        data = json.loads(event.data)
        if "spans" not in data or any(first <= payment.pk <= last for first, last in data["spans"]):
            entries.append(_entry(conn, event, data, payment.pk))
    return entries


def _entry(conn: Connection, event: Record, data: Json, key: int) -> Json:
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
        file = conn.execute(select(files).where(files.c.pk == data["file"])).one()
        # An INPUT has a line for each payment. The bank's files have one for them all.
        line = data["first_line"] + key - data["spans"][0][0] if "first_line" in data else data.get("line")
        entry["file"] = {"name": file.name, "path": file.path, "sha256": file.sha256, "line": line}
    return entry
