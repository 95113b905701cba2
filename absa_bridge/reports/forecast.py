"""The days on which money will move on each own account, and the balance that follows."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.departure import departure
from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import SetState
from absa_bridge.ledger.tables import Request, contras, payments, requests, sets, transmissions
from absa_bridge.money import rand
from absa_bridge.reconciliation.balances import IS_SHOWN, Balance, latest_balance
from absa_bridge.reconciliation.tables import awaited_unpaids, matches, returns

DAY = dt.timedelta(days=1)


class CashDay(NamedTuple):
    profile: str
    account: str
    """Its name in the settings or, if it has none, its number."""
    date: dt.date
    out_cents: int
    in_cents: int
    held_cents: int
    """Of both kinds. They are in no other figure."""
    balance_cents: int | None
    """At the end of the day, with what other profiles move on the same account."""
    shortfall_cents: int
    statement_date: dt.date | None


class _Movement(NamedTuple):
    profile: str
    account: str
    """Its number, without leading zeros."""
    day: dt.date
    leaves: bool
    cents: int
    held: bool = False
    on_statement: bool = False


def forecast(bridge: Bridge, conn: Connection, now: dt.datetime, last: dt.date) -> list[CashDay]:
    profiles, today = bridge.settings.profiles, now.date()
    statement = cache(partial(latest_balance, conn))
    stated = [
        balance.date
        for profile in profiles.values()
        for account in profile.accounts.values()
        if (balance := statement(account.account_number.lstrip("0"), profile.mode))
    ]
    since = min([today, *stated])
    by_account: dict[tuple[str, str], list[_Movement]] = defaultdict(list)
    for one in (*_sent(conn, since), *_returned(conn, since), *_unsent(bridge, conn, now)):
        if one.profile in profiles and one.day <= last:
            by_account[one.account, profiles[one.profile].mode].append(one)
    days = [
        day._replace(account=profiles[day.profile].account_named(day.account) or day.account)
        for key, movements in by_account.items()
        for day in _days(movements, statement(*key))
        if day.date >= today
    ]
    return sorted(days, key=lambda day: (day.profile, day.account, day.date))


def _days(movements: list[_Movement], statement: Balance | None) -> Iterator[CashDay]:
    """Of one own account."""
    sums: dict[tuple[dt.date, str], Counter[str]] = defaultdict(Counter)
    change: Counter[dt.date] = Counter()
    for one in movements:
        sums[one.day, one.profile]["held" if one.held else "out" if one.leaves else "in"] += one.cents
        # What an earlier day's statement should have shown is reconciliation's business.
        if statement and one.day >= statement.date and not (one.held or one.on_statement):
            change[one.day] += -one.cents if one.leaves else one.cents
    balance = statement.closing_cents if statement else None
    for (day, profile), cents in sorted(sums.items()):
        if balance is not None:
            balance += change.pop(day, 0)
        figures = cents["out"], cents["in"], cents["held"], balance, max(-(balance or 0), 0)
        yield CashDay(profile, movements[0].account, day, *figures, statement.date if statement else None)


def _sent(conn: Connection, since: dt.date) -> Iterator[_Movement]:
    shown = func.coalesce(matches.c.standing != "awaited", IS_SHOWN)
    sent = (
        select(transmissions.c.profile, contras.c.own_account, contras.c.action_date, sets.c.kind)
        .add_columns(contras.c.amount_cents, shown)
        .select_from(contras.join(sets).join(transmissions).outerjoin(matches))
        .where(contras.c.action_date.between(since, dt.date.max))
        .where(sets.c.state.in_([SetState.SUBMITTED, SetState.ACCEPTED]))
    )
    for profile, account, day, kind, cents, on_statement in conn.execute(sent):
        yield _Movement(profile, account, day, kind == "eft", cents, on_statement=bool(on_statement))


def _returned(conn: Connection, since: dt.date) -> Iterator[_Movement]:
    """Unpaids that no statement shows yet."""
    keys = returns.c.profile, contras.c.own_account, returns.c.date, contras.c.action_date, returns.c.kind
    awaited = (
        select(*keys, total(returns.c.amount_cents))
        .join_from(returns, awaited_unpaids, awaited_unpaids.c.pk == returns.c.pk)
        .join(contras, contras.c.pk == returns.c.contra_pk)
        .where(returns.c.date.between(since, dt.date.max))
        .group_by(*keys)
    )
    for profile, account, day, action_date, kind, cents in conn.execute(awaited):
        yield _Movement(profile, account, max(day, action_date), kind != "eft", cents)


def _unsent(bridge: Bridge, conn: Connection, now: dt.datetime) -> Iterator[_Movement]:
    first_chance = cache(partial(departure, bridge, since=now))
    for status in ("pending", "held"):
        waiting = select(requests).where(has_any(status), requests.c.withdrawn.is_(None))
        for request in all_rows(conn, Request, waiting):
            account = _own_account(bridge, request)
            for asked, cents in _amounts(conn, request, status):
                if account and (leaving := first_chance(request.profile, request.kind, asked)):
                    leaves, held = request.kind == "eft", status == "held"
                    yield _Movement(request.profile, account, leaving.action_date, leaves, cents, held)


def _own_account(bridge: Bridge, request: Request) -> str | None:
    profile = bridge.settings.profiles.get(request.profile)
    named = profile.accounts.get(request.account or "") if profile else None
    number = named.account_number if named else request.own_account
    return number and number.lstrip("0")


def _amounts(conn: Connection, request: Request, status: str) -> list[tuple[dt.date | None, int]]:
    """By the date asked for."""
    if status == "pending" and not request.own_dates:
        return [(request.date, request.pending_cents)]
    sums = select(payments.c.not_before, total(payments.c.amount_cents))
    sums = sums.where(payments.c.pk.between(*request_span(request.pk, request.size)))
    found = conn.execute(sums.where(payments.c.status == status).group_by(payments.c.not_before))
    return [(day or request.date, cents) for day, cents in found]


def shortfall_items(bridge: Bridge, conn: Connection, now: dt.datetime) -> Iterator[Item]:
    """From the business day before."""
    for day in forecast(bridge, conn, now, bridge.calendar.business_day_from(now.date() + DAY)):
        if day.shortfall_cents and day.out_cents:
            text = (
                f"Account {day.account} will be {rand(day.shortfall_cents)} short on {day.date}, when "
                f"{rand(day.out_cents)} goes out. That is by its statement of {day.statement_date}, so "
                "deposits since then are not counted. Fund the account, or hold payments."
            )
            yield Item(
                item_id("shortfall", day.profile, day.account, day.date),
                "shortfall",
                text,
                day.profile,
                day.shortfall_cents,
                subject={"account": day.account, "date": day.date.isoformat()},
            )
