"""What the readers of every type of file share."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from absa_bridge.readers import limits
from absa_bridge.readers.cells import Unusable
from absa_bridge.readers.dates import DateOrder
from absa_bridge.readers.problems import Problems, Unreadable, Warnings, shown
from absa_bridge.readers.total_rows import TotalRows
from absa_bridge.settings.layouts import Layout

TOO_MANY_ROWS = f"it has more than the limit of {limits.ROWS:,} rows. Split it into several files."

_DECORATION = re.compile(r"[\s_\-.:*\u200b\ufeff]+")
# It would hide the first column's name, and a hidden `date` pays early.
_MISREAD_MARK = "\ufeff".encode().decode("cp1252")
_NAME_ENCODING = (
    "Save it as UTF-8, or name its encoding "
    "(--encoding on the command line, or the setting import.encoding): "
    'cp1252 for Excel\'s plain "CSV", utf-16 for its "Unicode Text".'
)


class LayoutUse(NamedTuple):
    """A layout, saved or not, with the values that are set for one file."""

    name: str
    layout: Layout
    values: Mapping[str, str]


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    layout: LayoutUse | None = None
    needs_id_numbers: bool = False
    """A payment's ID number will be verified, so a bad one refuses the file."""


@dataclass(frozen=True)
class Column:
    read: Callable[[object], Any]
    """Returns the cleaned value or raises `BadValue`."""
    required: bool = True
    default: Any = None
    """The value of an optional column that is absent or empty."""
    money: bool = False
    """Marks the amount, which a totals row has and an unquoted comma splits."""
    shortcut: Callable[[Sequence[Any]], Sequence[Any] | None] | None = None
    """Does what `read` does for many cells at once, or returns None."""
    outer_only: bool = False
    """Only the JSON object around the rows can give it."""
    currency: str | None = None
    """The amount's ISO code. A workbook may show this currency's sign."""
    currency_column: str | None = None
    """For minor units, whose row names the currency. Only one without decimals may show its sign."""
    in_capitals: bool = False
    """A layout puts the cells behind it in capitals, so that an export in another case gives the same."""
    free_text: bool = False
    """A layout may make it of cells of which some are empty, as initials can be."""


class Nesting(NamedTuple):
    """A JSON object that has rows in a list under `key`, and gives them its other fields."""

    key: str
    columns: Mapping[str, str]
    """Its fields' names, and the columns that they fill."""


class Chunk(NamedTuple):
    """Rows as they are in the file, by column."""

    rows: Sequence[int]
    cells: Mapping[str, Sequence[Any]]
    excused: Callable[[int], bool] = lambda index: False
    """Whether the row at this index, which has a bad value, is no data at all, as a totals row is not."""
    label: Callable[[int], str] = lambda index: ""
    """Helps to find the row at this index, where its number is not enough."""


class EmptyCells:
    """Counts cells that take no room in the file, but take time and memory here."""

    def __init__(self) -> None:
        self._left = limits.EMPTY_CELLS
        self._row = 0

    def add(self, row: int, count: int) -> None:
        if row != self._row:
            self._row = row
            self._left = min(self._left + limits.EMPTY_CELLS_A_ROW, limits.EMPTY_CELLS)
        self._left -= count
        if self._left < 0:
            raise Unreadable(
                f"by row {row} it has more empty cells than the limit, because of a value or a header far to "
                "the right. Delete the columns to the right of the table."
            )


def plain_name(name: str) -> str:
    """`Account Number`, `accountNumber` and `account_number` are one name."""
    return _DECORATION.sub("", unicodedata.normalize("NFC", name)).casefold()


