"""With a layout, a total row is the control total.

Each must equal the rows above it, back to the header or to an earlier total row. So subtotals work too. One
that stands above all rows must equal them all.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence

from absa_bridge.errors import InvalidInput
from absa_bridge.money import rand
from absa_bridge.readers.amounts import as_rand, total_cents
from absa_bridge.readers.cells import BadValue, is_blank
from absa_bridge.readers.problems import Problems, Warnings

_WORD = re.compile(r"\b(?:grand|sub|groot)?(?:totals?|totaal|totale|sum)\b", re.IGNORECASE)


def mentions_total(cell: object) -> bool:
    return isinstance(cell, str) and _WORD.search(cell) is not None


class TotalRows:
    def __init__(self, problems: Problems, warnings: Warnings, *, in_cents: bool, required: bool) -> None:
        self.checked: int | None = None
        """After `finish`: the sum of the rows, if a total row confirmed it."""
        self._problems = problems
        self._warnings = warnings
        self._in_cents = in_cents
        self._required = required
        self._noted: list[tuple[int, int]] = []
        self._sum = 0
        self._earlier_sums = {0}
        self._last_row: int | None = None
        self._covered = 0
        self._of_all: list[tuple[int, int]] = []
        self._fault: str | None = None

    def note(self, row: int, amount: object) -> None:
        if is_blank(amount):
            self._warnings.add("totals rows", "this total row has no amount, so it checks nothing.", row)
            return
        try:
            self._noted.append((row, total_cents(as_rand(amount) if self._in_cents else amount)))
        except BadValue as error:
            self._problems.add(row, "the total", amount, str(error))

    def add(self, rows: Sequence[int], amounts: Sequence[int]) -> None:
        """The good rows among which the total rows were just noted."""
        start = 0
        for row, stated in self._noted:
            end = bisect_left(rows, row)
            self._sum += sum(amounts[start:end])
            start = end
            if not self._sum:
                self._of_all.append((row, stated))
                continue
            if self._sum - stated not in self._earlier_sums:
                since = self._sum - self._covered or self._sum
                self._differs(row, stated, "the rows above it", since)
            self._earlier_sums.add(self._sum)
            self._last_row, self._covered = row, self._sum
        self._sum += sum(amounts[start:])
        self._noted.clear()

    def finish(self) -> None:
        for row, stated in self._of_all:
            if stated != self._sum:
                self._differs(row, stated, "the rows below it", self._sum)
        if not (self._fault or self._of_all):
            if self._last_row and self._covered != self._sum:
                rest = rand(self._sum - self._covered)
                self._fault = f"has rows for {rest} below its last total, in row {self._last_row}"
            elif self._required and not self._last_row:
                self._fault = "has no total row, and its layout needs one"
        if self._fault:
            raise InvalidInput(
                f"{self._problems.file_name} {self._fault}. A row may have been lost, added or changed. "
                "Export the file again. Nothing was stored.",
                code="control_totals",
            )
        if self._of_all or self._last_row:
            self.checked = self._sum

    def _differs(self, row: int, stated: int, which: str, found: int) -> None:
        self._fault = self._fault or (
            f"has a total of {rand(stated)} in row {row}, but {which} add up to {rand(found)}"
        )
