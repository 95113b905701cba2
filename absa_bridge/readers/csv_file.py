"""CSV, with commas, semicolons, tabs or bars between the values."""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from typing import TextIO

from absa_bridge.readers import limits
from absa_bridge.readers.columns import Chunk, FileReading
from absa_bridge.readers.header import Grid, Header, NumberedRow, find_header, is_empty
from absa_bridge.readers.problems import Unreadable
from absa_bridge.readers.shifted_cells import ShiftCheck

_SEPARATORS = ",;\t|"
_LINES_TO_HEADER = 1000
_BAD_QUOTE = (
    "has a quote that is not closed, or text after a closing quote. "
    'Put quotes around the whole value, and write a quote inside it as "".'
)


def chunks(reading: FileReading) -> Iterator[Chunk]:
    reading.refuse_too_many_lines()
    separator, header = _separator_and_header(reading)
    grid = Grid(reading, header)
    shifts = ShiftCheck(grid, separator)
    with reading.open_text() as file:
        records = _Records(reading, file, separator)
        records.skip(grid.header.row)
        while block := records.next_block():
            first = records.number + 1
            if columns := even_columns(block, separator, grid.width):
                records.number += len(columns[0])
                numbers = range(first, records.number + 1)
                shifts.note_even(numbers, columns)
                yield grid.chunk(numbers, columns)
            else:
                yield from grid.chunks(shifts.fitted(records.rows_from(block)))
            reading.progress_in(file)
    shifts.finish()


def top_rows(reading: FileReading) -> Iterator[list[list[str]]]:
    """The first rows, as each separator would split them."""
    for separator in _SEPARATORS:
        with reading.open_text() as file:
            rows = islice(_Records(reading, file, separator).leniently(), _LINES_TO_HEADER)
            yield [cells for _, cells in rows if not is_empty(cells)][: limits.HEADER_WITHIN]


def even_columns(block: str, separator: str, width: int) -> Sequence[Sequence[str]] | None:
    """A block's cells by column, in bulk, if each line is one row of this width and none is empty."""
    text = block.replace("\r\n", "\n").removesuffix("\n")
    lines = text.split("\n")
    if "\r" in text or separator * (width - 1) in lines or max(map(len, lines)) + 2 > limits.ROW_LENGTH:
        return None
    if '"' not in text:
        if set(map(str.count, lines, repeat(separator))) != {width - 1}:
            return None
        cells = text.replace("\n", separator).split(separator)
        return [cells[at::width] for at in range(width)]
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    is_even = len(rows) == len(lines) and set(map(len, rows)) == {width}
    return list(zip(*rows, strict=True)) if is_even else None


def _separator_and_header(reading: FileReading) -> tuple[str, Header | None]:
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

    def __init__(self, reading: FileReading, file: TextIO, separator: str) -> None:
        self.number = 0
        self._reading = reading
        self._file = file
        self._separator = separator
        self._row_length = 0

    def leniently(self) -> Iterator[NumberedRow]:
        """For the title and the header, in which a stray quote does no harm."""
        for cells in csv.reader(self._lines([]), delimiter=self._separator, skipinitialspace=True):
            self.number += 1
            self._row_length = 0
            yield self.number, cells

    def skip(self, rows: int) -> None:
        for _ in islice(self.leniently(), rows):
            pass

    def next_block(self) -> str:
        """Some hundreds of whole lines."""
        return self._file.read(limits.BATCH_CHARACTERS) + self._file.readline(limits.ROW_LENGTH + 1)

    def rows_from(self, block: str) -> Iterator[NumberedRow]:
        """The rows that start in the block. The last may go on in the file."""
        lines = io.StringIO(block, newline="").readlines()
        reader = csv.reader(self._lines(lines), delimiter=self._separator, skipinitialspace=True, strict=True)
        while (before := reader.line_num) < len(lines):
            try:
                cells = next(reader)
            except csv.Error:
                cells = []
                self._reading.problems.add(self.number + 1, None, None, _BAD_QUOTE)
            self.number += 1
            self._row_length = 0
            if reader.line_num == before + 1 or not self._swallows_rows(cells):
                yield self.number, cells

    def _lines(self, first: list[str]) -> Iterator[str]:
        for line in chain(first, iter(partial(self._file.readline, limits.ROW_LENGTH + 1), "")):
            self._row_length += len(line)
            if self._row_length > limits.ROW_LENGTH:
                raise Unreadable(
                    f"row {self.number + 1} is longer than the limit of {limits.ROW_LENGTH:,} characters. "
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
                self._reading.problems.add(self.number, None, cell, text)
                return True
        return False
