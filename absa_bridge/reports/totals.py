"""The bridge from what we sent to what moved.

A set belongs to the period of its action date, a return to that of its OUTPUT, and a line to that of its
statement. Each of the three is summed by itself, so a difference that nothing explains would show.
"""

from collections import Counter, defaultdict
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, case, false, func, select

from absa_bridge.ledger.attention import IS_OPEN
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.statuses import SETS_IN_FLIGHT
from absa_bridge.ledger.tables import contras, items, payments, profiles, sets, transmissions
from absa_bridge.reconciliation.contra_rules import SETTLING
from absa_bridge.reconciliation.double_acceptance import OTHER_ATTEMPTS
from absa_bridge.reconciliation.tables import (
    IS_RETURNED,
    LineSort,
    ReturnOutcome,
    awaited_unpaids,
    lines,
    matches,
    pairs,
    returns,
    statements,
)
from absa_bridge.reports.period import Period
from absa_bridge.reports.section import Section

ACCOUNT = {"own_account": "Own account", "own_account_name": "Name", "mode": "Mode"}
STEPS = {
    "submitted_cents": "Submitted, counting each attempt",
    "rejected_upfront_cents": "Less rejected upfront or rolled back",
    "in_flight_cents": "Less awaiting the REPLY",
    "accepted_cents": "Accepted",
    "returned_cents": "Less returned",
    "returned_earlier_cents": "Less returned from other periods' sets",
    "expected_cents": "Expected on the statements",
    "statement_cents": "On the period's statements",
    "difference_cents": "Difference",
    "sets_awaited_cents": "Sets that no statement shows yet",
    "returns_awaited_cents": "Returns that no statement shows yet",
    "timing_cents": "Matched in another period",
    "exceptions_cents": "Exceptions, open or resolved",
    "unexplained_cents": "Unexplained",
}
TOTALS = ("submitted_cents", "accepted_cents", "expected_cents", "statement_cents", "difference_cents")
CAUSES = ("sets_awaited_cents", "returns_awaited_cents", "timing_cents", "exceptions_cents")
_EXTRAS = {
    "accepted_payments": "Payments accepted",
    "returned_payments": "Payments returned",
    "provisional_cents": "Matched provisionally",
    "later_exceptions_cents": "In open exceptions dated after the period",
    "twice_cents": "Accepted in another set as well",
}

Sums = defaultdict[tuple[str, str, str], Counter[str]]
"""By mode, own account and kind. Paid EFTs and collected debit orders both count above 0."""

OF_STATEMENT = lines.c.pk.between(statements.c.first_key, statements.c.last_key)
IS_OURS = lines.c.finding.is_not(None) | (lines.c.sort == LineSort.UNPAID)
# An EFT's contra is a debit and its return a credit. A debit order's are the other way round.
# A line of a known set, such as a reversal, goes with that set whichever its direction.
IS_EFT = (func.coalesce(matches.c.cents, lines.c.cents) < 0) != (lines.c.sort == LineSort.UNPAID)
SENT = contras.join(sets).join(transmissions)
LINES = (
    statements.join(lines, OF_STATEMENT)
    .outerjoin(matches, matches.c.contra_pk == lines.c.contra_pk)
    .outerjoin(contras, contras.c.pk == lines.c.contra_pk)
    .outerjoin(pairs, pairs.c.line_pk == lines.c.pk)
    .outerjoin(returns, returns.c.pk == pairs.c.return_pk)
)
LINE_PROFILE = func.coalesce(matches.c.profile, returns.c.profile, statements.c.profile)


def bridge(period: Period) -> Section:
    sums: Sums = defaultdict(Counter)
    _add_sets(period, sums)
    _add_returns(period, sums)
    _add_lines(period, sums)
    _add_twice(period, sums)
    rows = []
    for mode, account, kind in sorted(sums, key=lambda key: (*key[:2], key[2] != "eft")):
        one = sums[mode, account, kind]
        one["expected_cents"] = one["accepted_cents"] - one["returned_cents"] - one["returned_earlier_cents"]
        one["difference_cents"] = one["statement_cents"] - one["expected_cents"]
        one["unexplained_cents"] = one["difference_cents"] - sum(one[cause] for cause in CAUSES)
        figures = {name: one[name] for name in STEPS | _EXTRAS}
        rows.append({**period.own_account(account), "mode": mode, "kind": kind, **figures})
    return Section("bridge", "Bridge", ACCOUNT | {"kind": "Kind"} | STEPS | _EXTRAS, rows)


def summed(rows: Select[*tuple[Any, ...]], *amounts: str) -> Select[*tuple[Any, ...]]:
    """Adds up these columns for each combination of the others."""
    inner = rows.subquery()
    keys = [column for column in inner.c if column.name not in amounts]
    sums = [total(inner.c[name]).label(name) for name in amounts]
    return select(*keys, *sums, func.count().label("rows")).group_by(*keys)


def _within(period: Period, table: Table, name: str = "date") -> ColumnElement[bool]:
    """Null where an outer join found nothing."""
    return period.has(table.c[name])


