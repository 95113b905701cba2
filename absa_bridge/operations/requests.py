"""Submitting a JSON request, and showing a request."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple, cast

from sqlalchemy import Connection, bindparam, func, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Conflict, NotFound
from absa_bridge.exchange.sequencer import action_date
from absa_bridge.formats.common import Kind
from absa_bridge.intake.request_import import ORIGINS, Submission, read_submission, requests_named, store
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import PAYMENT, Json, PaymentView, as_page
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.ledger.tables import Request, contras, payments
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.approval.efts import subject_of
from absa_bridge.payments.approval.standing import standing
from absa_bridge.payments.batch import RequestTerms
from absa_bridge.payments.queue import Origin, Queued

# No run of days without business is this long, so nothing sent earlier is dated on or after a day.
LONGEST_BREAK = dt.timedelta(days=14)

_IN_SPAN = payments.c.pk.between(bindparam("first"), bindparam("last"))
_BY_STATUS = (
    select(payments.c.status, func.count(), total(payments.c.amount_cents), func.max(contras.c.action_date))
    .outerjoin_from(payments, contras, contras.c.pk == payments.c.contra_pk)
    .where(_IN_SPAN)
    .group_by(payments.c.status)
)
_PAYMENTS = PAYMENT.where(_IN_SPAN).order_by(payments.c.pk).limit(bindparam("limit"))


class Receipt(NamedTuple):
    created: bool
    summary: Json


class CheckedRequest(NamedTuple):
    actor: Actor
    submission: Submission


def check_request(bridge: Bridge, actor: Actor, body: bytes) -> CheckedRequest:
    """All that can be refused without the ledger, so that a faulty request never waits for it."""
    actor.require(Right.SUBMIT)
    submission = read_submission(bridge.settings, body, actor.only_profile)
    actor.require_profile(submission.terms.profile)
    return CheckedRequest(actor, submission)


def submit_requests(
    bridge: Bridge, group: Sequence[CheckedRequest], origin: Origin
) -> list[Receipt | Conflict]:
    """They share one commit, but each is stored or refused alone, and as its own actor's."""
    with bridge.ledger.write(group[0].actor) as tx:
        return [_submit(bridge, tx, request, origin) for request in group]


def _submit(bridge: Bridge, tx: Transaction, request: CheckedRequest, origin: Origin) -> Receipt | Conflict:
    tx.actor = request.actor
    try:
        queued = store(tx, bridge.settings, request.submission, origin)
    except Conflict as conflict:
        return conflict
    if not queued.skipped:
        return Receipt(True, _summary_of_new(bridge, queued, tx.now))
    parts = _find_request(tx.conn, request.actor, request.submission.id)
    return Receipt(bool(queued.count), _summary(bridge, tx.conn, parts))


def show_request(bridge: Bridge, actor: Actor, id: str, *, limit: int) -> Json:
    """With the first page of its payments."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        parts = _find_request(conn, actor, id)
        pages = (
            all_rows(conn, PaymentView, _PAYMENTS, _bounds(part) | {"limit": limit + 1}) for part in parts
        )
        first = list(islice(chain.from_iterable(pages), limit + 1))
        return _summary(bridge, conn, parts) | as_page(first, limit)


def _find_request(conn: Connection, actor: Actor, id: str) -> list[Request]:
    """Its parts, of which only a restore makes several. Of files' requests with one name, the latest."""
    named = [one for one in requests_named(conn, id) if actor.sees(one.profile)]
    if not named:
        raise NotFound(f"There is no request {id!r}.", code="no_request")
    if named[-1].origin == "adopted" or any(one.origin in ORIGINS for one in named):
        return [one for one in named if one.origin == "adopted" or one.origin in ORIGINS]
    return named[-1:]


def _summary(bridge: Bridge, conn: Connection, parts: list[Request]) -> Json:
    statuses: Counter[str] = Counter()
    cents = 0
    days = []
    for part in parts:
        for status, count, amount, day in conn.execute(_BY_STATUS, _bounds(part)):
            statuses[status] += count
            cents += amount
            days += [day] if day else []
    last = parts[-1]
    terms = RequestTerms(last.profile, cast(Kind, last.kind), last.account, last.date, last.name)
    waiting = statuses["pending"] or statuses["held"]
    day = expected_date(bridge, terms) if waiting else max(days, default=None)
    states = [standing(bridge, conn, subject_of(part)).state for part in parts]
    approval = {"number": last.pk, "approval": "waiting" if "waiting" in states else states[-1]}
    return _as_json(terms, parts[0].received_at, day, statuses, cents) | approval


def _summary_of_new(bridge: Bridge, queued: Queued, now: dt.datetime) -> Json:
    """The same for a request that was stored just now, without reading it back."""
    request = queued.requests[0]
    terms = request.terms
    approval = {"number": request.pk, "approval": "waiting" if request.needs_approval else None}
    statuses = {"pending": queued.count - queued.held, "held": queued.held}
    return _as_json(terms, now, expected_date(bridge, terms), statuses, queued.cents) | approval


def _as_json(
    terms: RequestTerms,
    received_at: dt.datetime,
    day: dt.date | None,
    statuses: Mapping[str, int],
    cents: int,
) -> Json:
    return {
        "id": terms.name,
        "kind": terms.kind,
        "profile": terms.profile,
        "from_account": terms.account,
        "date": terms.date and terms.date.isoformat(),
        "received_at": received_at.isoformat(timespec="seconds"),
        "action_date": day and day.isoformat(),
        "count": sum(statuses.values()),
        "amount_cents": cents,
        "statuses": {status: statuses.get(status, 0) for status in STATUSES},
    }


def _bounds(request: Request) -> dict[str, int]:
    first, last = request_span(request.pk, request.size)
    return {"first": first, "last": last}


def expected_date(bridge: Bridge, request: RequestTerms) -> dt.date | None:
    """The date that it gets if it goes as soon as it is due and its service is open."""
    profile = bridge.settings.profiles.get(request.profile)
    if profile is None or request.kind not in profile.services:
        return None
    hours = bridge.hours(request.profile, request.kind)
    now = bridge.clock()
    asked = request.date or now.date()
    moment = max(now, dt.datetime.combine(asked - LONGEST_BREAK, dt.time.min, now.tzinfo))
    while sending := (moment if hours.is_open(moment) else hours.next_opening(moment)):
        day = action_date(request.kind, sending.date(), bridge.calendar)
        if day >= asked:
            return day
        moment = dt.datetime.combine(sending.date() + dt.timedelta(days=1), dt.time.min, now.tzinfo)
    return None
