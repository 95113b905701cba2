"""Small SQL helpers that mean the same on SQLite and PostgreSQL."""

import json
from collections.abc import Sequence
from itertools import chain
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

ROWS_IN_A_STATEMENT = 250
MANY_ROWS = 1000


def total(column: ColumnElement[Any]) -> ColumnElement[int]:
    """A sum that is an int on both databases, and 0 over no rows."""
    return cast(func.coalesce(func.sum(column), 0), BigInteger)


def among(conn: Connection, column: ColumnElement[Any], values: Sequence[object]) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values there are."""
    if conn.dialect.name == "postgresql":
        return column == any_(bindparam(None, list(values), type_=ARRAY(column.type)))
    return column.in_(select(func.json_each(json.dumps(list(values))).table_valued("value").c.value))


def among_keys(dialect: str, column: ColumnElement[int]) -> ColumnElement[bool]:
    """`among`, for a statement that is built once. Its parameter `keys` takes a list."""
    if dialect == "postgresql":
        return column == any_(bindparam("keys", type_=ARRAY(column.type)))
    return column.in_(select(func.json_each(bindparam("keys", type_=JSON)).table_valued("value").c.value))


def refresh_statistics(conn: Connection, table: Table, changed_rows: int) -> None:
    """Until it is told, PostgreSQL plans as if those rows were not there, and may take hours over them."""
    if conn.dialect.name == "postgresql" and changed_rows >= MANY_ROWS:
        conn.exec_driver_sql(f"ANALYZE {table.name}")


def insert_many(conn: Connection, table: Table, columns: Sequence[str], rows: list[tuple[Any, ...]]) -> None:
    """The fastest insert that the database has. Values skip SQLAlchemy's types: text, int or None only."""
    if not rows:
        return
    names = ", ".join(columns)
    if conn.dialect.name == "sqlite":
        # Many rows in a statement are quicker than a statement for each. OR ROLLBACK spares SQLite a
        # journal to undo half a statement with, and a failure ends the transaction anyway.
        marks = f"({','.join('?' * len(columns))})"
        for start in range(0, len(rows), ROWS_IN_A_STATEMENT):
            part = rows[start : start + ROWS_IN_A_STATEMENT]
            statement = (
                f"INSERT OR ROLLBACK INTO {table.name} ({names}) VALUES {','.join([marks] * len(part))}"
            )
            conn.exec_driver_sql(statement, tuple(chain.from_iterable(part)))
        return
    with conn.connection.cursor() as cursor, cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:  # type: ignore[attr-defined]
        for row in rows:
            copy.write_row(row)
