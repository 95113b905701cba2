"""Pages of requests and payments for people. None reads all history, or the whole of a large request."""

import datetime as dt
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.approval import waiting_envelopes
from absa_bridge.errors import NotFound
from absa_bridge.exchange.departure import Departure, departure
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import Filter, Json, as_listed, find_payment, has_any, of_profiles
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.source_files import source_of_request
from absa_bridge.ledger.tables import Attention, Request, events, payments, requests
from absa_bridge.ledger.transitions import Moved
from absa_bridge.operations.payments import show_payment
from absa_bridge.operations.profiles import pick_profile
from absa_bridge.payments import actions, paging
from absa_bridge.payments.approval.efts import subject_of
from absa_bridge.payments.approval.standing import unapproved
from absa_bridge.payments.write_offs import item_of
from absa_bridge.payouts.approval import waiting_payouts
from absa_bridge.remedies import Action
from fixed_width.streams import Lines

LARGE = 5000
"""A request with more payments is not read while a person waits for a page."""
REQUESTS_LOOKED_THROUGH = 100_000
LONGEST_LINE = 1000


class Listed(NamedTuple):
    request: Request
    cents: int
    """With corrections, and with what was cancelled."""
    submitted_by: str | None
    needs_approval: bool
    departure: Departure | None
    """Of what is unsent, if nothing holds it back."""
    statuses: dict[str, Moved] | None
    """None for a large one."""

    @property
    def is_large(self) -> bool:
        return self.request.size > LARGE


class Waiting(NamedTuple):
    """The figures of a large request are those of the whole."""

    number: int
    name: str
    kind: str
    profile: str | None
    payments: int
    amount: str
    submitted_by: str | None
    received_at: dt.datetime
    departure: Departure | None
    is_large: bool


class PaymentDetails(NamedTuple):
    payment: Json
    request_number: int
    item: Attention | None
    """That it waits under, or was written off under."""


def browse_payments(
    bridge: Bridge, actor: Actor, wanted: Filter, after: int | None, limit: int, *, thorough: bool = False
) -> paging.Page:
    """A search for a payment's exact id finds it however old it is."""
    actor.require(Right.READ)
    wanted = replace(wanted, profile=wanted.profile and pick_profile(bridge, actor, wanted.profile))
    with bridge.ledger.read() as conn:
        found = paging.page(conn, wanted, actor.profiles, after, limit, thorough=thorough)
        if found.is_cut_short and wanted.search and wanted == Filter(search=wanted.search) and not after:
            with suppress(NotFound):
                if (exact := find_payment(conn, wanted.search, actor.profiles)) not in found.payments:
                    found.payments.insert(0, exact)
        return found


def payment_details(bridge: Bridge, actor: Actor, id: str) -> PaymentDetails:
    shown = show_payment(bridge, actor, id)
    with bridge.ledger.read() as conn:
        row = find_payment(conn, id, actor.profiles)
        return PaymentDetails(shown | as_listed(row), row.request_pk, item_of(conn, row.pk))


def evidence_line(bridge: Bridge, actor: Actor, id: str, step: int) -> tuple[Json, str]:
    """A step of a payment's history, and the line of the archived file that it rests on."""
    history = show_payment(bridge, actor, id)["history"]
    file = history[step]["file"] if step < len(history) else None
    if not file or not file["line"]:
        raise NotFound("That step rests on no line of a file.", code="no_evidence")
    with bridge.archive.checked(file["path"], file["sha256"]).open("rb") as stream:
        text = next((text for number, text in Lines(stream) if number == file["line"]), "")
    return history[step], text[:LONGEST_LINE].rstrip()


def browse_requests(
    bridge: Bridge,
    actor: Actor,
    *,
    name: str = "",
    having: Literal["pending", "held"] | None = None,
    profile: str | None = None,
    before: int | None = None,
    limit: int,
) -> tuple[list[Listed], int | None]:
    """EFT and debit-order requests, newest first, and the `before` of the next page. `name` may be a part."""
    actor.require(Right.READ)
    chosen = select(requests).where(*of_profiles(actor.profiles)).order_by(requests.c.pk.desc())
    if name:
        chosen = chosen.where(requests.c.name.icontains(name, autoescape=True))
    if having:
        chosen = chosen.where(has_any(having))
    if profile:
        chosen = chosen.filter_by(profile=pick_profile(bridge, actor, profile))
    with bridge.ledger.read() as conn:
        before = before or (conn.scalar(select(func.max(requests.c.pk))) or 0) + 1
        lowest = 1 if having else max(1, before - REQUESTS_LOOKED_THROUGH)
        found = all_rows(
            conn, Request, chosen.where(requests.c.pk.between(lowest, before - 1)).limit(limit + 1)
        )
        following = found[limit - 1].pk if len(found) > limit else lowest if lowest > 1 else None
        return [_listed(bridge, conn, one) for one in found[:limit]], following


