"""CSV, with commas, semicolons, tabs or bars between the values."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TextIO

from absa_bridge.intake import limits
from absa_bridge.intake.grid import SHIFTED, Grid, Header, NumberedRow, find_header, is_empty
from absa_bridge.intake.problems import LISTED_ROWS, Unreadable
from absa_bridge.intake.reading import Chunk, Reading

_SEPARATORS = ",;\t|"
_LINES_TO_HEADER = 1000
_HEAD_OF_AMOUNT = re.compile(r"(?i)(?:R|ZAR)?[0-9\s]+")
_TAIL_OF_AMOUNT = re.compile(r"[0-9]{1,2}|[0-9]{3}(?P<cents>\.[0-9]{2})?")
_BAD_QUOTE = (
    "has a quote that is not closed, or text after a closing quote. "
    'Put quotes around the whole value, and write a quote inside it as "".'
)


def chunks(reading: Reading) -> Iterator[Chunk]:
    reading.refuse_too_many_lines()
    separator, header = _separator_and_header(reading)
    grid = Grid(reading, header)
    shapes = _Shapes(grid, separator)
    with reading.open_text() as file:
        records = _Records(reading, file, separator)
        numbers: list[int] = []
        rows: list[list[str]] = []
        for number, cells in records.after(grid.header.row):
            if fitted := shapes.fit(number, cells):
                numbers.append(number)
                rows.append(fitted)
            if len(rows) == limits.BATCH_ROWS or (rows and records.characters > limits.BATCH_CHARACTERS):
                yield grid.chunk(numbers, rows)
                reading.progress_in(file)
                numbers, rows, records.characters = [], [], 0
        shapes.finish()
        if rows:
            yield grid.chunk(numbers, rows)


def _separator_and_header(reading: Reading) -> tuple[str, Header | None]:
    """The separator is the one that gives a header. A `sep=;` line is then just a title."""
    found = []
    for separator in _SEPARATORS:
        with reading.open_text() as file:
            rows = _Records(reading, file, separator).leniently()
            header = find_header(reading, islice(rows, _LINES_TO_HEADER))
        if header and not header.missing:
            return separator, header
        if header:
            found.append((separator, header))
    return min(found, key=lambda each: (len(each[1].missing), -len(each[1].cells)), default=(",", None))


class _Records:
    """Rows numbered as a spreadsheet shows them, so one with a line break in a value counts once."""

    def __init__(self, reading: Reading, file: TextIO, separator: str) -> None:
        self.characters = 0
        self._reading = reading
        self._file = file
        self._separator = separator
        self._number = 0
        self._row_length = 0

    def leniently(self) -> Iterator[NumberedRow]:
        """For the title and the header, in which a stray quote does no harm."""
        for cells in csv.reader(self._lines(), delimiter=self._separator, skipinitialspace=True):
            self._number += 1
            self._row_length = 0
            yield self._number, cells

    def after(self, header_row: int) -> Iterator[NumberedRow]:
        for _ in islice(self.leniently(), header_row):
            pass
        reader = csv.reader(self._lines(), delimiter=self._separator, skipinitialspace=True, strict=True)
        while True:
            line = reader.line_num
            try:
                cells = next(reader, None)
            except csv.Error:
                cells = []
                self._reading.problems.add(self._number + 1, None, None, _BAD_QUOTE)
            if cells is None:
                return
            self._number += 1
            self.characters += self._row_length
            self._row_length = 0
            if reader.line_num == line + 1 or not self._swallows_rows(cells):
                yield self._number, cells

    def _lines(self) -> Iterator[str]:
        for line in iter(partial(self._file.readline, limits.ROW_LENGTH + 1), ""):
            self._row_length += len(line)
            if self._row_length > limits.ROW_LENGTH:
                raise Unreadable(
                    f"row {self._number + 1} is longer than the limit of {limits.ROW_LENGTH:,} characters. "
                    "Look there for a quote that is not closed, and check that the file is CSV."
                )
            yield line

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Two stray quotes make one value of all the rows between them."""
        for cell in cells:
            if ("\n" in cell or "\r" in cell) and cell.count(self._separator) >= len(
                self._reading.required
            ) - 1:
                text = "runs over several rows. Close its quote, or remove it."
                self._reading.problems.add(self._number, None, cell, text)
                return True
        return False


class _Shapes:
    """Finds rows in which an unquoted separator has moved values into the next column.

    Such a row has one cell too many, unless the file also leaves out or adds empty cells at the ends of rows.
    Whether it does is known only at its end.
    """

    def __init__(self, grid: Grid, separator: str) -> None:
        self._grid = grid
        self._width = grid.width
        self._problems = grid.reading.problems
        self._amount = grid.money if separator == "," else None
        self._lengths: set[int] = set()
        self._padded: list[tuple[int, int]] = []
        self._maybe_split: list[tuple[int, str]] = []

    def fit(self, number: int, cells: list[str]) -> list[str] | None:
        """The row at the header's width, or None for one that is empty or refused."""
        length = len(cells)
        if not any(cells) or (length != self._width and not self._may_be_uneven(number, cells)):
            return None
        self._lengths.add(length)
        if self._amount is not None and self._amount + 1 < length and "." not in cells[self._amount]:
            self._look_for_split(number, cells[self._amount], cells[self._amount + 1])
        return cells if length == self._width else self._grid.fit(number, cells)

    def finish(self) -> None:
        if len(self._lengths) > 1:
            for number, length in self._padded:
                self._too_long(number, length)
        if self._lengths - {self._width}:
            for number, amount in self._maybe_split:
                self._split(number, amount)

    def _may_be_uneven(self, number: int, cells: list[str]) -> bool:
        if is_empty(cells):
            return False
        if not is_empty(cells[self._width :]):
            self._too_long(number, len(cells))
            return False
        # A shift would have pushed a required last value into the extra cells, which are empty.
        if len(cells) > self._width and len(self._padded) <= LISTED_ROWS and not self._grid.ends_in_required:
            self._padded.append((number, len(cells)))
        return True

    def _look_for_split(self, number: int, amount: str, following: str) -> None:
        tail = _TAIL_OF_AMOUNT.fullmatch(following)
        if not tail or not _HEAD_OF_AMOUNT.fullmatch(amount):
            return
        if tail["cents"]:
            self._split(number, f"{amount},{following}")
        elif len(self._maybe_split) <= LISTED_ROWS:
            self._maybe_split.append((number, f"{amount},{following}"))

    def _too_long(self, number: int, length: int) -> None:
        text = f'has {length} cells and the header has {self._width}, {SHIFTED}, such as "1,234.56".'
        self._problems.add(number, None, None, text)

    def _split(self, number: int, amount: str) -> None:
        text = (
            "may be one amount that its comma split in two. Write the amount with a point, such as 1234.00."
        )
        self._problems.add(number, None, amount, text)
