"""Unpaids, the cash forecast and the journal."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.operations.profiles import pick_profile, visible_profiles
from absa_bridge.payments.fields import unpaid_code
from absa_bridge.reconciliation.balances import Balance, latest_balance
from absa_bridge.reports import journal
from absa_bridge.reports.forecast import CashDay, forecast
from absa_bridge.reports.unpaids import ReasonTotal, Unpaid, UnpaidFilter, by_reason, unpaids
from absa_bridge.reports.whole_file import whole_file
from absa_bridge.text import plural

MOST_DAYS = 366


class JournalWritten(NamedTuple):
    payments: int
    returns: int
    cents: int
    """Of the debits, and so of the credits too."""
    warnings: list[str]


class OwnAccount(NamedTuple):
    profile: str
    name: str
    branch_code: str
    account_number: str
    balance: Balance | None
    """By its latest statement."""


@contextmanager
def list_unpaids(
    bridge: Bridge, actor: Actor, wanted: UnpaidFilter, *, skip: int = 0, limit: int | None = None
) -> Iterator[Iterator[Unpaid]]:
    """Oldest first. They are read as they are taken."""
    wanted = _checked(bridge, actor, wanted)
    with bridge.ledger.read() as conn:
        yield unpaids(conn, wanted, actor.profiles, skip, limit)


def unpaids_by_reason(bridge: Bridge, actor: Actor, wanted: UnpaidFilter) -> list[ReasonTotal]:
    wanted = _checked(bridge, actor, wanted)
    with bridge.ledger.read() as conn:
        return by_reason(conn, wanted, actor.profiles)


def _checked(bridge: Bridge, actor: Actor, wanted: UnpaidFilter) -> UnpaidFilter:
    actor.require(Right.READ)
    _check_period(wanted.first_day or dt.date.min, wanted.last_day or dt.date.max)
    return replace(
        wanted,
        code=None if wanted.code is None else unpaid_code(wanted.code),
        profile=wanted.profile and pick_profile(bridge, actor, wanted.profile),
    )


def cash_forecast(bridge: Bridge, actor: Actor, days: int = 7, profile: str | None = None) -> list[CashDay]:
    """For today and so many days after it."""
    actor.require(Right.READ)
    if not 0 <= days <= MOST_DAYS:
        raise InvalidInput(f"A forecast looks 0 to {MOST_DAYS} days ahead.", code="forecast_days")
    profiles, now = visible_profiles(bridge, actor, profile), bridge.clock()
    with bridge.ledger.read() as conn:
        found = forecast(bridge, conn, now, now.date() + dt.timedelta(days))
    return [day for day in found if day.profile in profiles]


def own_accounts(bridge: Bridge, actor: Actor, profile: str | None = None) -> list[OwnAccount]:
    actor.require(Right.READ)
    profiles = {name: bridge.settings.profiles[name] for name in visible_profiles(bridge, actor, profile)}
    with bridge.ledger.read() as conn:
        return [
            OwnAccount(
                owner,
                name,
                one.branch_code,
                one.account_number,
                latest_balance(conn, one.account_number, given.mode),
            )
            for owner, given in profiles.items()
            for name, one in given.accounts.items()
        ]


def write_journal(
    bridge: Bridge, actor: Actor, first: dt.date, last: dt.date, path: Path, profile: str | None = None
) -> JournalWritten:
    """The path's ending chooses the format. Test profiles are never in one journal with live ones."""
    actor.require(Right.READ)
    if path.suffix.lower() not in journal.SUFFIXES:
        raise InvalidInput("A journal's name must end in .csv or .xlsx.", code="report_format")
    _check_period(first, last)
    profiles = visible_profiles(bridge, actor, profile)
    live = [name for name in profiles if bridge.settings.profiles[name].mode == "live"]
    write = journal.write_csv if path.suffix.lower() == ".csv" else journal.write_workbook
    with bridge.ledger.read() as conn, whole_file(path, "journal") as draft:
        entries = journal.Journal(conn, bridge.settings, live or profiles, first, last)
        write(entries, draft)
        unanswered = entries.unanswered()
    warnings = []
    if last >= bridge.clock().date():
        warnings.append("The period has not ended, so more entries may come.")
    if unanswered:
        warnings.append(f"It lacks {plural(unanswered, 'payment')} that the bank has not answered yet.")
    if not live:
        warnings.append("These are test payments. No money moved.")
    return JournalWritten(entries.payments, entries.returns, entries.cents, warnings)


def _check_period(first: dt.date, last: dt.date) -> None:
    if last < first:
        raise InvalidInput("The last day is before the first.", code="period_reversed")
