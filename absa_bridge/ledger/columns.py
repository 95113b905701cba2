"""Small SQL helpers that mean the same on SQLite and PostgreSQL."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import (
    ARRAY,
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    any_,
    bindparam,
    cast,
    func,
    select,
)

ROWS_IN_A_STATEMENT = (32, 1)
MANY_ROWS = 1000
ROWS_IN_MEMORY = 8192
# PostgreSQL stores each part while the next is put into words.
ROWS_IN_A_PART = 500
_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


def total(column: ColumnElement[Any]) -> ColumnElement[int]:
    """A sum that is an int on both databases, and 0 over no rows."""
    return cast(func.coalesce(func.sum(column), 0), BigInteger)


def among(conn: Connection, column: ColumnElement[Any], values: Sequence[object]) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values there are."""
    if conn.dialect.name == "postgresql":
        return column == any_(bindparam(None, list(values), type_=ARRAY(column.type)))
    return column.in_(select(func.json_each(json.dumps(list(values))).table_valued("value").c.value))


def among_keys(dialect: str, column: ColumnElement[Any]) -> ColumnElement[bool]:
    """`among`, for a statement that is built once. Its parameter `keys` takes a list."""
    keys = bindparam("keys", type_=JSON)
    if dialect == "postgresql":
        # As JSON, which is written many times faster than the driver writes an array.
        values = select(cast(func.json_array_elements_text(keys), column.type)).scalar_subquery()
        return column == any_(func.array(values))
    return column.in_(select(func.json_each(keys).table_valued("value").c.value))


def refresh_statistics(conn: Connection, table: Table, changed_rows: int) -> None:
    """Until it is told, PostgreSQL plans as if those rows were not there, and may take hours over them."""
    if conn.dialect.name == "postgresql" and changed_rows >= MANY_ROWS:
        conn.exec_driver_sql(f"ANALYZE {table.name}")


def insert_many(
    conn: Connection, table: Table, names: Sequence[str], rows: Iterable[tuple[Any, ...]]
) -> None:
    """In parts, so that rows from a generator are never all in memory."""
    rest = iter(rows)
    while part := list(islice(rest, ROWS_IN_MEMORY)):
        insert_columns(conn, table, dict(zip(names, zip(*part, strict=True), strict=True)))


def insert_columns(conn: Connection, table: Table, columns: Mapping[str, Sequence[object]]) -> None:
    """The fastest insert that the database has. Values skip SQLAlchemy's types: text, int or None only."""
    into = f"{table.name} ({', '.join(columns)})"
    (_insert_values if conn.dialect.name == "sqlite" else _copy)(conn, into, list(columns.values()))


def _insert_values(conn: Connection, into: str, columns: list[Sequence[object]]) -> None:
    width = len(columns)
    values: list[object] = [None] * (width * len(columns[0]))
    for place, column in enumerate(columns):
        values[place::width] = column
    marks = f"({','.join('?' * width)})"
    start = 0
    # Many rows in a statement are quicker than a statement for each, and few sizes spare compiling them.
    for size in ROWS_IN_A_STATEMENT:
        step = size * width
        if parts := [tuple(values[at : at + step]) for at in range(start, len(values) - step + 1, step)]:
            # OR ROLLBACK spares a journal to undo half a statement with. A failure ends the write anyway.
            conn.exec_driver_sql(f"INSERT OR ROLLBACK INTO {into} VALUES {','.join([marks] * size)}", parts)
            start += step * len(parts)


def _copy(conn: Connection, into: str, columns: list[Sequence[Any]]) -> None:
    with conn.connection.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:  # type: ignore[attr-defined]
        for start in range(0, len(columns[0]), ROWS_IN_A_PART):
            texts = (_for_copy(column[start : start + ROWS_IN_A_PART]) for column in columns)
            copy.write("\n".join(map("\t".join, zip(*texts, strict=True))) + "\n")


def _for_copy(column: Sequence[Any]) -> Iterable[str]:
    """In the text format of COPY."""
    types = set(map(type, column))
    if types == {int}:
        return map(str, column)
    if types == {str} and not any(map("".join(column).__contains__, _ESCAPES)):
        return column
    escapes = str.maketrans(_ESCAPES)
    return (r"\N" if value is None else str(value).translate(escapes) for value in column)
