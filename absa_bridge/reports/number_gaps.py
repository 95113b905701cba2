"""Proof that the numbers of accepted files and sets have no gaps. What the bank rejected used none up."""

import datetime as dt
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, literal, select

from absa_bridge.clock import ZONE
from absa_bridge.formats.common import LAST_NUMBER, VERIFICATION
from absa_bridge.ledger.rows import all_rows, first_row, select_fields
from absa_bridge.ledger.tables import events, files, profiles, sets, transmissions
from absa_bridge.reports.period import Period, Row, source_headings
from absa_bridge.reports.section import Section
from absa_bridge.text import plural


class _Accepted(NamedTuple):
    """An accepted set with its file. For the file alone, the set's fields are empty."""

    pk: int
    number: int
    date: dt.date
    adopted: bool
    built_at: dt.datetime
    file: str
    sha256: str
    line: int
    kind: str
    user_code: str
    generation: int
    first_sequence: int
    last_sequence: int


_SOURCE = {"file": files.c.name, "sha256": files.c.sha256}
_NO_SET: dict[str, ColumnElement[Any]] = {
    "line": literal(1),
    **dict.fromkeys(("kind", "user_code"), literal("")),
    **dict.fromkeys(("generation", "first_sequence", "last_sequence"), literal(0)),
}
_SENT = transmissions.join(files, files.c.pk == transmissions.c.file_pk)
_FILES = (
    select_fields(_Accepted, transmissions, **_SOURCE, **_NO_SET)
    .select_from(_SENT)
    .where(transmissions.c.state == "accepted")
)
_SETS = (
    select_fields(_Accepted, transmissions, sets, **_SOURCE)
    .select_from(_SENT.join(sets, sets.c.transmission_pk == transmissions.c.pk))
    .where(transmissions.c.state == "accepted", sets.c.state == "accepted", sets.c.kind != VERIFICATION)
    .order_by(sets.c.pk)
)


def numbering(period: Period) -> tuple[Section, Section]:
    """Each chain with its result, and each break in one. A break without an explanation is a gap."""
    chains: list[Row] = []
    breaks: list[Row] = []
    names = select(profiles.c.name).where(period.of_profile(profiles.c.name)).order_by(profiles.c.name)
    for name in period.conn.scalars(names).all():
        proof = _Proof(period, name)
        proof.check()
        chains += [chain.row(name) for chain in proof.chains.values()]
        breaks += proof.breaks
    of_chain = {"profile": "Profile", "chain": "Numbers"}
    result = {"count": "Accepted", "first": "First", "last": "Last", "result": "Result"}
    of_break = {"date": "Date", "expected": "Expected", "found": "Found", "explanation": "Explanation"}
    of_break |= source_headings("INPUT")
    return (
        Section("numbers", "Numbers", of_chain | result, chains),
        Section("number_breaks", "Breaks in the numbers", of_chain | of_break, breaks),
    )


@dataclass
class _Chain:
    name: str
    first: int
    last: int = 0
    count: int = 0
    explained: int = 0
    gaps: int = 0

    def row(self, profile: str) -> Row:
        result = plural(self.gaps, "gap") if self.gaps else "No gaps"
        if self.explained:
            result += f", apart from {plural(self.explained, 'explained break')}"
        figures = {"count": self.count, "first": self.first, "last": self.last}
        return {"profile": profile, "chain": self.name, **figures, "result": result}


