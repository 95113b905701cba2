"""What waits to go to the bank, and by when it must. It reads requests' totals, never their payments."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from absa_bridge.bridge import Bridge
from absa_bridge.clock import ZONE
from absa_bridge.exchange.departure import DAY, departure
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.request_counts import ASKED_DATE, EXPECTED_AT
from absa_bridge.ledger.statuses import SetState, TransmissionState
from absa_bridge.ledger.tables import GRACE, STRIDE, contras, members, requests, sets, transmissions
from absa_bridge.ledger.transitions import Moved
from absa_bridge.money import rand
from absa_bridge.text import NAMED, first_few, plural

Where = Literal["pending", "held", "undelivered"]
"""`held` leaves out operators' own holds and stopped debit orders. `undelivered` is in a file of ours."""

# A request can leave before its date only over days that are not business days.
LOOK_AHEAD = timedelta(days=31)


class Waiting(NamedTuple):
    """Payments that wait in the same place for the same cut-off."""

    profile: str
    kind: str
    asked: date | None
    where: Where
    payments: int
    cents: int
    since: datetime
    """When the first of them should have gone, by holidays and hours."""
    cut_off: datetime
    """After it they carry a later date."""
    fresh: bool
    """They came within GRACE."""
    of_requests: ColumnElement[bool]

    def is_due(self, now: datetime) -> bool:
        return not self.fresh and self.since <= now

    def is_late(self, now: datetime) -> bool:
        return not self.fresh and self.cut_off <= now


def all_waiting(bridge: Bridge, conn: Connection, now: datetime) -> list[Waiting]:
    return [
        *_queued(bridge, conn, now, "pending"),
        *_queued(bridge, conn, now, "held"),
        *_undelivered(bridge, conn, now),
    ]


def sum_of(groups: Sequence[Waiting]) -> Moved:
    return Moved(sum(one.payments for one in groups), sum(one.cents for one in groups))


def describe(conn: Connection, groups: Sequence[Waiting]) -> tuple[str, list[str]]:
    """Such as "300 payments (R8,000,000.00) of Payroll March", and the first requests' names."""
    names: dict[str, None] = {}
    for group in groups:
        if len(names) <= NAMED:
            # In the order of the indexes of waiting requests, so that the search ends early.
            first = select(requests.c.name).where(group.of_requests).order_by(requests.c.pk)
            names |= dict.fromkeys(conn.scalars(first.limit(NAMED + 1)))
    count, cents = sum_of(groups)
    return f"{plural(count, 'payment')} ({rand(cents)}) of {first_few(list(names))}", list(names)[:NAMED]


def _queued(bridge: Bridge, conn: Connection, now: datetime, where: Where) -> Iterator[Waiting]:
    count, cents = requests.c.pending, requests.c.pending_cents
    if where == "held":
        count, cents = requests.c.guarded, requests.c.guarded_cents
    unsent = has_any(where) & (count > 0) & (requests.c.waiting_since <= now.date() + LOOK_AHEAD)
    date_asked = ASKED_DATE if where == "pending" else requests.c.date
    terms = (requests.c.profile, requests.c.kind, date_asked)
    sums = select(total(count), total(cents), func.min(EXPECTED_AT), func.max(EXPECTED_AT))
    for *figures, profile, kind, asked in conn.execute(
        sums.add_columns(*terms).where(unsent).group_by(*terms).order_by(*terms)
    ).all():
        rest = unsent & (terms[0] == profile) & (terms[1] == kind) & (terms[2] == asked)
        # One turn for each cut-off that these have, however many requests they are.
        while figures[0]:
            first, last = figures[2:]
            since, cut_off = _window(bridge, profile, kind, asked, first)
            fresh = first > now
            arrival = _window(bridge, profile, kind, asked, first - GRACE)
            if not fresh and arrival[1] < cut_off:
                promised = rest & _imported_just_before(arrival[1], now)
                payments, worth = conn.execute(sums.where(promised)).one()[:2]
                if payments:
                    yield Waiting(profile, kind, asked, where, payments, worth, *arrival, False, promised)
                    rest &= ~_imported_just_before(arrival[1], now)
                    figures = list(conn.execute(sums.where(rest)).one())
                    continue
            sooner = (cut_off > EXPECTED_AT) & ((last if fresh else now) >= EXPECTED_AT)
            mixed = last >= cut_off or (not fresh and last > now)
            these = rest & sooner if mixed else rest
            payments, worth = conn.execute(sums.where(these)).one()[:2] if mixed else figures[:2]
            yield Waiting(profile, kind, asked, where, payments, worth, since, cut_off, fresh, these)
            if not mixed:
                break
            rest &= ~sooner
            figures = list(conn.execute(sums.where(rest)).one())


def _imported_just_before(cut_off: datetime, now: datetime) -> ColumnElement[bool]:
    """`import` said that these would leave that day. A program's stream always has some that just miss it."""
    in_time = (requests.c.received_at < cut_off) & (cut_off + GRACE > EXPECTED_AT)
    return (requests.c.origin == "file") & in_time & (now >= EXPECTED_AT)


def _undelivered(bridge: Bridge, conn: Connection, now: datetime) -> Iterator[Waiting]:
    unsent = transmissions.c.ended_at.is_(None) & (transmissions.c.state != TransmissionState.SENT)
    unsent &= sets.c.state != SetState.PLANNED
    terms = (transmissions.c.pk, transmissions.c.profile, transmissions.c.built_at, sets.c.kind)
    sums = select(*terms, total(contras.c.payments), total(contras.c.amount_cents))
    sums = sums.select_from(transmissions.join(sets).join(contras)).where(unsent).group_by(*terms)
    for key, profile, built_at, kind, count, cents in conn.execute(sums).all():
        inside = select(members.c.first_payment // STRIDE).select_from(sets.join(contras).join(members))
        these = requests.c.pk.in_(inside.where(sets.c.transmission_pk == key, sets.c.kind == kind))
        since, cut_off = _window(bridge, profile, kind, None, built_at)
        fresh = now < min(built_at + GRACE, cut_off + timedelta(minutes=1))
        yield Waiting(profile, kind, None, "undelivered", count, cents, since, cut_off, fresh, these)


def _window(
    bridge: Bridge, profile: str, kind: str, asked: date | None, since: datetime
) -> tuple[datetime, datetime]:
    first = last = departure(bridge, profile, kind, asked, since)
    if first is None or last is None:
        # Its service has left the settings, so only the day's end can tell that it is late.
        start = max(since, datetime.combine(asked or since.date(), time.min, ZONE))
        return start, datetime.combine(start.date() + DAY, time.min, ZONE)
    # Debit orders that miss Saturday still carry Monday's date on Monday.
    while (later := departure(bridge, profile, kind, asked, last.cut_off)) and (
        later.action_date == first.action_date
    ):
        last = later
    return first.leaves_at, last.cut_off