def request_details(bridge: Bridge, actor: Actor, number: int) -> tuple[Listed, str | None]:
    """With the name of its file."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        its = select(requests).filter_by(pk=min(number, 2**62)).where(*of_profiles(actor.profiles))
        if not (request := first_row(conn, Request, its)):
            listing = Action("See the requests", "requests")
            raise NotFound(f"There is no request number {number}.", code="no_request", actions=[listing])
        source = source_of_request(conn, number)
        return _listed(bridge, conn, request), source.name if source else None


def rights_to_release(
    bridge: Bridge,
    actor: Actor,
    *,
    id: str | None = None,
    item: str | None = None,
    request: Request | None = None,
) -> list[Right]:
    """All that it takes to release a payment, those of an item, or those of a request that is not large."""
    actor.require(Right.READ)
    if request:
        chosen: ColumnElement[bool] = payments.c.pk.between(*request_span(request.pk, request.size))
    elif item:
        # An item's payments are all held for one cause.
        first = select(func.min(payments.c.pk)).filter_by(item=item).correlate(None)
        chosen = payments.c.pk == first.scalar_subquery()
    else:
        chosen = payments.c.id == id
    with bridge.ledger.read() as conn:
        return actions.rights_to_release(conn, chosen)


def browse_waiting(bridge: Bridge, actor: Actor, after: int, limit: int) -> list[Waiting]:
    """What waits for approval by any way to pay, oldest first, from after the number `after`."""
    actor.require(Right.READ)
    if not bridge.settings.approvals:
        return []
    with bridge.ledger.read() as conn:
        found = list(islice(_waiting_efts(bridge, conn, actor, after), limit))
        for subject, _, _, part in (*waiting_envelopes(bridge, conn), *waiting_payouts(bridge, conn)):
            if subject.number > after and actor.sees(subject.profile):
                about = subject.number, subject.name, subject.kind, subject.profile
                came = subject.submitted_by(conn), subject.received_at
                found.append(
                    Waiting(
                        *about, part.payments, subject.amount(part.cents), *came, None, part.payments > LARGE
                    )
                )
    return sorted(found)[:limit]


def _waiting_efts(bridge: Bridge, conn: Connection, actor: Actor, after: int) -> Iterator[Waiting]:
    chosen = select(requests).where(requests.c.pk > after, *of_profiles(actor.profiles))
    unsent = {
        one
        for status in ("pending", "held")
        for one in all_rows(conn, Request, chosen.where(has_any(status)))
    }
    for request in sorted(unsent):
        if not _needs_approval(bridge, conn, request):
            continue
        subject, listed = subject_of(request), _listed(bridge, conn, request)
        count, cents = request.size, listed.cents
        if not listed.is_large:
            _, count, cents = subject.unsent(conn, unapproved(bridge, conn, subject))
        about = request.pk, request.name, request.kind, request.profile
        came = listed.submitted_by, request.received_at
        yield Waiting(*about, count, subject.amount(cents), *came, listed.departure, listed.is_large)


def _needs_approval(bridge: Bridge, conn: Connection, request: Request) -> bool:
    subject = subject_of(request)
    unsent = select(payments.c.pk).where(subject.is_unsent()).limit(1)
    return bool(request.pending or request.held) and any(
        conn.execute(unsent.where(subject.within(span))).first() for span in unapproved(bridge, conn, subject)
    )


def _listed(bridge: Bridge, conn: Connection, request: Request) -> Listed:
    statuses = None
    if request.size > LARGE:
        cents = _total_from_trail(conn, request)
    else:
        groups = select(payments.c.status, func.count(), total(payments.c.amount_cents))
        groups = groups.where(payments.c.pk.between(*request_span(request.pk, request.size)))
        statuses = {
            status: Moved(*rest) for status, *rest in conn.execute(groups.group_by(payments.c.status))
        }
        cents = sum(one.cents for one in statuses.values())
    leaving = None
    if request.pending or request.held:
        leaving = departure(bridge, request.profile, request.kind, request.deferred_to or request.date)
    submitter = subject_of(request).submitted_by(conn)
    return Listed(request, cents, submitter, _needs_approval(bridge, conn, request), leaving, statuses)


def _total_from_trail(conn: Connection, request: Request) -> int:
    """What it came with, and each correction since."""
    its = select(events.c.data).filter_by(request_pk=request.pk).order_by(events.c.pk + 0)
    kind = events.c.kind + ""
    first = its.where(events.c.payment_pk.is_(None), kind == "payment.pending").limit(1)
    cents: int = json.loads(conn.scalar(first) or "{}").get("cents", 0)
    for data in map(json.loads, conn.scalars(its.where(kind == "payment.corrected"))):
        cents += data["after"].get("amount_cents", 0) - data["before"].get("amount_cents", 0)
    return cents
