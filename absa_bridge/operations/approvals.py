"""Requests by their numbers, whichever way they are paid: listing, showing, approving and declining them."""

import json
from collections.abc import Iterator
from datetime import date
from heapq import merge, nlargest
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, Table, func, select

from absa_bridge.actors import Actor, Right
from absa_bridge.approvals import all_waiting
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import approval as envelopes
from absa_bridge.envelopes.store import envelope_by_key
from absa_bridge.errors import InvalidInput, NotFound, Refused
from absa_bridge.exchange.departure import departure
from absa_bridge.exchange.restored import remember
from absa_bridge.ledger.payment_queries import Json, of_profiles
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.source_files import source_of_request
from absa_bridge.ledger.tables import Request, contras, events, payments, requests, sets, transmissions
from absa_bridge.money import minor_units
from absa_bridge.payments.all_or_none import SOURCE
from absa_bridge.payments.approval import decisions, efts
from absa_bridge.payments.approval.standing import Standing, standing
from absa_bridge.payments.approval.subject import Subject
from absa_bridge.payments.approval.verifications import verifications
from absa_bridge.payments.comparison import compare_with_last
from absa_bridge.payments.tables import OtherRequest, other_requests
from absa_bridge.payouts import approval as payouts
from absa_bridge.readers.amounts import total_cents
from absa_bridge.readers.cells import BadValue
from absa_bridge.remedies import Action

PAGE = 200
LARGEST = 10
WAYS_IN = {"rest": "REST", "kafka": "Kafka", "envelope": "An envelope", "adopted": "An adopted file"}
NO_NUMBER = 2**62
"""Above every request's."""


class Page(NamedTuple):
    requests: list[Json]
    before: int | None
    """Gives the next page. None on the last."""


def list_requests(
    bridge: Bridge, actor: Actor, *, waiting: bool = False, before: int | None = None, limit: int = PAGE
) -> Page:
    """Newest first. With `waiting`, only those that wait for approval."""
    actor.require(Right.READ)
    before = min(before or NO_NUMBER, NO_NUMBER)
    with bridge.ledger.read() as conn:
        if waiting:
            visible = (one for one in reversed(all_waiting(bridge, conn)) if actor.sees(one.subject.profile))
            every = (one for one in visible if one.subject.number < before)
        else:
            every = (standing(bridge, conn, one) for one in _subjects(bridge, conn, actor, before))
        found = list(islice(every, limit + 1))
        listed = [_summary(bridge, conn, one) for one in found[:limit]]
    return Page(listed, listed[-1]["number"] if len(found) > limit else None)


def show_request(bridge: Bridge, actor: Actor, number: int, *, largest: int = LARGEST) -> Json:
    """What an approver needs. `largest` are of what waits, if anything does."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = find_request(bridge, conn, actor, number)
        refusal = decisions.why_not_approve(conn, found, actor.name) if found.waiting.payments else None
        comparison = compare_with_last(conn, number)
        compared = comparison.as_json() if comparison else None
        changed = compared["changed_accounts"]["payees"] if compared else []
        return _summary(bridge, conn, found) | {
            "verifications": verifications(bridge, conn, number, changed),
            "comparison": compared,
            "largest": _largest(conn, found, largest),
            "source": _source(conn, found.subject),
            "history": _history(conn, number),
            "version": decisions.version(found),
            "may_approve": actor.may(Right.APPROVE) and found.state == "waiting" and refusal is None,
            "why_not": refusal and str(refusal),
        }


def approve(bridge: Bridge, actor: Actor, number: int, total: str, *, version: str | None = None) -> Json:
    """`total` is as typed, in the request's currency. `version` is from `show_request`. Gives the request."""
    actor.require(Right.APPROVE)
    with bridge.ledger.write(actor) as tx:
        found = find_request(bridge, tx.conn, actor, number)
        decisions.approve(tx, found, _typed_total(found.subject, total), version)
        return _summary(bridge, tx.conn, standing(bridge, tx.conn, found.subject))


def decline(bridge: Bridge, actor: Actor, number: int, reason: str, *, version: str | None = None) -> Json:
    """Cancels what waits in it. Gives the request."""
    actor.require(Right.APPROVE)
    with bridge.ledger.write(actor) as tx:
        found = find_request(bridge, tx.conn, actor, number)
        if found.waiting.payments and version not in (None, decisions.version(found)):
            text = f"Request {number} has changed since it was shown. Nothing was declined. Look again."
            raise Refused(text, code="request_changed")
        decisions.decline(tx, found, reason)
        result = _summary(bridge, tx.conn, find_request(bridge, tx.conn, actor, number))
    if found.subject.kind == "payout":
        remember(bridge)
    return result | {"cancelled": found.waiting.payments}


def find_request(bridge: Bridge, conn: Connection, actor: Actor, number: int) -> Standing:
    subject: Subject | None = None
    if 0 < number < NO_NUMBER:
        if request := first_row(conn, Request, select(requests).filter_by(pk=number)):
            subject = efts.subject_of(request)
        elif other := first_row(conn, OtherRequest, select(other_requests).filter_by(number=number)):
            subject = _other(bridge, conn, other)
    if subject is None or not actor.sees(subject.profile):
        listing = Action("See the requests", "requests")
        raise NotFound(f"There is no request number {number}.", code="no_request", actions=[listing])
    return standing(bridge, conn, subject)


