"""The own accounts' statements: their balances, and whether they reach the period's end."""

import datetime as dt
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from sqlalchemy import ColumnElement, case, select

from absa_bridge.ledger.rows import all_rows
from absa_bridge.reconciliation.evidence_rows import FILED_STATEMENTS, FiledStatement
from absa_bridge.reconciliation.statement_gaps import in_order
from absa_bridge.reconciliation.tables import LineSort, lines, matches, statements
from absa_bridge.reports.period import Period, Row, source_headings
from absa_bridge.reports.section import Section
from absa_bridge.reports.totals import ACCOUNT, IS_EFT, IS_OURS, OF_STATEMENT, summed
from absa_bridge.text import mask

STEPS = {
    "opening_cents": "Opening balance",
    "paid_cents": "Paid by our sets",
    "collected_cents": "Collected by our sets",
    "unpaids_cents": "Returns, net",
    "other_cents": "Other activity",
    "gaps_cents": "Gaps between statements",
    "closing_cents": "Closing balance",
}


def shows_account(period: Period) -> ColumnElement[bool]:
    """Statements that came for the profile, or are of one of its accounts."""
    came_for = period.of_profile(statements.c.profile)
    if period.profile is None:
        return came_for
    ours = _in_settings(period)
    modes, numbers = {mode for mode, _ in ours}, {number for _, number in ours}
    return came_for | (statements.c.account.in_(numbers) & statements.c.mode.in_(modes))


def balances(period: Period) -> tuple[Section, Section]:
    """Of whole accounts, even where another profile shares one, and of each statement."""
    wanted = period.has(statements.c.date) & statements.c.counted & shows_account(period)
    step = case(
        (lines.c.sort == LineSort.UNPAID, "unpaids_cents"),
        (~IS_OURS, "other_cents"),
        (IS_EFT, "paid_cents"),
        else_="collected_cents",
    )
    moved = select(statements.c.mode, statements.c.account, step.label("step"), lines.c.cents)
    moved = moved.join_from(statements, lines, OF_STATEMENT)
    by_step = summed(
        moved.outerjoin(matches, matches.c.contra_pk == lines.c.contra_pk).where(wanted), "cents"
    )
    sums = {(row.mode, row.account, row.step): row.cents for row in period.conn.execute(by_step)}

    held = FILED_STATEMENTS.where(wanted).order_by(statements.c.mode, statements.c.account)
    found = all_rows(period.conn, FiledStatement, held)
    accounts: list[Row] = []
    each: list[Row] = []
    for (mode, account), group in groupby(found, lambda row: (row.mode, row.account)):
        chain = in_order(list(group))
        first, last = chain[0], chain[-1]
        own = period.own_account(account) | {"mode": mode}
        accounts.append(
            own
            | {"first_date": str(first.date), "last_date": str(last.date), "statements": len(chain)}
            | {step: sums.get((mode, account, step), 0) for step in STEPS}
            | {"opening_cents": first.opening_cents, "closing_cents": last.closing_cents}
            | {"gaps_cents": sum(one.opening_cents - before.closing_cents for before, one in pairwise(chain))}
        )
        each += [one._asdict() | own | {"date": str(one.date)} for one in chain]

    span = {"first_date": "First statement", "last_date": "Last statement", "statements": "Statements"}
    columns = {"date": "Date", "own_account": "Own account", "mode": "Mode", "number": "Number"}
    columns |= {name: STEPS[name] for name in ("opening_cents", "closing_cents")}
    columns |= source_headings("Statement")
    return (
        Section("balances", "Balances", ACCOUNT | span | STEPS, accounts),
        Section("statements", "Statements", columns, each),
    )


def lacking_statements(period: Period, today: dt.date, bridged: Iterable[Row]) -> Iterator[str]:
    """A statement that we do not hold could show anything, such as a set that the bank ran twice."""
    due = _last_business_day(period, today)
    if due is None:
        return
    used = {(row["mode"], row["own_account"].lstrip("0")) for row in bridged}
    for mode, account in sorted(used | _in_settings(period)):
        held = select(statements.c.date).filter_by(account=account, mode=mode, counted=True)
        up_to_end = held.where(statements.c.date <= period.last).order_by(statements.c.date.desc())
        latest = period.conn.scalar(up_to_end.limit(1))
        if latest is None:
            if (mode, account) in used:
                yield f"There is no statement of account {mask(account)} up to {due}."
        elif latest < due and not _next_one_follows(period, mode, account):
            yield f"The statements of account {mask(account)} reach {latest}, and not yet {due}."


def _next_one_follows(period: Period, mode: str, account: str) -> bool:
    """Then the bank issued none in between. Resolving a gap does not show what was in it."""
    gap = statements.c.item.is_not(None)
    later = select(gap).select_from(statements).filter_by(account=account, mode=mode, counted=True)
    later = later.where(statements.c.date > period.last).order_by(statements.c.date, gap.desc())
    return period.conn.scalar(later.limit(1)) is False


def _last_business_day(period: Period, today: dt.date) -> dt.date | None:
    """Of those that have ended."""
    last = min(period.last, today - dt.timedelta(1))
    days = (last - dt.timedelta(back) for back in range((last - period.first).days + 1))
    return next(filter(period.calendar.is_business_day, days), None)


def _in_settings(period: Period) -> set[tuple[str, str]]:
    return {
        (profile.mode, account.account_number.lstrip("0"))
        for profile in period.profiles.values()
        for account in profile.accounts.values()
    }
