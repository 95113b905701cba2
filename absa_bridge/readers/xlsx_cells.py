"""The parts of an xlsx workbook that its sheets share.

openpyxl's streaming mode does not tell which rows are hidden or which formulas have no result, believes a
sheet's stated size, and keeps every text as an object. So the workbook is read here.
"""

import posixpath
import re
from array import array
from typing import NamedTuple

from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from absa_bridge.readers import limits
from absa_bridge.readers.cells import Unusable
from absa_bridge.readers.columns import EmptyCells
from absa_bridge.readers.problems import Unreadable
from absa_bridge.readers.xlsx_styles import STRUCK, Styles, strikes
from absa_bridge.readers.xlsx_xml import DAMAGED, Attributes, Package

TRUE = ("1", "true")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


class Sheet(NamedTuple):
    name: str
    part: str
    hidden: bool


class Workbook:
    """A part that nothing links to is looked for under its usual name."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.sheets: list[Sheet] = []
        self.empty_cells = EmptyCells()
        self.worked_out = True
        """False if the program that wrote it leaves the formulas to whoever opens it."""
        main = self._find(self._links(""), "officeDocument", "xl/workbook.xml")
        if main not in package:
            raise Unreadable(
                "it is a zip archive, or is damaged: it has no workbook in it. Unpack it, or save it again."
            )
        links, epoch = self._links(main), WINDOWS_EPOCH
        for name, attributes in package.elements(main):
            if name == "workbookPr" and attributes.get("date1904") in TRUE:
                epoch = MAC_EPOCH
            elif name == "calcPr" and attributes.get("fullCalcOnLoad") in TRUE:
                self.worked_out = False
            elif name == "sheet":
                self._add_sheet(attributes, links)
        self.texts = _SharedTexts(package, self._find(links, "sharedStrings", "xl/sharedStrings.xml"))
        self.styles = Styles(package.elements(self._find(links, "styles", "xl/styles.xml")), epoch)

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by id."""
        folder, file = posixpath.split(part)
        return {
            link["Id"]: (
                posixpath.basename(link["Type"]),
                posixpath.normpath(posixpath.join(folder, link["Target"].replace("\\", "/"))).lstrip("/"),
            )
            for name, link in self.package.elements(posixpath.join(folder, "_rels", f"{file}.rels"))
            if name == "Relationship"
        }

    def _find(self, links: dict[str, tuple[str, str]], kind: str, usual: str) -> str:
        return next((part for its, part in links.values() if its == kind and part in self.package), usual)

    def _add_sheet(self, attributes: Attributes, links: dict[str, tuple[str, str]]) -> None:
        hidden = attributes.get("state", "visible") != "visible"
        usual = "" if links else f"xl/worksheets/sheet{len(self.sheets) + 1}.xml"
        kind, part = links.get(attributes.get("id", ""), ("worksheet", usual))
        # An old macro leaves a hidden sheet that has no part.
        if kind != "worksheet" or (hidden and not part):
            return
        if len(self.sheets) == limits.WORKBOOK_SHEETS:
            raise Unreadable(f"it has more than {limits.WORKBOOK_SHEETS:,} sheets. Save the one as CSV.")
        if any(self.package.same(part, sheet.part) for sheet in self.sheets):
            raise Unreadable(DAMAGED)
        self.sheets.append(Sheet(attributes["name"], part, hidden))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


class TextParser:
    """Gathers the text of one cell or shared string, without its phonetic hints."""

    def __init__(self) -> None:
        self._wanted = False
        self._clear_text()

    def _clear_text(self) -> None:
        self._text = ""
        self._phonetic = self._run_is_struck = self._struck = False

    def _start_in_text(self, name: str, attributes: Attributes) -> None:
        if name == "t":
            self._wanted = not self._phonetic
        elif name == "r":
            self._phonetic = self._run_is_struck = False
        elif name == "rPh":
            self._phonetic = True
        elif strikes(name, attributes):
            self._run_is_struck = True

    def _gather(self, text: str) -> None:
        if self._wanted:
            self._text += text
            if self._run_is_struck and text.strip():
                self._struck = True
            if len(self._text) > limits.ROW_LENGTH:
                raise Unreadable(
                    f"a cell has more than the limit of {limits.ROW_LENGTH:,} characters. Empty it."
                )


class _SharedTexts(TextParser):
    """Held in one block of bytes: a full day has millions, and as objects they would not fit in memory."""

    def __init__(self, package: Package, part: str) -> None:
        super().__init__()
        self._bytes = bytearray()
        self._ends = array("I", [0])
        self._are_struck = bytearray()
        self._long: dict[str, str] = {}
        if part in package:
            most = limits.WORKBOOK_TEXT_BYTES
            for _ in package.parse(part, most, self._start_in_text, self._end, self._gather):
                pass

    def __getitem__(self, index: int) -> str | Unusable:
        if index < 0:
            raise IndexError(index)
        text = self._bytes[self._ends[index] : self._ends[index + 1]].decode(errors="surrogatepass")
        if len(text) > 100:  # Otherwise each of the cells that share it would hold a copy.
            text = self._long.setdefault(text, text)
        return Unusable(text, STRUCK) if self._are_struck[index] else text

    def _end(self, name: str) -> None:
        self._wanted = False
        if name == "si":
            # One character past the limit is enough to refuse it, however many cells share it.
            self._bytes += unescaped(self._text)[: limits.FIELD_LENGTH + 1].encode(errors="surrogatepass")
            self._ends.append(len(self._bytes))
            self._are_struck.append(self._struck)
            self._clear_text()