def _other(bridge: Bridge, conn: Connection, request: OtherRequest) -> Subject:
    if request.envelope_pk is None:
        return payouts.subject_of(bridge, request)
    return envelopes.subject_of(bridge.settings, conn, envelope_by_key(conn, request.envelope_pk))


def _subjects(bridge: Bridge, conn: Connection, actor: Actor, before: int) -> Iterator[Subject]:
    def own() -> Iterator[Subject]:
        newest = select(requests).where(*of_profiles(actor.profiles)).order_by(requests.c.pk.desc())
        last = before
        while page := all_rows(conn, Request, newest.where(requests.c.pk < last).limit(PAGE)):
            yield from map(efts.subject_of, page)
            last = page[-1].pk

    def others() -> Iterator[Subject]:
        number = other_requests.c.number
        newest = select(other_requests).order_by(number.desc())
        last = before
        while page := all_rows(conn, OtherRequest, newest.where(number < last).limit(PAGE)):
            subjects = (_other(bridge, conn, row) for row in page)
            yield from (one for one in subjects if actor.sees(one.profile) and one.is_ready(conn))
            last = page[-1].number

    return merge(own(), others(), key=lambda one: -one.number)


def _summary(bridge: Bridge, conn: Connection, found: Standing) -> Json:
    subject, approval, needed, waiting = found
    whole = subject.whole(conn)
    day = _leaves_on(bridge, conn, subject)
    return {
        "number": subject.number,
        "name": subject.name,
        "profile": subject.scope.profile,
        "kind": subject.kind,
        "from_account": subject.request.account if isinstance(subject, efts.PaymentRequest) else None,
        "count": whole.payments,
        "amount_cents": whole.cents,
        "leaves_on": day and day.isoformat(),
        "submitted_by": subject.submitted_by(conn),
        "approval": found.state,
        "currency": subject.currency,
        "amount": subject.amount(whole.cents),
        "received_at": subject.received_at.isoformat(timespec="seconds"),
        "waiting_count": waiting.payments,
        "waiting_cents": waiting.cents,
        "waiting_amount": subject.amount(waiting.cents),
        "approvers_needed": needed,
        "approved_by": approval.signed_by if waiting.payments else approval.approved_by + approval.signed_by,
        "declined_by": approval.declined_by,
    }


def _leaves_on(bridge: Bridge, conn: Connection, subject: Subject) -> date | None:
    """The day on which it can go, if it is approved by then, or else the day on which it last went."""
    today = bridge.clock().date()
    if isinstance(subject, efts.PaymentRequest):
        request = subject.request
        if request.pending or request.held:
            leaves = departure(bridge, request.profile, request.kind, request.date)
            return leaves and leaves.day
        went = select(func.max(transmissions.c.date)).select_from(transmissions.join(sets).join(contras))
        its = contras.c.pk.in_(select(payments.c.contra_pk).where(subject.belongs))
        day: date | None = conn.scalar(went.where(its))
        return day
    is_unsent = subject.unsent(conn, [subject.span]).payments
    if isinstance(subject, envelopes.EnvelopeRequest):
        envelope = subject.envelope
        return None if envelope.cancelled_at else max(envelope.date, today) if is_unsent else envelope.date
    sent_at = conn.scalar(select(func.max(subject.table.c.sent_at)).where(subject.belongs))
    return today if is_unsent else sent_at and sent_at.date()


def _largest(conn: Connection, found: Standing, count: int) -> list[Json]:
    subject = found.subject
    table: Table = subject.table
    by_size = select(table).order_by(table.c.amount_cents.desc(), table.c.pk).limit(count)
    rows = (
        dict(row)
        for span in found.waiting.spans or [subject.span]
        for row in conn.execute(by_size.where(subject.within(span))).mappings().all()
    )
    return [
        subject.shown(row)
        | {"amount_cents": row["amount_cents"], "amount": subject.amount(row["amount_cents"])}
        for row in nlargest(count, rows, key=lambda row: row["amount_cents"])
    ]


def _source(conn: Connection, subject: Subject) -> Json:
    """The `name` and `sha256` of its file, an envelope's last. What came in no file has only a name."""
    if isinstance(subject, efts.PaymentRequest):
        file = source_of_request(conn, subject.number)
        way = WAYS_IN.get(subject.request.origin)
        return {"name": file.name if file else way, "sha256": file and file.sha256}
    its = select(events.c.data).filter_by(request_pk=subject.number, payment_pk=None, kind=SOURCE)
    data = json.loads(conn.scalar(its.order_by(events.c.pk.desc()).limit(1)) or "{}")
    return {"name": data.get("name"), "sha256": data.get("sha256")}


def _history(conn: Connection, number: int) -> list[Json]:
    """Its approvals, and the corrections that an approver should know of."""
    told = (events.c.kind + "").startswith("request.") | (events.c.kind + "" == "payment.corrected")
    rows = conn.execute(select(events).where(events.c.request_pk == number, told))
    return [
        {"at": row.at.isoformat(timespec="seconds"), "actor": row.actor, "event": row.kind, "text": text}
        for row in sorted(rows, key=lambda row: row.pk)
        if (text := json.loads(row.data).get("text"))
    ]


def _typed_total(subject: Subject, text: str) -> int:
    if subject.currency != "ZAR":
        return minor_units(text, subject.currency, subject.decimals)
    try:
        return total_cents(text)
    except BadValue as error:
        raise InvalidInput(f"The total {text!r} {error}", code="bad_total") from None
