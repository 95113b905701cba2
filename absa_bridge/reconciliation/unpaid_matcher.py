"""Pairs the statements' UNPAID lines one to one with the OUTPUT's unpaids."""

import datetime as dt
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import BigInteger, Select, cast, delete, exists, literal, select, union_all

from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.reconciliation.bulk_rows import BATCH, insert_all
from absa_bridge.reconciliation.evidence_rows import FILED_LINES, LINE_PLACE, FiledLine
from absa_bridge.reconciliation.exceptions import (
    ExceptionGroupSpec,
    evidence,
    exception,
    sync_exceptions,
)
from absa_bridge.reconciliation.tables import LineSort, Statement, lines, pairs, returns, statements
from absa_bridge.text import mask

_ON_STATEMENT = lines.join(statements, statements.c.pk == lines.c.statement_pk)
_UNPAID, _LINE = 0, 1


def pair_unpaids(tx: Transaction, likenesses: Select[*tuple[Any, ...]], since: dt.date) -> bool:
    """Pairs anew the lines with these likenesses, from the first day that new evidence can change.

    False if there are no such lines.
    """
    touched = select(lines.c.pk).select_from(_ON_STATEMENT)
    touched = touched.where(lines.c.likeness.in_(likenesses), statements.c.date >= since)
    later = select(statements.c.pk).where(statements.c.date >= since)
    if not tx.execute(later.limit(1)).first():
        return False
    keys = tx.execute(touched.with_only_columns(statements.c.pk).distinct()).scalars().all()
    if not keys:
        return False
    tx.execute(delete(pairs).where(pairs.c.line_pk.in_(touched)))
    shown = touched.where(statements.c.counted).with_only_columns(
        lines.c.likeness, statements.c.date, literal(_LINE), statements.c.number, LINE_PLACE, lines.c.pk
    )
    unshown = select(
        returns.c.likeness.label("likeness"),
        returns.c.transmission_date.label("day"),
        literal(_UNPAID).label("side"),
        returns.c.sequence.label("major"),
        returns.c.digest.label("minor"),
        returns.c.pk,
    ).where(returns.c.likeness.in_(likenesses), ~exists().where(pairs.c.return_pk == returns.c.pk))
    both = union_all(unshown, shown).subquery()
    in_time = select(both.c.likeness, both.c.side, both.c.pk).order_by(*list(both.c)[:-1])
    found = tx.execute(in_time.execution_options(yield_per=BATCH))
    insert_all(tx.conn, pairs, ("line_pk", "return_pk"), _paired(found))
    for statement in all_rows(
        tx.conn, Statement, select(statements).where(among(tx.conn, statements.c.pk, keys))
    ):
        _sync_statement(tx, statement)
    return True


def _paired(in_time: Iterable[Sequence[int]]) -> Iterator[tuple[int, int]]:
    """A line takes the latest unpaid that was sent by then: last month's may look just the same."""
    current = None
    waiting = array("q")
    for likeness, side, key in in_time:
        if likeness != current:
            current = likeness
            del waiting[:]
        if side == _UNPAID:
            waiting.append(key)
        elif waiting:
            yield key, waiting.pop()


def _sync_statement(tx: Transaction, statement: Statement) -> None:
    group = ExceptionGroupSpec(
        "unmatched_return",
        [statement.mode, statement.account, statement.number, statement.date],
        FiledLine,
        FILED_LINES,
        lines.c.cents,
        cast(LINE_PLACE, BigInteger) * LINE_PLACE % (2**31 - 1),
        (lines.c.sort == LineSort.UNPAID) & ~exists().where(pairs.c.line_pk == lines.c.pk),
        _exception,
        f"UNPAID lines on statement {statement.number} of account {mask(statement.account)} are in no OUTPUT",
    )
    scope = lines.c.pk.between(statement.first_key, statement.last_key) & (lines.c.sort == LineSort.UNPAID)
    sync_exceptions(tx, lines, scope, [group] if statement.counted else [])


def _exception(row: FiledLine) -> Item:
    words = " ".join(row.reference.split())
    return exception(
        "unmatched_return",
        [row.mode, row.account, row.number, row.date, row.place, row.cents],
        f"Statement {row.number} of account {mask(row.account)} has the line {words!r} "
        f"for {rand(row.cents)}, and no OUTPUT tells of it. That file may still come.",
        profile=row.profile,
        cents=row.cents,
        date=row.date,
        sources=[evidence(row)],
    )
