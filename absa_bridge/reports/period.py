"""What a report covers, and the snapshot of the ledger that it reads."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Label, Select, true

from absa_bridge.clock import ZONE
from absa_bridge.reconciliation.bulk_rows import BATCH
from absa_bridge.settings.model import Settings
from absa_bridge.settings.profiles import Profile
from calendars import Calendar

Row = dict[str, Any]

# The bank's dates lie between these, and a moment near date.min or date.max has no UTC.
_EARLIEST, _LATEST = dt.date(1999, 1, 1), dt.date(2100, 1, 1)


@dataclass(frozen=True)
class Period:
    conn: Connection
    settings: Settings
    calendar: Calendar
    first: dt.date
    last: dt.date
    profile: str | None
    only_profile: bool = False
    """Leaves out what belongs to no profile, for a reader who is limited to some."""

    @property
    def profiles(self) -> dict[str, Profile]:
        return {name: one for name, one in self.settings.profiles.items() if self.profile in (None, name)}

    def has(self, day: ColumnElement[Any]) -> ColumnElement[bool]:
        return day.between(self.first, self.last)

    def has_moment(self, moment: ColumnElement[Any]) -> ColumnElement[bool]:
        first, last = (min(max(day, _EARLIEST), _LATEST) for day in (self.first, self.last))
        return moment.between(
            dt.datetime.combine(first, dt.time.min, ZONE), dt.datetime.combine(last, dt.time.max, ZONE)
        )

    def of_profile(self, column: ColumnElement[Any]) -> ColumnElement[bool]:
        if self.only_profile:
            return column == self.profile
        return true() if self.profile is None else (column == self.profile) | column.is_(None)

    def rows(self, query: Select[*tuple[Any, ...]]) -> Iterator[Row]:
        """Streamed, and not started until the first is wanted."""
        with self.conn.execute(query.execution_options(yield_per=BATCH)) as result:
            names = list(result.keys())
            for row in result:
                yield dict(zip(names, row, strict=True))

    def own_account(self, number: str) -> Row:
        """Files drop an account's leading zeros, and the settings have them."""
        for profile in self.settings.profiles.values():
            if name := profile.account_named(number):
                return {"own_account": profile.accounts[name].account_number, "own_account_name": name}
        return {"own_account": number, "own_account_name": None}


def source(file: FromClause, line: ColumnElement[Any], prefix: str = "") -> list[Label[Any]]:
    """The three columns that trace a figure."""
    return [
        file.c.name.label(f"{prefix}file"),
        file.c.sha256.label(f"{prefix}sha256"),
        line.label(f"{prefix}line"),
    ]


def source_headings(title: str, prefix: str = "") -> dict[str, str]:
    return {f"{prefix}file": title, f"{prefix}sha256": f"{title} SHA-256", f"{prefix}line": f"{title} line"}
