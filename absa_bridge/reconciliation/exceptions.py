"""Exceptions are attention items. Their ids follow from what the files say, never from their order."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, Select, Table, func, or_, select, update

from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.tables import files, items
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand

ExceptionKind = Literal[
    "missing_on_statement",
    "amount_differs",
    "duplicate_on_statement",
    "ambiguous_match",
    "unexpected_contra",
    "unmatched_return",
    "statement_gap",
]
KINDS: tuple[ExceptionKind, ...] = get_args(ExceptionKind)

MAX_SINGLE_ITEMS = 50
"""More exceptions of one kind and origin become a single item, so that `status` stays usable."""

SOURCE = (files.c.name.label("file"), files.c.sha256)
"""The columns that `evidence` needs, beside `line`."""


def evidence(row: Record) -> dict[str, Any]:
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
class ExceptionGroupSpec:
    """Rows of one origin with one kind of trouble. There may be a million."""

    kind: ExceptionKind
    origin: Sequence[object]
    rows: Select[*tuple[Any, ...]]
    """With `pk`, `profile`, `date`, `worth` (cents), `mark` (below 2**31) and the evidence."""
    condition: ColumnElement[bool]
    """On the table alone."""
    one: Callable[[Record], Item]
    many: str
    """Follows their number in the text."""


def sync_exceptions(
    tx: Transaction, table: Table, scope: ColumnElement[bool], groups: Sequence[ExceptionGroupSpec]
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
    tx: Transaction, table: Table, group: ExceptionGroupSpec, wanted: ColumnElement[bool]
) -> set[str]:
    first = tx.execute(group.rows.where(wanted).limit(MAX_SINGLE_ITEMS + 1)).all()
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
    tx: Transaction, group: ExceptionGroupSpec, wanted: ColumnElement[bool], first: Sequence[Record]
) -> Item:
    rows = group.rows.where(wanted).subquery()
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
