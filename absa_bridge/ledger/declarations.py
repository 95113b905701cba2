"""A table is declared once, as the named tuple of its rows.

For example:

    class Counter(NamedTuple):
        profile: Annotated[str, column(primary_key=True)]
        sequence_date: dt.date | None

    counters = table("counters", Counter)
"""

import datetime as dt
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import sqlalchemy as sa

from absa_bridge.clock import ZONE

METADATA = sa.MetaData()
# On SQLite only a plain INTEGER key is the row's own id, and it has 64 bits there.
BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Moment(sa.TypeDecorator[dt.datetime]):
    """Stored in UTC, and read back in the bank's zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: dt.datetime | None, dialect: sa.Dialect) -> dt.datetime | None:
        return value and value.astimezone(dt.UTC).replace(tzinfo=None)

    def process_result_value(self, value: dt.datetime | None, dialect: sa.Dialect) -> dt.datetime | None:
        return value and value.replace(tzinfo=dt.UTC).astimezone(ZONE)


class EnumText(sa.TypeDecorator[str]):
    """A string enum, stored as plain text. Text that is no member is read as it is, for `audit verify`."""

    impl = sa.String
    cache_ok = True

    def __init__(self, enum: type[StrEnum]) -> None:
        super().__init__()
        self.enum = enum
        self._members: dict[str, str] = {member.value: member for member in enum}

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and self._members.get(value, value)


class column:
    """Options of a column: `foreign_key`, and any that SQLAlchemy's `Column` takes."""

    def __init__(self, **options: Any) -> None:
        self.options = options


Big = Annotated[int, column(type_=BIG)]
"""A 64-bit column: cents, keys and counts."""

_TYPES = {str: sa.String, int: sa.Integer, bool: sa.Boolean, dt.date: sa.Date, dt.datetime: Moment}


def table(name: str, row: type[tuple[Any, ...]], *constraints: sa.schema.SchemaItem) -> sa.Table:
    columns = [_column(field, annotation) for field, annotation in row.__annotations__.items()]
    return sa.Table(name, METADATA, *columns, *constraints)


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> sa.Index:
    """SQLite uses one only if the query repeats `where` with its values written out, not bound."""
    # Migrations make the indexes. Naming PostgreSQL's here too would load its dialect for every command.
    return sa.Index(name, *columns, unique=unique, sqlite_where=sa.text(where))


def _column(name: str, annotation: Any) -> sa.Column[Any]:
    options: dict[str, Any] = {"nullable": False}
    while origin := get_origin(annotation):
        parts = get_args(annotation)
        if origin is Annotated:
            for part in parts[1:]:
                options |= part.options
        elif origin in (Union, UnionType):
            options["nullable"] = NoneType in parts
        annotation = str if origin is Literal else parts[0]
    options.setdefault(
        "type_", EnumText(annotation) if issubclass(annotation, StrEnum) else _TYPES[annotation]
    )
    keys = [sa.ForeignKey(options.pop("foreign_key"))] if "foreign_key" in options else []
    return sa.Column(name, options.pop("type_"), *keys, **options)
