"""Whether each of an account's statements follows the one before."""

import datetime as dt
from collections.abc import Sequence
from itertools import groupby, pairwise

from sqlalchemy import func, select, update

from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.reconciliation.evidence_rows import FILED_STATEMENTS, FiledStatement
from absa_bridge.reconciliation.exceptions import evidence, exception, replace_item
from absa_bridge.reconciliation.tables import statements
from absa_bridge.text import mask

LAST_STATEMENT = 99_999


def check_continuity(tx: Transaction, mode: str, account: str, day: dt.date) -> None:
    """For the statements of this day and the next, since one may have arrived between two others."""
    date = statements.c.date
    of_account = (statements.c.account == account) & (statements.c.mode == mode)
    before = tx.execute(select(func.max(date)).where(of_account, date < day)).scalar() or day
    after = tx.execute(select(func.min(date)).where(of_account, date > day)).scalar() or day
    around = FILED_STATEMENTS.where(of_account, date.between(before, after))
    rows = all_rows(tx.conn, FiledStatement, around)

    counted = in_order([row for row in rows if row.counted])
    found = {row.pk: _gap(previous, row) for previous, row in pairwise(counted)}
    chosen = {(row.number, row.date): row for row in counted}
    found |= {row.pk: _other_version(row, chosen[row.number, row.date]) for row in rows if not row.counted}
    current = {item.id for item in found.values() if item}
    for row in rows:
        if row.date >= day:
            id = replace_item(tx, None if row.item in current else row.item, found.get(row.pk))
            tx.execute(update(statements).filter_by(pk=row.pk), {"item": id})


def in_order(of_account: Sequence[FiledStatement]) -> list[FiledStatement]:
    """By date, and within a day by number, which may roll over."""
    ordered: list[FiledStatement] = []
    for _, group in groupby(sorted(of_account, key=lambda row: (row.date, row.number)), lambda row: row.date):
        of_day = list(group)
        highest = of_day[-1].number
        ordered += sorted(of_day, key=lambda row: highest - row.number > LAST_STATEMENT // 2)
    return ordered


def _gap(previous: FiledStatement, row: FiledStatement) -> Item | None:
    # Whether the bank starts again at 0 or at 1 is not known.
    numbers = (0, 1) if previous.number == LAST_STATEMENT else (previous.number + 1,)
    troubles = []
    if row.number not in numbers:
        troubles.append(f"comes after statement {previous.number} of {previous.date}")
    if row.opening_cents != previous.closing_cents:
        troubles.append(
            f"opens at {rand(row.opening_cents)}, while statement {previous.number} closed at "
            f"{rand(previous.closing_cents)}"
        )
    if not troubles:
        return None
    return exception(
        "statement_gap",
        [row.mode, row.account, row.number, row.date],
        f"{_title(row)} {' and '.join(troubles)}. Fetch what is missing and apply it.",
        profile=row.profile,
        cents=row.opening_cents - previous.closing_cents,
        date=row.date,
        sources=[evidence(row), evidence(previous)],
    )


def _other_version(row: FiledStatement, counted: FiledStatement) -> Item:
    return exception(
        "statement_gap",
        [row.mode, row.account, row.number, row.date, row.digest],
        f"{_title(row)} came in two versions. The one in {counted.file} closes at "
        f"{rand(counted.closing_cents)} and is used. The one in {row.file} closes at "
        f"{rand(row.closing_cents)}. Ask the bank which holds.",
        profile=row.profile,
        cents=counted.closing_cents - row.closing_cents,
        date=row.date,
        sources=[evidence(counted), evidence(row)],
    )


def _title(row: FiledStatement) -> str:
    return f"Statement {row.number} of account {mask(row.account)}, dated {row.date},"
