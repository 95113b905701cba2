"""Column types and small SQL helpers that mean the same on SQLite and PostgreSQL."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    DateTime,
    Dialect,
    Index,
    Integer,
    Table,
    TypeDecorator,
    any_,
    bindparam,
    cast,
    func,
    select,
    text,
)
from sqlmodel import Field, SQLModel

from absa_bridge.clock import ZONE

# On SQLite only a plain INTEGER key is the row's own id, and it has 64 bits there.
BIG = BigInteger().with_variant(Integer(), "sqlite")

ROWS_IN_A_STATEMENT = 250


class Moment(TypeDecorator[datetime]):
    """Stored in UTC, and read back in the bank's zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC).astimezone(ZONE)


class Model(SQLModel):
    """Tables are declared as models, and read and written through SQLAlchemy Core for speed."""

    model_config = {"defer_build": True}


def big(**options: Any) -> Any:
    """A 64-bit column: cents, keys and counts."""
    return Field(sa_type=BIG, **options)


def moment(**options: Any) -> Any:
    return Field(sa_type=Moment, **options)


def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """SQLite uses one only if the query repeats `where` with its values written out, not bound."""
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


def total(column: ColumnElement[Any]) -> ColumnElement[int]:
    """A sum that is an int on both databases, and 0 over no rows."""
    return cast(func.coalesce(func.sum(column), 0), BigInteger)


def among(conn: Connection, column: ColumnElement[Any], values: Sequence[object]) -> ColumnElement[bool]:
    """`column IN values` with one parameter, however many values there are."""
    if conn.dialect.name == "postgresql":
        return column == any_(bindparam(None, list(values), type_=ARRAY(column.type)))
    return column.in_(select(func.json_each(json.dumps(list(values))).table_valued("value").c.value))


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
