"""Unpaids that rejected a payment, and that no statement shows. In time they are exceptions."""

import datetime as dt
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, insert, select

from absa_bridge.ledger.attention import IS_OPEN, Item
from absa_bridge.ledger.columns import among, refresh_statistics
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import contras, items
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.reconciliation.evidence_rows import FILED_RETURNS, RETURN_MARK, FiledReturn
from absa_bridge.reconciliation.exceptions import (
    ExceptionGroupSpec,
    ExceptionKind,
    evidence,
    exception,
    sync_exceptions,
)
from absa_bridge.reconciliation.tables import IS_RETURNED, awaited_unpaids, pairs, returns, statements
from absa_bridge.text import mask
from calendars import Calendar

_KIND: ExceptionKind = "missing_on_statement"
_HAS_NO_LINE = IS_RETURNED & ~exists().where(pairs.c.return_pk == returns.c.pk).correlate(returns)
_GROUP = (returns.c.profile, returns.c.mode, returns.c.own_account, returns.c.date)
_AWAITED = FILED_RETURNS.join(awaited_unpaids, awaited_unpaids.c.pk == returns.c.pk)


class _Group(NamedTuple):
    profile: str
    mode: str
    own_account: str
    date: dt.date


def await_lines(tx: Transaction, touched: ColumnElement[bool]) -> None:
    """Notes which of these returns lack a line, so that no later search need read all the returns."""
    known = exists().where(awaited_unpaids.c.pk == returns.c.pk)
    new = select(returns.c.pk).where(touched, _HAS_NO_LINE, ~known)
    adding = insert(awaited_unpaids).from_select(["pk"], new).execution_options(preserve_rowcount=True)
    refresh_statistics(tx.conn, awaited_unpaids, tx.execute(adding).rowcount)


def find_missing_unpaids(tx: Transaction, calendar: Calendar) -> None:
    """Opens the exceptions of those that are overdue, and closes them when their lines have come."""
    opened = tx.execute(select(items.c.id).where(IS_OPEN, items.c.kind == _KIND)).scalars().all()
    unresolved = awaited_unpaids.c.item.is_(None) | among(tx.conn, awaited_unpaids.c.item, opened)
    waiting = returns.c.pk.in_(select(awaited_unpaids.c.pk).where(unresolved))
    groups = all_rows(tx.conn, _Group, select(*_GROUP).where(waiting).distinct().order_by(*_GROUP))
    if not groups:
        return
    sync_exceptions(
        tx, awaited_unpaids, unresolved, [_exception_group(tx, calendar, group) for group in groups]
    )
    tx.execute(delete(awaited_unpaids).where(unresolved, ~_of_return(_HAS_NO_LINE)))


def _of_return(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(returns.c.pk == awaited_unpaids.c.pk, *conditions).correlate(awaited_unpaids)


def _exception_group(tx: Transaction, calendar: Calendar, group: _Group) -> ExceptionGroupSpec[FiledReturn]:
    """A line is due by the business day after its OUTPUT, or after its action date if that is later."""
    of_account = (statements.c.account == group.own_account, statements.c.mode == group.mode)
    day = tx.execute(select(func.max(statements.c.date)).where(*of_account)).scalar() or group.date
    while not calendar.is_business_day(day):
        day -= dt.timedelta(1)
    acted = (
        exists().where(contras.c.pk == returns.c.contra_pk, contras.c.action_date < day).correlate(returns)
    )
    overdue = awaited_unpaids.c.item.is_not(None) | ((returns.c.date < day) & acted)
    in_group = (column == value for column, value in zip(_GROUP, group, strict=True))
    return ExceptionGroupSpec(
        _KIND,
        list(group),
        FiledReturn,
        _AWAITED,
        returns.c.amount_cents,
        RETURN_MARK,
        _of_return(*in_group, _HAS_NO_LINE, overdue),
        _exception,
        f"unpaids of {group.date} are on no statement of account {mask(group.own_account)}",
    )


def _exception(row: FiledReturn) -> Item:
    return exception(
        _KIND,
        [row.profile, row.user_code, row.transmission_date, row.sequence, row.digest],
        f"Payment {row.id} of {rand(row.amount_cents)} came back unpaid on {row.date}, but no statement of "
        f"account {mask(row.own_account)} has an UNPAID line for it. Look for the amount in the report's "
        "other activity, or ask the bank how it was booked.",
        profile=row.profile,
        cents=row.amount_cents,
        date=row.date,
        sources=[evidence(row)],
    )
