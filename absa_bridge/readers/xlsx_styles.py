"""The styles of a workbook, as far as they change what a person reads in a cell."""

import datetime as dt
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from openpyxl.styles.numbers import BUILTIN_FORMATS

from absa_bridge.readers.cells import Unusable
from absa_bridge.readers.xlsx_formats import Format, read_format
from absa_bridge.readers.xlsx_xml import Attributes

STRUCK = "is crossed out, so it may not be meant. Delete it, or remove the strikethrough."

# Excel shows these in the currency of the computer that opens them, whichever sign the file has.
_LOCAL_CURRENCY = (5, 6, 7, 8, 42, 44)
_SIGN = re.compile(r"(?<!\[)[$£€¥]")
_LISTS = ("numFmts", "fonts", "cellStyleXfs", "cellXfs", "dxfs", "extLst")


class Style(NamedTuple):
    format: Format
    struck: bool

    def applied(self, value: object) -> object:
        if isinstance(value, float):
            value = self.format.number(value)
        elif self.format.text_fault and isinstance(value, str):
            value = Unusable(value, self.format.text_fault)
        return Unusable(str(value).removesuffix(".0"), STRUCK) if self.struck else value


def strikes(name: str, attributes: Attributes) -> bool:
    return name == "strike" and attributes.get("val") not in ("0", "false")


class Styles:
    def __init__(self, elements: Iterable[tuple[str, Attributes]], epoch: dt.datetime) -> None:
        self._epoch = epoch
        self._codes = {**BUILTIN_FORMATS, 44: BUILTIN_FORMATS[42]}  # openpyxl's 44 lacks its semicolons
        self._struck_fonts: list[bool] = []
        self._formats: list[int] = []
        self._fonts: list[int] = []
        self.misleading_rules: list[bool] = []
        """For each style that conditional formatting can give, whether `misleads` holds."""
        self.of_cell = lru_cache(maxsize=4096)(self._of_cell)
        within = ""
        for name, attributes in elements:
            if name in _LISTS:
                within = name
            else:
                self._note(within, name, attributes)

    def misleads(self, name: str, attributes: Attributes) -> bool:
        """Whether this element of a style crosses a cell out, or shows something other than its value."""
        if name == "numFmt":
            shown = self._format(int(attributes["numFmtId"]), attributes.get("formatCode"))
            return any(isinstance(shown.number(size), Unusable) for size in (1.0, 1e3, 1e6))
        return strikes(name, attributes)

    def _note(self, within: str, name: str, attributes: Attributes) -> None:
        if (within, name) == ("numFmts", "numFmt"):
            self._codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")
        elif (within, name) == ("fonts", "font"):
            self._struck_fonts.append(False)
        elif within == "fonts" and strikes(name, attributes):
            self._struck_fonts[-1] = True
        elif (within, name) == ("cellXfs", "xf"):
            self._formats.append(int(attributes.get("numFmtId", 0)))
            self._fonts.append(int(attributes.get("fontId", 0)))
        elif (within, name) == ("dxfs", "dxf"):
            self.misleading_rules.append(False)
        elif within == "dxfs" and self.misleads(name, attributes):
            self.misleading_rules[-1] = True

    def _format(self, number: int, code: str | None = None) -> Format:
        code = (code or self._codes.get(number, ""))[:255]
        return read_format(_SIGN.sub("", code) if number in _LOCAL_CURRENCY else code, self._epoch)

    def _of_cell(self, style: str) -> Style | None:
        """None for a style that changes nothing."""
        index = int(style or 0)
        if not 0 <= index < len(self._formats):
            return None
        shown, font = self._format(self._formats[index]), self._fonts[index]
        struck = any(self._struck_fonts[font : font + 1])
        return Style(shown, struck) if struck or shown != (float, None) else None
