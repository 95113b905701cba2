"""The one reader of CSV, xlsx, JSON and JSON Lines. An importer is a mapping of columns to value functions.

table = Table(path, {"id": identifier, "amount": Column(cents, money=True),
                     "note": Column(reference, required=False)}, ReadOptions())
for number, row in table.rows():
    store(row["id"], row["amount"], row["note"])
print(table.warnings)
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from absa_bridge.money import decimals_of
from absa_bridge.readers import csv_file, json_file, limits
from absa_bridge.readers.amounts import IS_ZERO
from absa_bridge.readers.cells import BadValue, ForeignAmount, is_blank
from absa_bridge.readers.columns import TOO_MANY_ROWS, Chunk, Column, FileReading, Nesting, ReadOptions
from absa_bridge.readers.layouts import ColumnMap
from absa_bridge.readers.problems import Unreadable, shown

__all__ = ["JSON_SUFFIXES", "Batch", "Column", "Nesting", "ReadOptions", "Table", "is_csv", "top_rows"]

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_ZIP = b"PK\x03\x04"
_NO_JSON = "it is JSON, and a layout reads only CSV and xlsx."
_SAVE_AS = "Open it in a spreadsheet, and use Save As to make it xlsx or CSV."
# How files begin that are often given for a workbook, whatever their names say.
_OTHER_FILES = {
    rb"\xd0\xcf\x11\xe0": "it is an old .xls workbook, or has a password. Save it as plain xlsx or as CSV.",
    rb"(?i)\s*(<[?!][^>]*>\s*)*<(!doctype html|(html|head|meta|body|table|style|div)[\s>])|mime-version:": (
        f"it is a web page, not a workbook. {_SAVE_AS}"
    ),
    rb"\s*<(?:\?xml|Workbook\s)": f"it is XML, such as an XML Spreadsheet 2003, and not xlsx. {_SAVE_AS}",
    rb"%PDF-": "it is a PDF. Export the payments as xlsx or CSV.",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a": "it is a packed archive. Unpack it, and import the file that is in it.",
}


class Batch(NamedTuple):
    """Good rows, by column."""

    rows: Sequence[int]
    values: Mapping[str, Sequence[Any]]
    given: Mapping[str, Sequence[Any]]
    """The cells as they are in the file."""


class Table:
    """A plain function in `columns` is a required column. `on_progress` is told fractions up to 1.

    A caller that `can_hold` must hold the `doubtful_rows`, which are known once all rows have been read.
    """

    def __init__(
        self,
        path: Path,
        columns: Mapping[str, Column | Callable[[object], Any]],
        options: ReadOptions,
        on_progress: Callable[[float], None] | None = None,
        nesting: Nesting | None = None,
        *,
        can_hold: bool = False,
        on_unknown_column: Callable[[str], None] = lambda name: None,
    ) -> None:
        declared = {
            name: each if isinstance(each, Column) else Column(each) for name, each in columns.items()
        }
        self._columns = declared
        self._map = ColumnMap(options.layout, declared) if options.layout else None
        in_file, behind = (self._map.sources(), self._map.behind) if self._map else (declared, None)
        self._reading = FileReading(
            path, in_file, options, nesting, on_progress, can_hold, on_unknown_column, behind
        )
        self.doubtful_rows = self._reading.doubtful_rows
        self._callers_faults = 0
        self.problems = self._reading.problems
        self.warn = self._reading.warnings.add

    @property
    def warnings(self) -> list[str]:
        return self._reading.warnings.lines()

    @property
    def control_total(self) -> int | None:
        """Once it is read with a layout: the cents that its total row confirmed, if it has one."""
        return self._reading.totals.checked if self._reading.totals else None

    def rows(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each row's number and values, on the terms of `batches`."""
        for batch in self.batches():
            for number, *values in zip(batch.rows, *batch.values.values(), strict=True):
                yield number, dict(zip(batch.values, values, strict=True))

    def batches(self) -> Iterator[Batch]:
        """Yields until it finds a bad row, reads on to find them all, and then raises `InvalidInput`.

        So nothing may be committed before the end. What the caller adds to `problems` does not stop it.
        """
        with _refusing(self._reading):
            yield from self._batches()
        self.problems.check()
        if self._reading.totals:
            self._reading.totals.finish()
        self._reading.progress(1.0)

    def _batches(self) -> Iterator[Batch]:
        count = 0
        for chunk in _chunks(self._reading):
            batch = self._clean(self._map.apply(chunk) if self._map else chunk)
            if self._reading.totals:
                amounts = next(batch.values[name] for name, each in self._columns.items() if each.money)
                self._reading.totals.add(batch.rows, amounts)
            count += len(batch.rows)
            if max(count, self.problems.count) > limits.ROWS:
                raise Unreadable(TOO_MANY_ROWS)
            if batch.rows and self.problems.count == self._callers_faults:
                yield batch
                self._callers_faults = self.problems.count
        if not count and not self.problems:
            raise Unreadable("it has no payments. Check that it is the right file.")

    def _clean(self, chunk: Chunk) -> Batch:
        values: dict[str, Sequence[Any]] = {}
        faults: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
        for name, column in self._columns.items():
            if name not in chunk.cells:
                values[name] = [column.default] * len(chunk.rows)
                continue
            values[name], bad = _read_column(column, _in_own_currency(column, chunk, chunk.cells[name]))
            for index, text in bad:
                faults[index].append((name, text))
        if not faults:
            return Batch(chunk.rows, values, chunk.cells)
        for index in sorted(faults):
            if not chunk.excused(index):
                self._report(chunk, index, faults[index])
        good = [index for index in range(len(chunk.rows)) if index not in faults]
        return Batch([chunk.rows[index] for index in good], _only(good, values), _only(good, chunk.cells))

    def _report(self, chunk: Chunk, index: int, faults: list[tuple[str, str]]) -> None:
        row, layout = chunk.rows[index], self._reading.layout
        if layout and [text for _, text in faults] == [IS_ZERO]:
            if layout.skip_zero:
                self.warn("rows of 0", f"{shown(chunk.cells['id'][index])} is for 0, and was skipped.", row)
                return
            faults = [(faults[0][0], "is zero. To skip such rows, give the layout `skip_zero: true`.")]
        for name, text in faults:
            label = "" if name == "id" else chunk.label(index)
            where = self._map.label(name) if self._map else name
            self.problems.add(row, where, chunk.cells[name][index], text + label)


