"""Reads another system's export through a layout. It works for any importer's columns.

The readers find the file's own columns, and so apply all their rules to them. Each of our columns is then
made from those cells, and is checked as if the file had it.
"""

import datetime as dt
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

from absa_bridge.errors import InvalidInput
from absa_bridge.readers.amounts import as_rand
from absa_bridge.readers.cells import AS_TEXT, BadValue, Unusable, exact_text, is_blank, text, trim
from absa_bridge.readers.columns import Chunk, Column, LayoutUse, plain_name
from absa_bridge.readers.limits import FIELD_LENGTH
from absa_bridge.readers.problems import about, listed, shown
from absa_bridge.settings.layouts import BLANK

MOST_COLUMNS = 1000
_WANTED = "a value, which the layout needs"
_TOO_LONG = f"is longer than the limit of {FIELD_LENGTH:,} characters"


class _Template:
    """Fixed text around the file's columns. Values that were set are part of the text."""

    def __init__(self, template: str, values: Mapping[str, str], spellings: dict[str, str]) -> None:
        first, *rest = BLANK.split(trim(template))
        self.texts = [first]
        self.sources: list[str] = []
        for name, after in zip(rest[::2], rest[1::2], strict=True):
            if (key := plain_name(name)) in values:
                self.texts[-1] += values[key] + after
            else:
                self.sources.append(spellings.setdefault(key, trim(name)))
                self.texts.append(after)
        self.is_one_cell = self.texts == ["", ""]

    def fill(self, chunk: Chunk, column: Column) -> Sequence[Any]:
        if not self.sources:
            return self.texts * len(chunk.rows)
        cells = [chunk.cells[source] for source in self.sources]
        if column.in_capitals:
            cells = [[cell.upper() if isinstance(cell, str) else cell for cell in each] for each in cells]
        if self.is_one_cell:
            return cells[0]
        return list(map(self._join, zip(*cells, strict=True), repeat(column)))

    def _join(self, cells: Sequence[Any], column: Column) -> object:
        joined = self.texts[0]
        for cell, after in zip(cells, self.texts[1:], strict=True):
            try:
                joined += _part(cell) + after
            except BadValue as error:
                if all(map(is_blank, cells)) and not column.required:
                    return ""
                if not (column.free_text and is_blank(cell)) or all(map(is_blank, cells)):
                    return Unusable("" if is_blank(cell) else str(cell).removesuffix(".0"), str(error))
                joined += after
            if len(joined) > FIELD_LENGTH:
                return Unusable(joined[:100], f"{_TOO_LONG}. Shorten the cells that make it.")
        return " ".join(joined.split()) if column.free_text else joined


def _part(cell: object) -> str:
    if isinstance(cell, dt.date):
        return f"{cell:%Y-%m-%d}"
    found = exact_text(cell, _WANTED)
    if isinstance(cell, float) and not found.isdigit():
        raise BadValue(f"is a number that a workbook may have changed, as it makes 1.1 of 1.10. {AS_TEXT}")
    return found


