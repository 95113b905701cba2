"""Which payments a hold, release, cancel or retry takes, among those that the actor sees."""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, and_, exists, or_, select

from absa_bridge.errors import NotFound, Refused
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import Span, request_of, request_span, spans_of
from absa_bridge.ledger.owed import OWED
from absa_bridge.ledger.payment_queries import has_any, of_profiles
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import HAS_REASON, STRIDE, Request, items, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import matching

PaymentAction = Literal["hold", "release", "cancel", "retry"]


@dataclass(frozen=True)
class Selection:
    """Payments by id, by request, by attention item, or else all of them."""

    ids: Sequence[str] = ()
    request: str | None = None
    item: str | None = None
    profile: str | None = None
    received: dt.date | None = None
    shown: str | None = None
    """The `token` of a dry run. Then just those payments are taken, or none if they have changed."""
    code: str | None = None
    """Only those that came back with this reason."""
    number: int | None = None
    """Of the one request that is meant, among those named `request`."""


def selected(
    tx: Transaction, action: PaymentAction, selection: Selection, source: Collection[Status]
) -> list[Span]:
    spans = _by_id(tx, selection, action, source) if selection.ids else _by_request(tx, selection, source)
    if selection.shown is None:
        return spans
    # Requests that arrived since are left out, or a busy ledger could never be confirmed.
    newest = selection.shown.partition("-")[0]
    return [span for span in spans if newest.isdecimal() and request_of(span[0]) <= int(newest)]


def _by_id(
    tx: Transaction, selection: Selection, action: PaymentAction, source: Collection[Status]
) -> list[Span]:
    named = select(
        payments.c.id,
        payments.c.pk,
        payments.c.status,
        payments.c.reason_code,
        requests.c.profile,
        requests.c.received_at,
    )
    named = named.join_from(payments, requests, requests.c.pk == payments.c.request_pk)
    named = named.where(*of_profiles(tx.actor.profiles))
    found = {row.id: row for row in tx.execute(named.where(among(tx.conn, payments.c.id, selection.ids)))}
    unknown = [id for id in selection.ids if id not in found]
    if unknown:
        raise NotFound(
            f"There is no payment {', '.join(map(repr, unknown[:20]))}. Nothing was changed.",
            code="no_payment",
        )
    outside = [
        f"{row.id} belongs to profile {row.profile} and was received on {row.received_at.date()}"
        for row in found.values()
        if selection.profile not in (None, row.profile)
        or selection.received not in (None, row.received_at.date())
    ]
    if outside:
        raise Refused(
            f"{', '.join(outside[:20])}, which is not what you asked for. Nothing was changed.",
            code="outside_selection",
        )
    wrong = [f"{row.id} is {row.status}" for row in found.values() if row.status not in source]
    if wrong:
        raise Refused(
            f"{', '.join(wrong[:20])}, and a {action} takes only {' or '.join(source)} payments. "
            "Nothing was changed.",
            code="wrong_status",
        )
    if other := [row.id for row in found.values() if selection.code not in (None, row.reason_code)]:
        raise Refused(
            f"{', '.join(other[:20])} did not come back with reason {selection.code}. Nothing was changed.",
            code="outside_selection",
        )
    return spans_of(sorted(row.pk for row in found.values()))


def _by_request(tx: Transaction, selection: Selection, source: Collection[Status]) -> list[Span]:
    named = select(requests.c.pk).filter_by(name=selection.request).where(*of_profiles(tx.actor.profiles))
    if selection.request is not None and not tx.execute(named).first():
        raise NotFound(f"There is no request {selection.request!r}.", code="no_request")
    if selection.item is not None:
        item = tx.execute(select(items.c.profile).filter_by(id=selection.item)).first()
        if item is None or not tx.actor.sees(item.profile):
            raise NotFound(f"There is no item {selection.item!r}.", code="no_item")
    conditions: list[ColumnElement[bool]] = [payments.c.status.in_(source)]
    if selection.item is not None:
        conditions.append(payments.c.item == selection.item)
    elif "rejected" in source:
        # Whoever wrote a payment off may have paid it in another way.
        written_off = items.c.id == payments.c.item, items.c.kind == OWED, items.c.resolved_by.is_not(None)
        conditions.append(~exists().where(*written_off))
    if selection.code is not None:
        conditions.append(payments.c.reason_code == selection.code)
    if "rejected" in source:
        conditions.append(HAS_REASON)
    spans = [request_span(request.pk, request.size) for request in _requests(tx, selection, source)]
    return matching(tx, spans, and_(*conditions))


def _requests(tx: Transaction, selection: Selection, source: Collection[Status]) -> list[Request]:
    statement = select(requests).where(*of_profiles(tx.actor.profiles)).order_by(requests.c.pk)
    if selection.request is not None:
        statement = statement.where(requests.c.name == selection.request)
    if selection.number is not None:
        statement = statement.where(requests.c.pk == selection.number)
    if selection.profile is not None:
        statement = statement.where(requests.c.profile == selection.profile)
    if selection.item is not None:
        statement = statement.where(
            requests.c.pk.in_(select(payments.c.request_pk).filter_by(item=selection.item))
        )
    if "rejected" in source:
        with_any = select(payments.c.pk // STRIDE).where(payments.c.status == "rejected", HAS_REASON)
        statement = statement.where(requests.c.withdrawn.is_(None), requests.c.pk.in_(with_any))
    else:
        statement = statement.where(or_(*map(has_any, source)))
    return [
        row
        for row in all_rows(tx.conn, Request, statement)
        if selection.received in (None, row.received_at.date())
    ]
