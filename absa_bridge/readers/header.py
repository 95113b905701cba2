"""Rows under a header, whether from delimited text or a sheet."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from absa_bridge.readers import limits
from absa_bridge.readers.cells import BadValue, Unusable, is_blank, trim
from absa_bridge.readers.columns import Chunk, EmptyCells, FileReading
from absa_bridge.readers.problems import Unreadable, listed, shown
from absa_bridge.readers.total_rows import mentions_total

NumberedRow = tuple[int, list[Any]]

SHIFTED = "so its values may have shifted. Put quotes around a value that has the separator in it"
# Columns that take only values of their own kind.
_STRICT = ("kind", "date", "account_type")
_TOTAL = re.compile(r"(?:(?:grand|sub|groot)[ -]?)?(?:totals?|totaal|sum)(?: amount| due| paid)? ?:?", re.I)


class Header(NamedTuple):
    row: int
    cells: list[Any]
    above: list[NumberedRow]
    missing: list[str]
    """Required columns that it lacks."""


def is_empty(cells: Iterable[object]) -> bool:
    return all(map(is_blank, cells))


def find_header(reading: FileReading, rows: Iterable[NumberedRow]) -> Header | None:
    """The first row with every required column, or else the one that comes closest."""
    best: Header | None = None
    above: list[NumberedRow] = []
    for number, cells in rows:
        if is_empty(cells):
            continue
        if reading.layout and not reading.layout.header:
            return _numbered(reading, number, len(cells))
        names = set(map(reading.column_named, cells))
        missing = [name for name in reading.in_header if name not in names]
        if best is None or len(missing) < len(best.missing):
            best = Header(number, cells, above.copy(), missing)
        above.append((number, cells))
        if not missing or len(above) == limits.HEADER_WITHIN:
            break
    return best


def _numbered(reading: FileReading, first_row: int, width: int) -> Header:
    """The header of a file that has none."""
    names = [str(at + 1) for at in range(max(width, *map(int, reading.columns)))]
    return Header(first_row - 1, names, [], [name for name in reading.required if int(name) > width])


class Grid:
    """Knows where each column is, and which rows are no data."""

    def __init__(self, reading: FileReading, header: Header | None) -> None:
        if header is None:
            raise Unreadable("it is empty. Check that it is the right file.")
        _refuse_incomplete(reading, header)
        self.reading = reading
        self.header = header
        self.width = len(header.cells)
        self.places = _places(reading, header)
        self.money = next((at for name, at in self.places.items() if reading.columns[name].money), None)
        self._details = [name for name in reading.required if self.places[name] != self.money]
        self._end = 1 + max(at for at, name in enumerate(header.cells) if not is_blank(name))
        self._unnamed = [at for at, name in enumerate(header.cells) if is_blank(name)]
        self._warned: set[int] = set()
        self._empty_cells = EmptyCells()
        self._refuse_rows_above()

    @property
    def ends_in_required(self) -> bool:
        return self.reading.column_named(self.header.cells[self._end - 1]) in self.reading.required

    @property
    def ends_in_free_text(self) -> bool:
        """Whether a value that was pushed into the last column would pass there."""
        return self.reading.column_named(self.header.cells[-1]) in (None, "request")

    def shows_no_shift(self, cells: Sequence[str], at: int) -> bool:
        """Whether the cell to the right of a strict column after `at` is plainly no value of that column."""
        for name in (source for ours in _STRICT for source in self.reading.sources_of(ours)):
            place = self.places.get(name, at)
            if not at < place < len(cells) - 1 or is_blank(pushed := cells[place + 1]):
                continue
            try:
                self.reading.columns[name].read(pushed)
            except BadValue:
                # 03/02/2027 is refused too, and may well belong in the empty cell before it.
                if not is_blank(cells[place]) or not pushed.strip()[:1].isdigit():
                    return True
        return False

    def fit(self, number: int, cells: list[Any]) -> list[Any]:
        """The row with as many cells as the header."""
        self._empty_cells.add(number, max(self.width - len(cells), 0))
        for at in range(self.width, len(cells)):
            if cells[at] != "":
                self._stray(number, at, cells[at])
        return cells[: self.width] + [""] * (self.width - len(cells))

    def chunks(self, rows: Iterator[NumberedRow]) -> Iterator[Chunk]:
        """`rows` each have the header's width."""
        size = max(1, min(limits.BATCH_ROWS, limits.BATCH_CELLS // self.width))
        while batch := list(islice(rows, size)):
            numbers, cells = zip(*batch, strict=True)
            yield self.chunk(numbers, list(zip(*cells, strict=True)))

    def chunk(self, numbers: Sequence[int], columns: Sequence[Sequence[Any]]) -> Chunk:
        for at in self._unnamed:
            if any(columns[at]):
                for number, value in zip(numbers, columns[at], strict=True):
                    self._stray(number, at, value)
        cells = {name: columns[at] for name, at in self.places.items()}
        chunk = Chunk(
            numbers, cells, lambda index: self._excused(numbers[index], [each[index] for each in columns])
        )
        for name in self.reading.sources_of("id"):
            self._refuse_filled_totals(chunk, name)
        return chunk

    def _stray(self, number: int, at: int, value: object) -> None:
        if is_blank(value):
            return
        if at == self._end:
            text = f"is past the row's last column, {SHIFTED}, or give this column a header."
            self.reading.problems.add(number, None, value, text)
        elif at not in self._warned:
            self._warned.add(at)
            text = f"column {at + 1} has no header and was ignored. It holds {shown(value)}."
            self.reading.warnings.add("columns without a header", text, number)

    def _excused(self, number: int, cells: list[Any]) -> bool:
        if is_empty(cells):
            return True
        if all(self.reading.column_named(cells[at]) == name for name, at in self.places.items()):
            self.reading.warnings.add(
                "repeated headers", "the header is repeated here and was skipped.", number
            )
            return True
        if self.reading.totals and self.money is not None:
            # Any wording will do, since the file must then add up to it.
            lacks_details = any(is_blank(cells[self.places[name]]) for name in self._details)
            if is_total := lacks_details and any(map(mentions_total, cells)):
                self.reading.totals.note(number, cells[self.money])
            return is_total
        if self._is_totals(cells):
            self.reading.warnings.add("totals rows", "this is a totals row and was skipped.", number)
            return True
        return False

    def _is_totals(self, cells: list[Any]) -> bool:
        """It says so, and has nothing of a payment but an amount."""
        details = (cells[at] for at in self.places.values() if at != self.money)
        return all(is_blank(cell) or _says_total(cell) for cell in details) and any(map(_says_total, cells))

    def _refuse_filled_totals(self, chunk: Chunk, name: str) -> None:
        """A totals row into which the payment above it was copied has no bad value to give it away."""
        ids: Sequence[Any] = chunk.cells.get(name, ())
        together = "".join(map(str, ids)).lower()
        if "tota" not in together:
            return
        others = [chunk.cells[other] for other in self.reading.required]
        for index, given in enumerate(ids):
            if _says_total(given) and not any(is_blank(cells[index]) for cells in others):
                text = "marks a totals row. Delete the row or, if it is a payment, give it another id."
                self.reading.problems.add(chunk.rows[index], name, given, text)

    def _refuse_rows_above(self) -> None:
        """Sorting a sheet can move its header down."""
        for number, cells in self.header.above:
            filled = [
                str(cells[at]) for at in self.places.values() if at < len(cells) and not is_blank(cells[at])
            ]
            if len(filled) >= len(self.reading.required) - 1 and any(
                re.search("[0-9]{2}", each) for each in filled
            ):
                text = "looks like data, but is above the header. Move the header up, or delete this row."
                self.reading.problems.add(number, None, None, text)


def _says_total(cell: object) -> bool:
    return isinstance(cell, str) and _TOTAL.fullmatch(trim(cell)) is not None


def _refuse_incomplete(reading: FileReading, header: Header) -> None:
    found = listed(cell for cell in header.cells if not is_blank(cell))
    if reading.layout and header.missing:
        if not reading.layout.header:
            raise Unreadable(
                f"row {header.row + 1} has no column {', '.join(header.missing)}, which the layout needs. "
                "Check that it is the right file, with nothing above its rows."
            )
        raise Unreadable(
            f"the layout needs {listed(header.missing)}, and no such value is set (--set on the command "
            f"line) and no such column is in the header. Row {header.row} has {found}."
        )
    if len(header.missing) == len(reading.required):
        raise Unreadable(
            f"it has no header in its first {limits.HEADER_WITHIN} rows; row {header.row} has {found}. "
            f"Add a row that names the columns {', '.join(reading.required)}."
        )
    if header.missing:
        raise Unreadable(
            f"the header in row {header.row} has no column {', '.join(header.missing)}. "
            f"It has {found}. Add or rename what is missing."
        )


def _places(reading: FileReading, header: Header) -> dict[str, int]:
    places: dict[str, int] = {}
    for at, cell in enumerate(header.cells):
        name = reading.column_named(cell)
        if name in places:
            raise Unreadable(
                f"columns {places[name] + 1} and {at + 1} of the header in row {header.row} are both {name}. "
                "Remove or rename one."
            )
        if name and isinstance(cell, Unusable):
            raise Unreadable(f"{shown(cell)} in the header in row {header.row} {cell.why}")
        if name:
            places[name] = at
        elif not is_blank(cell):
            reading.warn_of_column(cell)
    return places