def top_rows(path: Path, options: ReadOptions) -> list[list[list[Any]]]:
    """For a CSV or xlsx file whose columns are not known yet: each way to read its first rows."""
    reading = FileReading(path, {}, options, None, None)
    with _refusing(reading):
        if _is_workbook(path):
            from absa_bridge.readers import xlsx_file

            return list(xlsx_file.top_rows(reading))
        if path.suffix.lower() in JSON_SUFFIXES:
            raise Unreadable(_NO_JSON)
        return list(csv_file.top_rows(reading))


def is_csv(path: Path) -> bool:
    """False too for a file that cannot be read, of which reading will say why."""
    try:
        return not _is_workbook(path) and path.suffix.lower() not in JSON_SUFFIXES
    except (Unreadable, OSError):
        return False


@contextmanager
def _refusing(reading: FileReading) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise reading.problems.refusal(str(error)) from None
    except OSError as error:
        raise reading.problems.refusal(f"it cannot be read: {error.strerror}. Check the path.") from None


def _only(indexes: list[int], columns: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    return {name: [cells[index] for index in indexes] for name, cells in columns.items()}


def _in_own_currency(column: Column, chunk: Chunk, cells: Sequence[Any]) -> Sequence[Any]:
    if not (column.currency or column.currency_column):
        return cells
    codes = chunk.cells.get(column.currency_column or "") or [column.currency] * len(cells)
    return [
        cell.in_currency(code) if isinstance(cell, ForeignAmount) and _is_shown_whole(column, code) else cell
        for cell, code in zip(cells, codes, strict=True)
    ]


def _is_shown_whole(column: Column, code: object) -> bool:
    """1999 cents shown as €1,999.00 would be paid as a hundredth of what the person sees."""
    return not column.currency_column or decimals_of(str(code).strip().upper()) == 0


class _Fault(str):
    """The text of a `BadValue`, in the place of the value."""


def _read_column(column: Column, cells: Sequence[Any]) -> tuple[Sequence[Any], list[tuple[int, str]]]:
    """The values, and the index and the fault of each bad one."""
    if column.shortcut and (clean := column.shortcut(cells)) is not None:
        return clean, []
    kinds = set(map(type, cells))
    # Most columns repeat a few values. Cells of several types are not pooled, because True equals 1.0.
    if kinds == {str}:
        results = {cell: _read_cell(column, cell) for cell in set(cells)}
        values, outcomes = list(map(results.__getitem__, cells)), list(results.values())
    else:
        values = outcomes = [_read_cell(column, cell) for cell in cells]
    if _Fault not in map(type, outcomes):
        return values, []
    return values, [(index, value) for index, value in enumerate(values) if isinstance(value, _Fault)]


def _read_cell(column: Column, cell: object) -> Any:
    if not column.required and is_blank(cell):
        return column.default
    try:
        return column.read(cell)
    except BadValue as error:
        return _Fault(error)


def _is_workbook(path: Path) -> bool:
    """Refuses a file that is too large, or of a type that is not read."""
    size = path.stat().st_size
    if not path.is_file():
        raise Unreadable("it is a folder, a pipe or a device. Give the path of a file.")
    with path.open("rb") as file:
        start = file.read(1000)
    unmarked = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    for beginning, advice in _OTHER_FILES.items():
        if re.match(beginning, unmarked):
            raise Unreadable(advice)
    suffix = path.suffix.lower()
    is_workbook = start.startswith(_ZIP) or (size > 0 and suffix in (".xlsx", ".xlsm"))
    most = limits.WORKBOOK_BYTES if is_workbook else limits.FILE_BYTES
    if size > most:
        raise Unreadable(
            f"it is larger than the limit of {most // limits.MB:,} MB. Split it into several files."
        )
    return is_workbook


def _chunks(reading: FileReading) -> Iterator[Chunk]:
    suffix = reading.path.suffix.lower()
    if _is_workbook(reading.path):
        from absa_bridge.readers import xlsx_file

        return xlsx_file.chunks(reading)
    if reading.options.sheet is not None:
        raise Unreadable(
            "it is not a workbook, so it has no sheets. Name none (--sheet on the command line)."
        )
    if suffix in JSON_SUFFIXES:
        if reading.layout:
            raise Unreadable(_NO_JSON)
        return json_file.chunks(reading, lines=suffix != ".json")
    return csv_file.chunks(reading)
