"""What a reader has to say about a file, in bounded memory and safe to print."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from absa_bridge.errors import InvalidInput
from absa_bridge.readers.cells import Unusable, is_blank
from absa_bridge.text import plural

LISTED_ROWS = 50
LISTED_WARNINGS = 10
_FAULTS_IN_A_ROW = 20
_SHOWN_LENGTH = 70


class Unreadable(Exception):
    """The rest of the file cannot be read. The text follows the file's name in a message."""


def escaped(text: str) -> str:
    """Escapes whatever a terminal or a log would act on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def clipped(text: str) -> str:
    return escaped(text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + "...")


def shown(value: object) -> str:
    """A user's value as it appears in a message."""
    if isinstance(value, list | dict):
        return "[...]" if isinstance(value, list) else "{...}"
    if isinstance(value, int) and not isinstance(value, bool):
        value = Decimal(value)
    return f'"{clipped(str(value).removesuffix(".0") if isinstance(value, float) else str(value))}"'


def listed(names: Iterable[object]) -> str:
    every = list(names)
    more = f" and {len(every) - 20:,} more" if len(every) > 20 else ""
    return ", ".join(map(shown, every[:20])) + more


def about(value: object, text: str) -> str:
    if isinstance(value, Unusable):
        value = value.given
    return text if is_blank(value) else f"{shown(value)} {text}"


class Problems:
    """Collects bad rows. It keeps the first 50 in the file's order, in whatever order they are added."""

    def __init__(self, file_name: str) -> None:
        self.file_name = escaped(file_name)
        self.count = 0
        self._is_bad = bytearray()
        self._listed: dict[int, list[str]] = {}
        self._last_listed = 0

    def __bool__(self) -> bool:
        return self.count > 0

    def add(self, row: int, column: str | None, value: object, text: str) -> None:
        """`text` follows the value: "is too long. Shorten it." A fault of a whole row has no column."""
        self._count(row)
        if len(self._listed) == LISTED_ROWS and row not in self._listed:
            if row > self._last_listed:
                return
            del self._listed[self._last_listed]
        lines = self._listed.setdefault(row, [])
        self._last_listed = max(self._listed)
        place = f"{self.file_name} row {row}, {column}" if column else f"{self.file_name} row {row}"
        line = escaped(f"{place}: {about(value, text)}")
        if line not in lines and len(lines) < _FAULTS_IN_A_ROW:
            lines.append(line)

    def check(self) -> None:
        """Raises `InvalidInput` if anything was added."""
        if self:
            raise InvalidInput("\n".join(self._report()), code="bad_rows")

    def refusal(self, text: str) -> InvalidInput:
        """The error for a fault of the whole file, with the bad rows that came before it."""
        return InvalidInput(
            "\n".join([f"{self.file_name}: {text}", *(self._report() if self else [])]), code="bad_file"
        )

    def _count(self, row: int) -> None:
        if row >= len(self._is_bad):
            self._is_bad.extend(bytes(row + 1 - len(self._is_bad)))
        self.count += not self._is_bad[row]
        self._is_bad[row] = True

    def _report(self) -> list[str]:
        lines = [f"{self.file_name} has {plural(self.count, 'bad row')}. Nothing was stored."]
        lines += [line for row in sorted(self._listed) for line in self._listed[row]]
        if self.count > len(self._listed):
            lines.append(f"... and {plural(self.count - len(self._listed), 'more bad row')}.")
        return lines


class Warnings:
    """Keeps the first few of each topic, and counts the rest."""

    def __init__(self, file_name: str) -> None:
        self._file_name = escaped(file_name)
        self._counts: Counter[str] = Counter()
        self._lines: dict[str, list[str]] = {}

    def add(self, topic: str, text: str, row: int | None = None) -> None:
        """`topic` finishes the sentence "and 3 more ..."."""
        self._counts[topic] += 1
        if self._counts[topic] <= LISTED_WARNINGS:
            place = self._file_name if row is None else f"{self._file_name} row {row}"
            self._lines.setdefault(topic, []).append(f"{place}: {text}")

    def lines(self) -> list[str]:
        lines = []
        for topic, kept in self._lines.items():
            lines += kept
            if more := self._counts[topic] - len(kept):
                lines.append(f"{self._file_name}: and {more:,} more {topic}.")
        return lines
