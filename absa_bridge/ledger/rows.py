"""Reads rows as named tuples, so that the type checker knows their fields.

The statement selects the tuple's fields in their order, as `select(table)` does for a table's own tuple.
"""

from collections.abc import Mapping
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Executable, Select, Table, select

Row = TypeVar("Row", bound=tuple[Any, ...])
Values = Mapping[str, Any] | None


def select_fields(row: type[Row], *tables: Table, **named: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """Each field is the expression of its name, or else the column of the first table that has it."""
    columns: dict[str, ColumnElement[Any]] = {one.name: one for table in reversed(tables) for one in table.c}
    columns |= named
    return select(*(columns[field].label(field) for field in row.__annotations__))


def all_rows(conn: Connection, row: type[Row], statement: Executable, values: Values = None) -> list[Row]:
    return [row(*found) for found in conn.execute(statement, values)]


def one_row(conn: Connection, row: type[Row], statement: Executable, values: Values = None) -> Row:
    return row(*conn.execute(statement, values).one())


def first_row(conn: Connection, row: type[Row], statement: Executable, values: Values = None) -> Row | None:
    found = conn.execute(statement, values).first()
    return None if found is None else row(*found)
