"""Exceptions are attention items. Their ids follow from what the files say, never from their order."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_args

from sqlalchemy import ColumnElement, Select, Table, func, or_, select, update

from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import MAX_SINGLE_ITEMS, Item
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import items
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.reconciliation.evidence_rows import Filed, FiledLine, FiledReturn

ExceptionKind = Literal[
    "missing_on_statement",
    "amount_differs",
    "duplicate_on_statement",
    "ambiguous_match",
    "unexpected_contra",
    "unmatched_return",
    "statement_gap",
    "disbursement_reversed",
]
KINDS: tuple[ExceptionKind, ...] = get_args(ExceptionKind)

Grouped = TypeVar("Grouped", FiledReturn, FiledLine)


def evidence(row: Filed) -> dict[str, Any]:
    return {"file": row.file, "sha256": row.sha256, "line": row.line}


def exception(
    kind: ExceptionKind,
    cause: Sequence[object],
    text: str,
    *,
    profile: str,
    cents: int,
    date: dt.date,
    sources: Iterable[Mapping[str, Any]],
    count: int = 1,
) -> Item:
    id = attention.item_id(kind, *cause)
    return Item(id, kind, text, profile, abs(cents), date, list(sources), count=count)


def replace_item(tx: Transaction, old: str | None, new: Item | None) -> str | None:
    """Returns the id for the row to keep."""
    if old and (new is None or new.id != old):
        attention.close_item(tx, old)
    if new is None:
        return None
    attention.open_item(tx, new)
    return new.id


@dataclass(frozen=True)
class ExceptionGroupSpec(Generic[Grouped]):
    """Rows of one origin with one kind of trouble. There may be a million."""

    kind: ExceptionKind
    origin: Sequence[object]
    row: type[Grouped]
    rows: Select[*tuple[Any, ...]]
    cents: ColumnElement[int]
    mark: ColumnElement[int]
    """Below 2**31. Its sum tells one group of rows from another."""
    condition: ColumnElement[bool]
    """On the table alone."""
    one: Callable[[Grouped], Item]
    many: str
    """Follows their number in the text."""


def sync_exceptions(
    tx: Transaction, table: Table, scope: ColumnElement[bool], groups: Sequence[ExceptionGroupSpec[Grouped]]
) -> None:
    """Makes the groups' exceptions the open ones of the rows in `scope`."""
    before = (
        tx.execute(select(table.c.item).where(scope, table.c.item.is_not(None)).distinct()).scalars().all()
    )
    resolved = select(items.c.id).where(among(tx.conn, items.c.id, before), items.c.resolved_by.is_not(None))
    current: set[str] = set()
    for group in groups:
        # Rows that an operator has dealt with stay under that item, whatever becomes of the others.
        done = tx.execute(resolved.where(items.c.kind == group.kind)).scalars().all()
        undone = or_(table.c.item.is_(None), ~among(tx.conn, table.c.item, done))
        current |= _open_group(tx, table, group, scope & group.condition & undone)
    for id in sorted(set(before) - current):
        attention.close_item(tx, id)


def _open_group(
    tx: Transaction, table: Table, group: ExceptionGroupSpec[Grouped], wanted: ColumnElement[bool]
) -> set[str]:
    first = all_rows(tx.conn, group.row, group.rows.where(wanted).limit(MAX_SINGLE_ITEMS + 1))
    found: list[tuple[Item, ColumnElement[bool]]]
    if len(first) > MAX_SINGLE_ITEMS:
        marked = table.c.item.is_distinct_from
        item = _summary_item(tx, group, wanted, first)
        found = [(item, wanted & marked(item.id))]
    else:
        found = [(group.one(row), table.c.pk == row.pk) for row in first]
    for item, rows in found:
        attention.open_item(tx, item)
        tx.execute(update(table).where(rows).values(item=item.id))
    return {item.id for item, _ in found}


def _summary_item(
    tx: Transaction, group: ExceptionGroupSpec[Grouped], wanted: ColumnElement[bool], first: Sequence[Grouped]
) -> Item:
    rows = (
        group.rows.add_columns(group.cents.label("worth"), group.mark.label("mark")).where(wanted).subquery()
    )
    sums = select(func.count(), total(func.abs(rows.c.worth)), total(rows.c.mark), func.min(rows.c.date))
    count, cents, mark, date = tx.execute(sums).one()
    return exception(
        group.kind,
        [*group.origin, count, cents, mark],
        f"{count:,} {group.many}, worth {rand(cents)}. The report's CSV lists them.",
        profile=first[0].profile,
        cents=cents,
        date=date,
        sources=map(evidence, first[:3]),
        count=count,
    )
