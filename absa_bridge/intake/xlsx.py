"""The sheets of an xlsx workbook as rows of values.

openpyxl's streaming mode does not tell which rows are hidden or which formulas have no result, believes a
sheet's stated size, and keeps every text as an object. So the cells are read here.
"""

import datetime as dt
import posixpath
import re
from array import array
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from absa_bridge.intake import limits
from absa_bridge.intake.cells import WORKBOOK_DIGITS, Unusable
from absa_bridge.intake.problems import Unreadable
from absa_bridge.intake.reading import TOO_MANY_ROWS
from absa_bridge.intake.xlsx_parts import DAMAGED, Attributes, LocalNames, elements, parse

_TRUE = ("1", "true")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_NO_RESULT = Unusable(
    "",
    "is a formula whose saved result is missing or 0. Open the workbook in a spreadsheet, check it and save.",
)


class Sheet(NamedTuple):
    name: str
    part: str
    hidden: bool


class SheetRow(NamedTuple):
    number: int
    cells: list[Any]
    hidden: bool


class Merge(NamedTuple):
    """Columns count from 0, as places in a row do."""

    columns: range
    rows: range


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.sheets: list[Sheet] = []
        self._epoch = WINDOWS_EPOCH
        main = next((part for kind, part in self._links("").values() if kind == "officeDocument"), "")
        links = self._links(main)
        for name, attributes in elements(archive, main):
            if name == "workbookPr" and attributes.get("date1904") in _TRUE:
                self._epoch = MAC_EPOCH
            elif name == "sheet" and links[attributes["id"]][0] == "worksheet":
                hidden = attributes.get("state", "visible") != "visible"
                self.sheets.append(Sheet(attributes["name"], links[attributes["id"]][1], hidden))
        parts = dict(links.values())
        self.texts = _SharedTexts(archive, parts.get("sharedStrings"))
        self.number_readers = self._number_readers(parts["styles"]) if "styles" in parts else {}

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by id."""
        folder, file = posixpath.split(part)
        return {
            link["Id"]: (
                posixpath.basename(link["Type"]),
                posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/"),
            )
            for name, link in elements(self.archive, posixpath.join(folder, "_rels", f"{file}.rels"))
            if name == "Relationship"
        }

    def _number_readers(self, part: str) -> dict[str, Callable[[float], object]]:
        """By style, for the styles that change what a number means."""
        formats = {str(number): code for number, code in BUILTIN_FORMATS.items()}
        styles: list[str] = []
        section = ""
        for name, attributes in elements(self.archive, part):
            if name in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
                section = name
            elif (section, name) == ("numFmts", "numFmt"):
                formats[attributes["numFmtId"]] = attributes["formatCode"][:255]
            elif (section, name) == ("cellXfs", "xf"):
                styles.append(attributes.get("numFmtId", "0"))
        readers = {number: self._number_reader(code) for number, code in formats.items()}
        return {str(style): reader for style, number in enumerate(styles) if (reader := readers.get(number))}

    def _number_reader(self, code: str) -> Callable[[float], object] | None:
        if is_date_format(code):
            return partial(_date, self._epoch)
        if re.fullmatch("00+", code):
            return partial(_with_zeros, len(code))
        if code.endswith("%"):
            return _percentage
        return _scientific if "E+" in code.upper() else None


@lru_cache(maxsize=1024)
def _date(epoch: dt.datetime, number: float) -> object:
    try:
        return from_excel(number, epoch)
    except (OverflowError, ValueError):
        return Unusable(f"{number:.15g}", "is formatted as a date but is none. Change the cell's format.")


def _with_zeros(width: int, number: float) -> object:
    exact = number.is_integer() and 0 <= number < 10**WORKBOOK_DIGITS
    return f"{number:0{width}.0f}" if exact else number


def _percentage(number: float) -> object:
    return Unusable(f"{number * 100:.15g}%", "is a percentage. Change the cell's format and check its value.")


def _scientific(number: float) -> object:
    """Opening a CSV that has 6.20123E+10 gives such a cell, whose lost digits have become zeros."""
    shortened = f"{number:.5E}"
    return shortened if float(shortened) == number else number


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


class _TextParser:
    """Gathers the text of one cell or shared string, without its phonetic hints."""

    def __init__(self) -> None:
        self._names = LocalNames()
        self._text = ""
        self._wanted = False
        self._phonetic = False

    def _gather(self, text: str) -> None:
        if self._wanted:
            self._text += text
            if len(self._text) > limits.ROW_LENGTH:
                raise Unreadable(
                    f"a cell has more than the limit of {limits.ROW_LENGTH:,} characters. Empty it."
                )


class _SharedTexts(_TextParser):
    """Held in one block of bytes: a full day has millions, and as objects they would not fit in memory."""

    def __init__(self, archive: ZipFile, part: str | None) -> None:
        super().__init__()
        self._bytes = bytearray()
        self._ends = array("I", [0])
        if part:
            for _ in parse(archive, part, limits.WORKBOOK_TEXT_BYTES, self._start, self._end, self._gather):
                pass

    def __getitem__(self, index: int) -> str:
        if index < 0:
            raise IndexError(index)
        return _unescaped(self._bytes[self._ends[index] : self._ends[index + 1]].decode())

    def _start(self, name: str, _: Attributes) -> None:
        name = self._names[name]
        self._phonetic = self._phonetic or name == "rPh"
        self._wanted = name == "t" and not self._phonetic

    def _end(self, name: str) -> None:
        self._wanted = False
        if self._names[name] == "si":
            self._bytes += self._text.encode()
            self._ends.append(len(self._bytes))
            self._text, self._phonetic = "", False


class SheetReader(_TextParser):
    """Yields the rows that hold anything. `merges` is complete once they have all been read."""

    def __init__(self, workbook: Workbook, sheet: Sheet) -> None:
        super().__init__()
        self.done = 0.0
        self.merges: list[Merge] = []
        self._workbook = workbook
        self._sheet = sheet
        self._rows: list[SheetRow] = []
        self._row = SheetRow(0, [], False)
        self._cell: Attributes = {}
        self._column = 0
        self._formula = False

    def __iter__(self) -> Iterator[SheetRow]:
        archive, part = self._workbook.archive, self._sheet.part
        for done in parse(archive, part, limits.WORKBOOK_SHEET_BYTES, self._start, self._end, self._gather):
            self.done = done
            yield from self._rows
            self._rows.clear()

    def _start(self, name: str, attributes: Attributes) -> None:
        name = self._names[name]
        if name == "c":
            self._cell, self._text = attributes, ""
            self._formula = self._phonetic = False
        elif name == "v" or name == "t":
            self._wanted = not self._phonetic
        elif name == "row":
            self._start_row(attributes)
        elif name == "f":
            self._formula = True
        elif name == "rPh":
            self._phonetic = True
        elif name == "mergeCell":
            left, top, right, bottom = (bound or 0 for bound in range_boundaries(attributes["ref"]))
            if bottom > top:
                self.merges.append(Merge(range(left - 1, right), range(top, bottom + 1)))

    def _start_row(self, attributes: Attributes) -> None:
        number = int(attributes.get("r", self._row.number + 1))
        if number <= self._row.number:
            raise Unreadable(DAMAGED)
        if number > limits.ROWS + limits.HEADER_WITHIN:
            raise Unreadable(TOO_MANY_ROWS)
        self._row = SheetRow(number, [], attributes.get("hidden") in _TRUE)
        self._column = 0

    def _end(self, name: str) -> None:
        self._wanted = False
        name = self._names[name]
        if name == "c":
            self._end_cell()
        elif name == "row" and self._row.cells:
            self._rows.append(self._row)

    def _end_cell(self) -> None:
        place = self._cell.get("r")
        column = column_index_from_string(place.rstrip("0123456789")) if place else self._column + 1
        if not self._column < column <= 16_384:
            raise Unreadable(DAMAGED)
        self._column = column
        value = self._value()
        if isinstance(value, str) and len(value) > limits.FIELD_LENGTH:
            # Many cells can share one long text, and each would hold a copy.
            value = Unusable(
                value[:100], f"is longer than the limit of {limits.FIELD_LENGTH:,} characters. Shorten it."
            )
        if value != "":
            cells = self._row.cells
            if len(cells) < column - 1:
                cells += [""] * (column - 1 - len(cells))
            cells.append(value)

    def _value(self) -> object:
        kind, text = self._cell.get("t", "n"), self._text
        # Programs that write formulas without working them out leave the result empty or 0.
        if self._formula and kind != "str" and text in ("", "0"):
            return _NO_RESULT
        if not text or kind in ("str", "inlineStr"):
            return _unescaped(text)
        if kind == "s":
            return self._workbook.texts[int(text)]
        if kind == "n":
            reader = self._workbook.number_readers.get(self._cell.get("s", "0"))
            return reader(float(text)) if reader else float(text)
        if kind == "d":
            return from_ISO8601(text)
        if kind == "b":
            return text in _TRUE
        return Unusable(text, "is a spreadsheet's error. Correct the formula and save again.")
