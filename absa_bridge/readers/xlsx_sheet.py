"""One sheet of an xlsx workbook as rows of the values that a person sees."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.datetime import from_ISO8601

from absa_bridge.readers import limits
from absa_bridge.readers.cells import Unusable, is_blank
from absa_bridge.readers.columns import TOO_MANY_ROWS
from absa_bridge.readers.problems import Unreadable
from absa_bridge.readers.xlsx_cells import TRUE, Sheet, TextParser, Workbook, unescaped
from absa_bridge.readers.xlsx_styles import STRUCK
from absa_bridge.readers.xlsx_xml import DAMAGED, Attributes

_COLUMNS = 16_384
_CHECK = "Open the workbook in a spreadsheet, check it and save."
NO_RESULT = Unusable("", f"is a formula whose saved result is missing. {_CHECK}")
ZERO_RESULT = Unusable("", f"is a formula whose saved result is 0. {_CHECK}")
_TOO_LONG = f"is longer than the limit of {limits.FIELD_LENGTH:,} characters. Shorten it."
_TWO_VALUES = "is one of two values that the file has for this cell. Type the value again and save."


class SheetRow(NamedTuple):
    number: int
    cells: list[Any]
    hidden: bool


class Area(NamedTuple):
    """Columns count from 0, as places in a row do."""

    columns: range
    rows: range


class SheetReader(TextParser):
    """Yields the rows that hold anything. The lists of areas are complete once they have all been read."""

    def __init__(self, workbook: Workbook, sheet: Sheet) -> None:
        super().__init__()
        self.done = 0.0
        self.merges: list[Area] = []
        self.restyled: list[Area] = []
        """Where conditional formatting may cross a cell out or show something other than its value."""
        self.hidden_columns: set[int] = set()
        self._workbook = workbook
        self._style = workbook.styles.of_cell
        self._sheet = sheet
        self._rows: list[SheetRow] = []
        self._row = SheetRow(0, [], False)
        self._row_style: str | None = None
        self._column_styles: dict[int, str] = {}
        self._columns_described = 0
        self._cell: Attributes = {}
        self._column = 0
        self._formula = False
        self._values: list[tuple[str, str]] = []
        self._rule_area = ""
        self._rule_misleads = False

    def __iter__(self) -> Iterator[SheetRow]:
        package, part = self._workbook.package, self._sheet.part
        for done in package.parse(part, limits.WORKBOOK_SHEET_BYTES, self._start, self._end, self._gather):
            self.done = done
            yield from self._rows
            self._rows.clear()

    def _start(self, name: str, attributes: Attributes) -> None:
        if name == "c":
            self._cell, self._formula, self._values = attributes, False, []
        elif name == "v" or name == "is" or name == "sqref":
            self._clear_text()
            self._wanted = name != "is"
        elif name == "row":
            self._start_row(attributes)
        elif name == "f":
            self._formula = True
        else:
            self._start_in_text(name, attributes)
            self._start_in_layout(name, attributes)

    def _end(self, name: str) -> None:
        self._wanted = False
        if name == "v" or name == "is":
            if len(self._values) > 2:
                raise Unreadable(DAMAGED)
            self._values.append(("struck" if self._struck else name, self._text))
        elif name == "c":
            self._end_cell()
        elif name == "row" and self._row.cells:
            self._rows.append(self._row)
            self._row = SheetRow(self._row.number, [], False)
        elif name == "sqref":
            self._rule_area = self._text
        elif name == "conditionalFormatting" and self._rule_misleads:
            for reference in self._rule_area.split():
                _add_area(self.restyled, reference)

    def _start_in_layout(self, name: str, attributes: Attributes) -> None:
        styles = self._workbook.styles
        if name == "col":
            self._describe_columns(attributes)
        elif name == "mergeCell":
            _add_area(self.merges, attributes["ref"])
        elif name == "conditionalFormatting":
            self._rule_area, self._rule_misleads = attributes.get("sqref", ""), False
        elif name == "cfRule" and "dxfId" in attributes:
            rule = int(attributes["dxfId"])
            self._rule_misleads |= any(styles.misleading_rules[rule : rule + 1])
        elif styles.misleads(name, attributes):  # A newer rule carries its own style.
            self._rule_misleads = True

    def _describe_columns(self, attributes: Attributes) -> None:
        columns = range(_COLUMNS)[int(attributes.get("min", 1)) - 1 : int(attributes.get("max", 0))]
        self._columns_described += len(columns)
        if self._columns_described > 10 * _COLUMNS:
            raise Unreadable(DAMAGED)
        if _is_hidden(attributes, "width"):
            self.hidden_columns.update(columns)
        if self._style(style := attributes.get("style", "0")):
            self._column_styles.update(dict.fromkeys(columns, style))

    def _start_row(self, attributes: Attributes) -> None:
        number = int(attributes.get("r", self._row.number + 1))
        if number <= self._row.number:
            raise Unreadable(DAMAGED)
        if number > limits.ROWS + limits.HEADER_WITHIN:
            raise Unreadable(TOO_MANY_ROWS)
        self._row = SheetRow(number, [], _is_hidden(attributes, "ht"))
        self._row_style = attributes.get("s")
        self._column = 0

    def _end_cell(self) -> None:
        place = self._cell.get("r")
        column = column_index_from_string(place.rstrip("0123456789")) if place else self._column + 1
        if not self._column < column <= _COLUMNS:
            raise Unreadable(DAMAGED)
        self._column = column
        value = self._value()
        if value == "":
            return
        if isinstance(value, str) and len(value) > limits.FIELD_LENGTH:
            value = Unusable(value[:100], _TOO_LONG)
        cells = self._row.cells
        if gap := column - 1 - len(cells):
            self._workbook.empty_cells.add(self._row.number, gap)
            cells += [""] * gap
        cells.append(self._styled(value))

    def _styled(self, value: object) -> object:
        own = self._cell.get("s")
        if own is None and (inherited := self._row_style or self._column_styles.get(self._column - 1)):
            # Spreadsheets differ on whether such a cell takes its row's or column's style.
            style = self._style(inherited)
            if style and _is_usable(value) and isinstance(seen := style.applied(value), Unusable):
                return seen
        style = self._style(own or "0")
        return style.applied(value) if style and _is_usable(value) else value

    def _value(self) -> object:
        kind, values = self._cell.get("t", "n"), self._values
        if len(values) > 1:
            inline = [each for each in values if each[0] != "v"]
            values = inline if kind == "inlineStr" and inline else values
            if len({text for _, text in values}) > 1:
                return Unusable(values[0][1][:100], _TWO_VALUES)
        source, text = values[-1] if values else ("v", "")
        if source == "struck":
            return Unusable(text[:100], STRUCK)
        # Programs that write formulas without working them out leave the result empty or 0.
        if self._formula and kind != "str" and text in ("", "0", "0.0", "-0"):
            return ZERO_RESULT if text else NO_RESULT
        if not text or source == "is" or kind in ("str", "inlineStr"):
            return unescaped(text)
        if kind == "s":
            return self._workbook.texts[int(text)]
        if kind == "n":
            return float(text)
        if kind == "d":
            return from_ISO8601(text)
        if kind == "b":
            return text in TRUE
        return Unusable(text[:100], "is a spreadsheet's error. Correct the formula and save again.")


def _is_usable(value: object) -> bool:
    return not isinstance(value, Unusable) and not is_blank(value)


def _is_hidden(attributes: Attributes, size: str) -> bool:
    return attributes.get("hidden") in TRUE or float(attributes.get(size) or 1) == 0


def _add_area(areas: list[Area], reference: str) -> None:
    if len(areas) == limits.WORKBOOK_AREAS:
        raise Unreadable(
            f"a sheet has more than {limits.WORKBOOK_AREAS:,} merged or conditionally formatted ranges. "
            "Save it as CSV."
        )
    left, top, right, bottom = range_boundaries(reference)
    areas.append(
        Area(range((left or 1) - 1, right or _COLUMNS), range(top or 1, (bottom or limits.ROWS) + 1))
    )
