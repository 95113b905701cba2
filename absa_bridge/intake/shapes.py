"""The shapes of a CSV's rows, which show where an unquoted separator has shifted values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat

from absa_bridge.intake.grid import SHIFTED, Grid, NumberedRow, is_empty
from absa_bridge.intake.problems import LISTED_ROWS, shown

_HEAD_OF_AMOUNT = re.compile(r"(?i)(?:R|ZAR)?[0-9\s]+")
_TAIL_OF_AMOUNT = re.compile(r"[0-9]{1,2}|[0-9]{3}(?:\.[0-9]{1,2})?")
_SHORT_NUMBER = re.compile(r"[0-9]{1,4}(?:\.[0-9]{1,2})?")
_THOUSANDS = re.compile(r"[^0-9]*(?:[0-9]{1,3},[0-9]{3}|[0-9\s]+,[0-9]00)(?:\.[0-9]{1,2})?")


@dataclass
class _Neighbours:
    """Short numbers that follow the amount, in a file whose rows may all have the header's width."""

    suspects: list[tuple[int, str]] = field(default_factory=list)
    is_column: bool = False
    """Whether some row has such a number that cannot be the end of its amount."""
    widths: set[int] = field(default_factory=set)


class Shapes:
    """Finds rows in which an unquoted separator has moved values into the next column.

    Such a row has one cell too many, unless the file also leaves out or adds empty cells at the ends of rows.
    Whether it does is known only at its end, and not even then if every short row was split.
    """

    def __init__(self, grid: Grid, separator: str) -> None:
        self._grid = grid
        self._width = grid.width
        self._problems = grid.reading.problems
        self._amount = grid.money if separator == "," else None
        self._ends_in_free_text = grid.ends_in_free_text
        self._lengths: set[int] = set()
        self._padded: list[tuple[int, int]] = []
        self._maybe_split: list[tuple[int, str]] = []
        self._whole, self._with_cents = _Neighbours(), _Neighbours()

    def fitted(self, rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
        """The rows that are neither empty nor refused, at the header's width."""
        for number, cells in rows:
            length = len(cells)
            if not any(cells) or (length != self._width and not self._may_be_uneven(number, cells)):
                continue
            self._lengths.add(length)
            if self._amount is not None and self._amount + 1 < length:
                self._look_for_split(number, cells, self._amount)
            yield number, cells if length == self._width else self._grid.fit(number, cells)

    def note_even(self, numbers: Sequence[int], columns: Sequence[Sequence[str]]) -> None:
        self._lengths.add(self._width)
        if self._amount is None or self._amount + 1 == self._width:
            return
        if not all(map(str.count, columns[self._amount], repeat("."))):
            for number, cells in zip(numbers, zip(*columns, strict=True), strict=True):
                self._look_for_split(number, cells, self._amount)

    def finish(self) -> None:
        if len(self._lengths) > 1:
            for number, length in self._padded:
                self._too_long(number, length)
        if not self._lengths <= {self._width}:
            for suspect in self._maybe_split:
                self._split(*suspect)
            return
        for each in (self._whole, self._with_cents):
            if not each.is_column:
                for suspect in each.suspects:
                    self._split(*suspect)
            elif each.suspects:
                self._read_as_two(*each.suspects[0])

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

    def _look_for_split(self, number: int, cells: Sequence[str], at: int) -> None:
        amount, following = cells[at], cells[at + 1]
        if not _SHORT_NUMBER.fullmatch(tail := following.strip()):
            return
        has_cents = "." in tail
        neighbours = self._with_cents if has_cents else self._whole
        if not (_HEAD_OF_AMOUNT.fullmatch(amount) and _TAIL_OF_AMOUNT.fullmatch(tail)):
            neighbours.is_column = True
            return
        suspect = (number, f"{amount},{following}")
        if len(self._maybe_split) <= LISTED_ROWS:
            self._maybe_split.append(suspect)
        if len(tail) > 2 and not _THOUSANDS.fullmatch(f"{amount.strip()},{tail}"):
            neighbours.is_column = True
            return
        neighbours.widths.add(len(tail))
        # Running numbers have one, two and three digits, which the ends of one writer's amounts do not.
        neighbours.is_column |= neighbours.widths == {1, 2, 3}
        # A single digit is more likely an account's type.
        may_pass = has_cents or (self._ends_in_free_text and len(tail) > 1 and cells[-1].strip())
        if not may_pass or (neighbours.is_column and neighbours.suspects):
            return
        if self._grid.shows_no_shift(cells, at):
            neighbours.is_column = True
        elif len(neighbours.suspects) <= LISTED_ROWS:
            neighbours.suspects.append(suspect)

    def _too_long(self, number: int, length: int) -> None:
        text = f'has {length} cells and the header has {self._width}, {SHIFTED}, such as "1,234.56".'
        self._problems.add(number, None, None, text)

    def _split(self, number: int, amount: str) -> None:
        text = (
            "may be one amount that its comma split in two. Write the amount with a point, such as 1234.00."
        )
        self._problems.add(number, None, amount, text)

    def _read_as_two(self, number: int, amount: str) -> None:
        text = (
            f"{shown(amount)} and any like it were read as an amount and the next value, as other rows have "
            "them. If it is one amount, cancel the payment and write the amount with a point."
        )
        self._grid.reading.warnings.add("amounts before a number", text, number)
