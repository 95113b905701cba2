"""A request as callers see it."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from itertools import islice

from sqlalchemy import Connection, bindparam, func, select

from absa_bridge.bridge import Bridge
from absa_bridge.errors import NotFound
from absa_bridge.exchange.sequencer import action_date
from absa_bridge.intake.request_import import ORIGINS, requests_named
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import PAYMENT, Json, as_json
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.ledger.tables import contras, payments
from absa_bridge.payments.queue import Queued, RequestTerms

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


def find_request(conn: Connection, id: str) -> list[Record]:
    """Its parts, of which only a restore makes several. Of files' requests with one name, the latest."""
    named = requests_named(conn, id)
    if not named:
        raise NotFound(f"There is no request {id!r}.")
    if named[-1].origin == "adopted" or any(one.origin in ORIGINS for one in named):
        return [one for one in named if one.origin == "adopted" or one.origin in ORIGINS]
    return named[-1:]


def summary(bridge: Bridge, conn: Connection, parts: list[Record]) -> Json:
    statuses: Counter[str] = Counter()
    cents = 0
    days = []
    for part in parts:
        for status, count, amount, day in conn.execute(_BY_STATUS, _bounds(part)):
            statuses[status] += count
            cents += amount
            days += [day] if day else []
    last = parts[-1]
    terms = RequestTerms(last.profile, last.kind, last.account, last.date, last.name)
    waiting = statuses["pending"] or statuses["held"]
    day = expected_date(bridge, terms) if waiting else max(days, default=None)
    return _as_json(terms, parts[0].received_at, day, statuses, cents)


def summary_of_new(bridge: Bridge, queued: Queued, now: dt.datetime) -> Json:
    """The same for a request that was stored just now, without reading it back."""
    terms = queued.requests[0].terms
    statuses = {"pending": queued.count - queued.held, "held": queued.held}
    return _as_json(terms, now, expected_date(bridge, terms), statuses, queued.cents)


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


def first_payments(conn: Connection, parts: list[Record], limit: int) -> Json:
    found = (row for part in parts for row in conn.execute(_PAYMENTS, _bounds(part) | {"limit": limit + 1}))
    return page(list(islice(found, limit + 1)), limit)


def page(rows: list[Record], limit: int) -> Json:
    """From rows of PAYMENT. One beyond the limit shows that more follow."""
    cursor = str(rows[limit - 1].pk) if len(rows) > limit else None
    return {"payments": [as_json(row) for row in rows[:limit]], "next_cursor": cursor}


def _bounds(request: Record) -> dict[str, int]:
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