@dataclass
class FileReading:
    """One pass over one file."""

    path: Path
    columns: Mapping[str, Column]
    options: ReadOptions
    nesting: Nesting | None
    on_progress: Callable[[float], None] | None
    can_hold: bool = False
    """Whether the caller holds `doubtful_rows` for a person. If not, such rows are refused."""
    on_unknown_column: Callable[[str], None] = lambda name: None
    behind: Mapping[str, Sequence[str]] | None = None
    """With a layout, `columns` are the file's own, and this has those behind each of the importer's."""
    doubtful_rows: set[int] = field(default_factory=set)
    problems: Problems = field(init=False)
    warnings: Warnings = field(init=False)

    def __post_init__(self) -> None:
        self.problems = Problems(self.path.name)
        self.warnings = Warnings(self.path.name)
        self.required = [name for name, column in self.columns.items() if column.required]
        self.layout = self.options.layout.layout if self.options.layout else None
        self.in_header = list(self.columns) if self.layout else self.required
        self.totals: TotalRows | None = None
        if self.layout and any(column.money for column in self.columns.values()):
            self.totals = TotalRows(
                self.problems, self.warnings, in_cents=self.layout.cents, required=self.layout.total_row
            )
        self._names = {
            plain_name(name): name for name, column in self.columns.items() if not column.outer_only
        }

    def column_named(self, name: object) -> str | None:
        if isinstance(name, Unusable):
            name = name.given
        return self._names.get(plain_name(name)) if isinstance(name, str) else None

    def sources_of(self, name: str) -> Sequence[str]:
        return [name] if self.behind is None else self.behind.get(name, ())

    def warn_of_column(self, name: object) -> None:
        from difflib import get_close_matches

        self.on_unknown_column(str(name))
        if use := self.options.layout:
            if plain_name(str(name)) in map(plain_name, use.values):
                raise Unreadable(
                    f"it has a column {shown(name)}, and a value of that name is set too. "
                    "To use the column, set no value. Otherwise rename the value in the layout."
                )
            return
        alike = get_close_matches(plain_name(str(name)[:100]), self._names, n=1)
        hint = f" If it is {self._names[alike[0]]}, rename it." if alike else ""
        self.warnings.add("unknown columns", f"column {shown(name)} is not known and was ignored.{hint}")

    def progress(self, fraction: float) -> None:
        if self.on_progress:
            self.on_progress(min(fraction, 1.0))

    def progress_in(self, file: TextIO) -> None:
        self.progress(file.buffer.tell() / max(self.path.stat().st_size, 1))

    def refuse_too_many_lines(self) -> None:
        """Counting takes a moment, where reading and storing up to the limit would take a minute."""
        with self.path.open("rb") as file:
            lines = sum(block.count(b"\n") for block in iter(partial(file.read, limits.MB), b""))
        if lines > limits.ROWS + limits.HEADER_WITHIN:
            raise Unreadable(TOO_MANY_ROWS)

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        """The file from after its byte-order mark, with line ends as they are."""
        encoding = self.options.encoding or "UTF-8"
        wrong = f"it is not {shown(encoding)[1:-1]} text"
        with self.path.open("rb") as binary:
            try:
                file = io.TextIOWrapper(binary, encoding, newline="")
            except (LookupError, ValueError):
                raise Unreadable(f"{shown(encoding)} is not an encoding. {_NAME_ENCODING}") from None
            try:
                start = file.read(4)
                if "\0" in start:
                    raise Unreadable(f"{wrong}: it has NUL bytes, as UTF-16 does. {_NAME_ENCODING}")
                if start.startswith(_MISREAD_MARK):
                    raise Unreadable(
                        f"{wrong}: it has UTF-8's byte-order mark. "
                        "Name that encoding (--encoding utf-8 on the command line)."
                    )
                file.seek(0)
                file.read(start.startswith("\ufeff"))
                yield file
            except UnicodeDecodeError as error:
                near = error.object[max(error.start - 20, 0) : error.end + 10].decode(
                    "ascii", "backslashreplace"
                )
                raise Unreadable(f"{wrong}, near {shown(near)}. {_NAME_ENCODING}") from None
            except UnicodeError:
                raise Unreadable(f"{wrong}. {_NAME_ENCODING}") from None