class _Proof:
    def __init__(self, period: Period, profile: str) -> None:
        self.period, self.conn, self.profile = period, period.conn, profile
        self.chains: dict[str, _Chain] = {}
        self.breaks: list[Row] = []
        action = events.alias("action")
        changes = select(events.c.at, events.c.actor, events.c.data, action.c.data.label("action"))
        changes = changes.join(action, action.c.pk == events.c.pk + 1)
        changes = changes.where(events.c.kind == "numbers.set", events.c.profile == profile)
        self.changes = self.conn.execute(changes.order_by(events.c.pk.desc())).all()

    def check(self) -> None:
        within = _FILES.where(transmissions.c.profile == self.profile, self.period.has(transmissions.c.date))
        before = self._last_before_period(None)
        last_sets: dict[str, _Accepted | None] = {}
        for file in _in_order(all_rows(self.conn, _Accepted, within)):
            self._link("transmission", before, file, _after(before.number if before else 0), file.number)
            before = file
            for row in all_rows(self.conn, _Accepted, _SETS.where(transmissions.c.pk == file.pk)):
                if row.user_code not in last_sets:
                    last_sets[row.user_code] = self._last_before_period(row.user_code)
                self._link_set(last_sets[row.user_code], row)
                last_sets[row.user_code] = row

    def _last_before_period(self, user_code: str | None) -> _Accepted | None:
        rows = _SETS.where(sets.c.user_code == user_code) if user_code else _FILES
        rows = rows.where(transmissions.c.profile == self.profile, transmissions.c.date < self.period.first)
        latest = first_row(
            self.conn, _Accepted, rows.order_by(None).order_by(transmissions.c.date.desc()).limit(1)
        )
        if latest is None:
            return None
        return _in_order(all_rows(self.conn, _Accepted, rows.where(transmissions.c.date == latest.date)))[-1]

    def _link_set(self, before: _Accepted | None, row: _Accepted) -> None:
        self._link("generation", before, row, _after(before.generation if before else 0), row.generation)
        expected = before.last_sequence + 1 if before and before.date == row.date else 1
        self._link("sequence", before, row, expected, row.first_sequence)

    def _link(self, what: str, before: _Accepted | None, row: _Accepted, expected: int, found: int) -> None:
        name = "Transmissions" if what == "transmission" else f"{row.user_code} {what}s"
        chain = self.chains.setdefault(name, _Chain(name, found))
        chain.last = row.last_sequence if what == "sequence" else found
        chain.count += chain.last - found + 1
        if found == expected:
            return
        explanation = self._explain(what, before, row, found)
        chain.explained += bool(explanation)
        chain.gaps += not explanation
        self.breaks.append(
            {"profile": self.profile, "chain": name, "date": str(row.date)}
            | {"expected": expected, "found": found, "explanation": explanation}
            | {"file": row.file, "sha256": row.sha256, "line": row.line}
        )

    def _explain(self, what: str, before: _Accepted | None, row: _Accepted, found: int) -> str | None:
        for change in self.changes:
            if change.at > row.built_at or (before and change.at < _sent_no_earlier_than(before)):
                continue
            data = json.loads(change.data)
            old, new = (_number(data[side], what, row) for side in ("before", "after"))
            if new is not None and new != old and found == (new + 1 if what == "sequence" else _after(new)):
                reason = json.loads(change.action).get("reason")
                return f"Set to {new} by {change.actor} on {change.at.date()}: {reason}"
        if row.adopted and before is None:
            return "An adopted file. What the other system sent before it is not in this ledger."
        return None


def _sent_no_earlier_than(file: _Accepted) -> dt.datetime:
    """An adopted file may have come to this ledger long after it went."""
    return dt.datetime.combine(file.date, dt.time.min, ZONE) if file.adopted else file.built_at


def _number(numbers: Row, what: str, row: _Accepted) -> int | None:
    """From one side of a `numbers.set` event."""
    if what != "transmission":
        numbers = numbers["services"].get(row.kind, {})
    if what == "sequence" and numbers.get("sequence_date") != str(row.date):
        return None
    return numbers.get(what)


def _after(number: int) -> int:
    return number % LAST_NUMBER + 1


def _in_order(rows: Sequence[_Accepted]) -> list[_Accepted]:
    """As the bank took them. Ours were built in that order, but a day's files can be adopted in any."""
    ordered: list[_Accepted] = []
    for _, group in groupby(sorted(rows, key=lambda row: (row.date, row.pk)), lambda row: row.date):
        of_day = list(group)
        if any(row.adopted for row in of_day):
            start = of_day[0].number - LAST_NUMBER // 2
            of_day.sort(key=lambda row: (row.number - start) % LAST_NUMBER)
        ordered += of_day
    return ordered
