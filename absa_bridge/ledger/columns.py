"""Small SQL helpers that mean the same on SQLite and PostgreSQL."""

import json
import re
from collections.abc import Mapping, Sequence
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

ROWS_IN_A_STATEMENT = (512, 64, 8, 1)
MANY_ROWS = 1000
_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})
_NEEDS_ESCAPING = re.compile(r"[\\\t\n\r]")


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
    if dialect == "postgresql":
        return column == any_(bindparam("keys", type_=ARRAY(column.type)))
    return column.in_(select(func.json_each(bindparam("keys", type_=JSON)).table_valued("value").c.value))


def refresh_statistics(conn: Connection, table: Table, changed_rows: int) -> None:
    """Until it is told, PostgreSQL plans as if those rows were not there, and may take hours over them."""
    if conn.dialect.name == "postgresql" and changed_rows >= MANY_ROWS:
        conn.exec_driver_sql(f"ANALYZE {table.name}")


def insert_many(
    conn: Connection, table: Table, names: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    if rows:
        insert_columns(conn, table, dict(zip(names, zip(*rows, strict=True), strict=True)))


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
        while start + size * width <= len(values):
            # OR ROLLBACK spares a journal to undo half a statement with. A failure ends the write anyway.
            statement = f"INSERT OR ROLLBACK INTO {into} VALUES {','.join([marks] * size)}"
            conn.exec_driver_sql(statement, tuple(values[start : start + size * width]))
            start += size * width


def _copy(conn: Connection, into: str, columns: list[Sequence[object]]) -> None:
    if lines := "\n".join(map("\t".join, zip(*map(_for_copy, columns), strict=True))):
        with conn.connection.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:  # type: ignore[attr-defined]
            copy.write(lines + "\n")


def _for_copy(column: Sequence[object]) -> list[str]:
    """In the text format of COPY."""
    texts = list(map(str, column))
    if _NEEDS_ESCAPING.search("".join(texts)):
        texts = [text.translate(_ESCAPES) for text in texts]
    if None in column:
        return [r"\N" if value is None else text for value, text in zip(column, texts, strict=True)]
    return texts
