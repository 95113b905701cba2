"""The rules that find where an unquoted separator has shifted a CSV row's values.

1. A row with a value past the header's last column is refused.
2. So is a row with spare empty cells, if rows differ in length and the last column may be empty.
3. With commas, a whole amount before what could be its cents or thousands looks split: `12,50`, `1,234.56`.
4. Rows that look split are refused if any row's length is not the header's.
5. Otherwise they are in doubt if one could have shifted unnoticed: its second number has cents, or it ends in
   free text, and its kind, date and account type do not show that it is in place.
6. Rows in doubt are held if the file shows that such numbers have a column there, and refused if not.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import repeat

from absa_bridge.readers.header import SHIFTED, Grid, NumberedRow, is_empty
from absa_bridge.readers.problems import LISTED_ROWS, shown

_SHORT_NUMBER = re.compile(r"[0-9]{1,4}(?:\.[0-9]{1,2})?")
_SHORT_NUMBER_LINES = re.compile(rf"\n[^\S\n]*({_SHORT_NUMBER.pattern})[^\S\n]*(?=\n)")
_LOOKS_SPLIT = re.compile(r"(?i)(?:R|ZAR)?[0-9\s]+,(?:[0-9]{1,2}|[0-9]{3}(?:\.[0-9]{1,2})?)")
# Nobody groups thousands as 4500,101, but 1000,000 is how a million gets typed.
_BADLY_GROUPED = re.compile(r"[^0-9]*[0-9][0-9\s]{3,},(?![0-9]00)[0-9]{3}.*")
_SPLIT = "may be one amount that its comma split in two. Write the amount with a point, such as 1234.00."


class ShiftCheck:
    """Rules 2 and 4 to 6 depend on the whole file, so they are applied by `finish`."""

    def __init__(self, grid: Grid, separator: str) -> None:
        self._grid = grid
        self._width = grid.width
        self._problems = grid.reading.problems
        in_cents = grid.reading.layout is not None and grid.reading.layout.cents
        self._amount = grid.money if separator == "," and not in_cents else None
        self._ends_in_free_text = grid.ends_in_free_text
        self._lengths: set[int] = set()
        self._padded: list[tuple[int, int]] = []
        self._look_split: dict[int, str] = {}
        """The first rows of rule 3, for messages."""
        self._doubtful = array("I")
        # Each says whether the numbers have cents: whole references excuse no `1,234.56`.
        self._could_shift: set[bool] = set()
        self._numbers_follow: set[bool] = set()
        self._digits: set[int] = set()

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
        if all(map(str.count, columns[self._amount], repeat("."))):
            # None looks split, but they may show the column that excuses a row of another block.
            tails = _SHORT_NUMBER_LINES.findall("\n".join(["", *columns[self._amount + 1], ""]))
            self._numbers_follow.update(map(str.__contains__, tails, repeat(".")))
        else:
            for number, cells in zip(numbers, zip(*columns, strict=True), strict=True):
                self._look_for_split(number, cells, self._amount)

    def finish(self) -> None:
        reading = self._grid.reading
        if len(self._lengths) > 1:
            for number, length in self._padded:
                self._too_long(number, length)
        if not self._lengths <= {self._width}:
            for number, amount in self._look_split.items():
                self._problems.add(number, None, amount, _SPLIT)
        elif self._could_shift:
            # Running numbers have one, two and three digits, which the ends of one writer's amounts do not.
            if self._digits >= {1, 2, 3}:
                self._numbers_follow.add(False)
            is_column = self._could_shift <= self._numbers_follow
            for number in self._doubtful:
                both = self._look_split.get(number)
                if is_column and reading.can_hold:
                    what = shown(both) if both else "the amount with the next value"
                    reading.warnings.add("amounts in doubt", f"{what} {_SPLIT} If new, it is held.", number)
                    reading.doubtful_rows.add(number)
                else:
                    self._problems.add(number, None, both, _SPLIT)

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
        if not _SHORT_NUMBER.fullmatch(tail := cells[at + 1].strip()):
            return
        both = f"{cells[at].strip()},{tail}"
        looks_split = _LOOKS_SPLIT.fullmatch(both)
        if looks_split and len(self._look_split) <= LISTED_ROWS:
            self._look_split[number] = both
        if not looks_split or _BADLY_GROUPED.fullmatch(both) or self._grid.shows_no_shift(cells, at):
            self._numbers_follow.add("." in tail)
            return
        self._doubtful.append(number)
        self._digits.add(len(tail))
        # A single digit is more likely an account's type.
        if "." in tail or (self._ends_in_free_text and len(tail) > 1 and cells[-1].strip()):
            self._could_shift.add("." in tail)

    def _too_long(self, number: int, length: int) -> None:
        text = f'has {length} cells and the header has {self._width}, {SHIFTED}, such as "1,234.56".'
        self._problems.add(number, None, None, text)