class ColumnMap:
    """A layout, checked against an importer's columns and the values that were set."""

    def __init__(self, use: LayoutUse, columns: Mapping[str, Column]) -> None:
        self._use = use
        self._columns = {name: column for name, column in columns.items() if not column.outer_only}
        values = self._values()
        spellings: dict[str, str] = {}
        self._templates: dict[str, _Template] = {}
        for given, template in use.layout.columns.items():
            name = self._ours(given)
            if name in self._templates:
                raise self._fault(f"it has {name} twice. Keep one.")
            self._templates[name] = _Template(template, values, spellings)
        self._translations = {
            self._ours(name): {_folded(given): meant for given, meant in pairs.items()}
            for name, pairs in use.layout.translate.items()
        }
        self.behind = {name: template.sources for name, template in self._templates.items()}
        """The file's columns behind each of ours."""
        self._check()

    def sources(self) -> dict[str, Column]:
        """The file's columns, each with the rules of ours that it fills."""
        found: dict[str, Column] = {}
        for name, template in self._templates.items():
            column = self._columns[name]
            needed = column.required and not (column.free_text and len(template.sources) > 1)
            for source in template.sources:
                known = found.get(source, Column(_part, required=False))
                if template.is_one_cell and name not in self._translations:
                    known = replace(known, read=column.read)
                found[source] = replace(
                    known, required=known.required or needed, money=known.money or column.money
                )
        return found

    def label(self, name: str) -> str:
        """What a message calls one of our columns, so that the cell can be found in the file."""
        template = self._templates[name]
        if template.is_one_cell:
            return template.sources[0] if self._use.layout.header else f"column {template.sources[0]}"
        return f"{name} (from {', '.join(template.sources)})" if template.sources else name

    def apply(self, chunk: Chunk) -> Chunk:
        return chunk._replace(cells={name: self._cells(name, chunk) for name in self._templates})

    def _cells(self, name: str, chunk: Chunk) -> Sequence[Any]:
        column, template = self._columns[name], self._templates[name]
        cells = template.fill(chunk, column)
        if name in self._translations:
            cells = [_translated(cell, self._translations[name]) for cell in cells]
        if column.money and template.sources and self._use.layout.cents:
            cells = list(map(as_rand, cells))
        return cells

    def _values(self) -> dict[str, str]:
        used = set(map(plain_name, self._use.layout.names))
        values = {}
        for name, value in self._use.values.items():
            if plain_name(name) not in used:
                raise self._fault(
                    f"it has no use for the value {shown(name)}. Check its name.", "unused_value"
                )
            if is_blank(value) or plain_name(name) in values:
                raise self._fault(f"the value {shown(name)} is empty or is set twice.", "missing_value")
            if len(value) > FIELD_LENGTH:
                raise self._fault(f"the value {shown(name)} {_TOO_LONG}.", "too_large")
            if name.strip().isdecimal():
                raise self._fault(f"{shown(name)} is a column's number, and cannot be set.", "unused_value")
            values[plain_name(name)] = trim(value)
        return values

    def _ours(self, given: str) -> str:
        for name in self._columns:
            if plain_name(name) == plain_name(given):
                return name
        raise self._fault(f"{shown(given)} is not one of the columns {', '.join(self._columns)}.")

    def _check(self) -> None:
        missing = [name for name, each in self._columns.items() if each.required and name not in self.behind]
        if missing:
            raise self._fault(f"it has no template for {', '.join(missing)}. Add that under columns.")
        if self.behind.get("id") == []:
            raise self._fault("its id uses no column of the file, so all rows would have the same. Add one.")
        if not any(self.behind.values()):
            raise self._fault("it uses no column of the file.")
        for name, template in self._templates.items():
            column = self._columns[name]
            if column.money and template.sources and not template.is_one_cell:
                raise self._fault(f"its {name} must be one column, with no text around it.")
            if not template.sources:
                self._check_fixed(name, column)
            for source in () if self._use.layout.header else template.sources:
                if source not in map(str, range(1, MOST_COLUMNS + 1)):
                    raise self._fault(
                        f"the value {shown(source)} is not set. Set it for this import "
                        "(--set on the command line). The file's columns are {1}, {2} and so on.",
                        "missing_value",
                    )

    def _check_fixed(self, name: str, column: Column) -> None:
        """One message, and not one for each row."""
        (cell,) = self._cells(name, Chunk([0], {}))
        try:
            if column.required or not is_blank(cell):
                column.read(cell)
        except BadValue as error:
            raise self._fault(f"its {name} {about(cell, str(error))}") from None

    def _fault(self, what: str, code: str = "bad_layout") -> InvalidInput:
        return InvalidInput(f"Layout {self._use.name}: {what}", code=code)


def _folded(value: str) -> str:
    return " ".join(unicodedata.normalize("NFC", value).split()).casefold()


def _translated(cell: object, meanings: Mapping[str, str]) -> object:
    """A value that is not listed is refused: the export's 3 need not be the bank's 3."""
    if is_blank(cell):
        return meanings.get("", "")
    try:
        given = text(cell, _WANTED)
    except BadValue:
        return cell
    if (key := _folded(given)) in meanings:
        return meanings[key]
    return Unusable(
        given, f"is not one of the values that the layout translates: {listed(meanings)}. Add it."
    )
