"""What is on an own account, as far as the statements tell."""

import datetime as dt
from typing import NamedTuple

from sqlalchemy import Connection, case, exists, select

from absa_bridge.ledger.columns import total
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.tables import contras, items, profiles, sets, transmissions
from absa_bridge.reconciliation.evidence_rows import FILED_STATEMENTS, FiledStatement
from absa_bridge.reconciliation.statement_gaps import in_order
from absa_bridge.reconciliation.tables import IS_AWAITED, IS_ENTRY, lines, matches, statements

IS_SHOWN = exists().where(
    IS_ENTRY,
    lines.c.reference == contras.c.reference,
    lines.c.cents == case((sets.c.kind == "eft", -contras.c.amount_cents), else_=contras.c.amount_cents),
    statements.c.pk == lines.c.statement_pk,
    statements.c.account == contras.c.own_account,
    statements.c.date >= transmissions.c.date,
    statements.c.counted,
)
"""A statement has the contra. This is for those that await their REPLY, and so have no match."""


class Balance(NamedTuple):
    date: dt.date
    closing_cents: int


def latest_balance(conn: Connection, account_number: str, mode: str | None = None) -> Balance | None:
    statement = _latest_statement(conn, account_number.lstrip("0"), mode)
    return Balance(statement.date, statement.closing_cents) if statement else None


def efts_awaiting_statement(conn: Connection, account_number: str) -> int:
    """Cents of submitted and accepted EFTs that the latest balance does not reflect yet.

    A set that an operator has resolved as `missing_on_statement` is no longer awaited.
    """
    account = account_number.lstrip("0")
    statement = _latest_statement(conn, account)
    modes = [statement.mode] if statement else ["live", "test"]

    resolved = exists().where(items.c.id == matches.c.item, items.c.resolved_by.is_not(None))
    accepted = select(total(-matches.c.cents)).where(IS_AWAITED, matches.c.account == account)
    accepted = accepted.where(matches.c.mode.in_(modes), matches.c.cents < 0, ~resolved)

    flying = select(transmissions.c.pk).join(profiles)
    flying = flying.where(transmissions.c.ended_at.is_(None), profiles.c.mode.in_(modes))
    submitted = select(total(contras.c.amount_cents)).select_from(transmissions.join(sets).join(contras))
    submitted = submitted.where(transmissions.c.pk.in_(conn.scalars(flying).all()), sets.c.kind == "eft")
    submitted = submitted.where(contras.c.own_account == account, ~IS_SHOWN)
    # The payments of a planned set are still pending, and are counted there.
    submitted = submitted.where(sets.c.state != "planned")
    return conn.execute(accepted).scalar_one() + conn.execute(submitted).scalar_one()


def _latest_statement(conn: Connection, account: str, only: str | None = None) -> FiledStatement | None:
    """A test statement counts only for an account that has no live one."""
    for mode in [only] if only else ["live", "test"]:
        counted = FILED_STATEMENTS.where(
            statements.c.account == account, statements.c.mode == mode, statements.c.counted
        )
        if last := first_row(conn, FiledStatement, counted.order_by(statements.c.date.desc()).limit(1)):
            return in_order(all_rows(conn, FiledStatement, counted.where(statements.c.date == last.date)))[-1]
    return None