def _add_sets(period: Period, sums: Sums) -> None:
    rows = (
        select(profiles.c.mode, contras.c.own_account, sets.c.kind, sets.c.state, matches.c.standing)
        .add_columns(matches.c.item.is_not(None).label("missing"), _within(period, statements).label("shown"))
        .add_columns(contras.c.amount_cents, contras.c.payments)
        .select_from(SENT.join(profiles).outerjoin(matches))
        .outerjoin(lines, lines.c.pk == matches.c.line_pk)
        .outerjoin(statements, statements.c.pk == lines.c.statement_pk)
        .where(period.has(contras.c.action_date), period.of_profile(transmissions.c.profile))
    )
    for row in period.conn.execute(summed(rows, "amount_cents", "payments")):
        one, cents = sums[row.mode, row.own_account, row.kind], row.amount_cents
        one["submitted_cents"] += cents
        if row.state != "accepted":
            one["in_flight_cents" if row.state in SETS_IN_FLIGHT else "rejected_upfront_cents"] += cents
            continue
        one["accepted_cents"] += cents
        one["accepted_payments"] += row.payments
        if row.standing == "provisional":
            one["provisional_cents"] += cents
        # It has no standing until all of its REPLY is applied.
        if row.standing in (None, "awaited") and not row.missing:
            one["sets_awaited_cents"] -= cents
        elif row.standing not in SETTLING:
            one["exceptions_cents"] -= cents
        elif not row.shown:
            one["timing_cents"] -= cents


def _add_returns(period: Period, sums: Sums) -> None:
    rows = (
        select(returns.c.mode, returns.c.own_account, returns.c.kind, returns.c.amount_cents)
        .add_columns(_within(period, contras, "action_date").label("sent"))
        .add_columns(_within(period, statements).label("shown"))
        .add_columns(awaited_unpaids.c.item.is_not(None).label("missing"))
        .join_from(returns, contras, contras.c.pk == returns.c.contra_pk)
        .outerjoin(awaited_unpaids, awaited_unpaids.c.pk == returns.c.pk)
        .outerjoin(pairs, pairs.c.return_pk == returns.c.pk)
        .outerjoin(lines, lines.c.pk == pairs.c.line_pk)
        .outerjoin(statements, statements.c.pk == lines.c.statement_pk)
        .where(period.has(returns.c.date), period.of_profile(returns.c.profile), IS_RETURNED)
    )
    for row in period.conn.execute(summed(rows, "amount_cents")):
        one = sums[row.mode, row.own_account, row.kind]
        one["returned_cents" if row.sent else "returned_earlier_cents"] += row.amount_cents
        one["returned_payments"] += row.rows
        if row.shown is None:
            one["exceptions_cents" if row.missing else "returns_awaited_cents"] += row.amount_cents
        elif not row.shown:
            one["timing_cents"] += row.amount_cents


def _add_lines(period: Period, sums: Sums) -> None:
    matched_within = case(
        (lines.c.finding.in_(SETTLING), _within(period, contras, "action_date")),
        (IS_RETURNED, _within(period, returns)),
        # A booking and its reversal leave a difference only where a period's end parts them.
        (lines.c.finding == "reversed", false()),
    )
    rows = (
        select(statements.c.mode, statements.c.account, lines.c.cents)
        .add_columns(IS_EFT.label("eft"), matched_within.label("matched_within"))
        .add_columns((items.c.date > period.last).label("later"))
        .select_from(LINES)
        .outerjoin(
            items, (items.c.id == returns.c.item) & (returns.c.outcome != ReturnOutcome.MATCHED) & IS_OPEN
        )
        .where(period.has(statements.c.date), statements.c.counted, IS_OURS, period.of_profile(LINE_PROFILE))
    )
    for row in period.conn.execute(summed(rows, "cents")):
        one = sums[row.mode, row.account, "eft" if row.eft else "debit_order"]
        cents = -row.cents if row.eft else row.cents
        one["statement_cents"] += cents
        if not row.matched_within:
            one["exceptions_cents" if row.matched_within is None else "timing_cents"] += cents
        if row.later:
            one["later_exceptions_cents"] += abs(cents)


def _add_twice(period: Period, sums: Sums) -> None:
    rows = OTHER_ATTEMPTS.with_only_columns(
        matches.c.mode, contras.c.own_account, sets.c.kind, payments.c.amount_cents
    ).where(period.has(contras.c.action_date), period.of_profile(transmissions.c.profile))
    for row in period.conn.execute(summed(rows, "amount_cents")):
        sums[row.mode, row.own_account, row.kind]["twice_cents"] = row.amount_cents


def earlier_returns_awaited(period: Period) -> int:
    """They are carried forward until a line shows them or an exception tells of them."""
    awaited = returns.c.pk.in_(select(awaited_unpaids.c.pk).where(awaited_unpaids.c.item.is_(None)))
    query = select(total(returns.c.amount_cents)).where(returns.c.date < period.first, awaited)
    return period.conn.execute(query.where(period.of_profile(returns.c.profile))).scalar_one()


def daily(period: Period) -> Section:
    days: defaultdict[object, Counter[str]] = defaultdict(Counter)
    accepted = select(contras.c.action_date, sets.c.kind, contras.c.amount_cents).select_from(SENT)
    accepted = accepted.where(period.has(contras.c.action_date), sets.c.state == "accepted")
    for row in period.conn.execute(
        summed(accepted.where(period.of_profile(transmissions.c.profile)), "amount_cents")
    ):
        days[row.action_date][f"{row.kind}_cents"] = row.amount_cents
    returned = select(returns.c.date, returns.c.amount_cents).where(period.has(returns.c.date), IS_RETURNED)
    for row in period.conn.execute(
        summed(returned.where(period.of_profile(returns.c.profile)), "amount_cents")
    ):
        days[row.date]["returned_cents"] = row.amount_cents
    amounts = {
        "eft_cents": "EFTs accepted",
        "debit_order_cents": "Debit orders accepted",
        "returned_cents": "Returned",
    }
    rows = [{"date": str(day)} | {name: days[day][name] for name in amounts} for day in sorted(days, key=str)]
    return Section("daily", "Daily value", {"date": "Date"} | amounts, rows)
