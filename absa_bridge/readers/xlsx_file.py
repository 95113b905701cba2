"""Picks the sheet of a workbook that has the rows, and reads it."""

from collections.abc import Iterator
from io import FileIO
from itertools import islice
from typing import Any, NamedTuple

from absa_bridge.readers import limits
from absa_bridge.readers.cells import is_blank
from absa_bridge.readers.columns import Chunk, FileReading
from absa_bridge.readers.header import Grid, Header, NumberedRow, find_header, is_empty
from absa_bridge.readers.problems import Unreadable, listed, shown
from absa_bridge.readers.xlsx_cells import Sheet, Workbook
from absa_bridge.readers.xlsx_sheet import NO_RESULT, ZERO_RESULT, Area, SheetReader, SheetRow
from absa_bridge.readers.xlsx_xml import DAMAGED, FAULTS, Package, PackageFile

_SHEET_OPTION = "as the sheet to read (--sheet on the command line)"
_HIDDEN_ROW = "is hidden or filtered out, so it may not be meant. Show the row, or delete it."
_MERGED = "is merged with the cells below it. Unmerge them, and give each row its own value."
_COVERED = "is covered by a merged cell, so its value cannot be seen. Unmerge the cells."
_RESTYLED = (
    "has conditional formatting that may cross it out or show another value. "
    "Delete the rows that are not to be paid, and clear that rule."
)


class _SheetSummary(NamedTuple):
    """What the top of a sheet shows."""

    sheet: Sheet
    header: Header | None
    has_data: bool


def chunks(reading: FileReading) -> Iterator[Chunk]:
    with PackageFile(FileIO(reading.path)) as file:
        try:
            workbook = Workbook(Package(file))
            chosen = _choose(reading, [_look(reading, workbook, sheet) for sheet in workbook.sheets])
        except FAULTS:
            raise Unreadable(DAMAGED) from None
        grid, reader = Grid(reading, chosen.header), SheetReader(workbook, chosen.sheet)
        for chunk in grid.chunks(_rows(grid, workbook, reader)):
            yield chunk
            reading.progress(reader.done)


def top_rows(reading: FileReading) -> Iterator[list[list[Any]]]:
    """The first rows of each sheet, or of the one that is named."""
    with PackageFile(FileIO(reading.path)) as file:
        try:
            workbook = Workbook(Package(file))
            looks = [_SheetSummary(sheet, None, has_data=False) for sheet in workbook.sheets]
            for look in looks if reading.options.sheet is None else [_by_name(looks, reading.options.sheet)]:
                rows = (row.cells for row in SheetReader(workbook, look.sheet) if not is_empty(row.cells))
                yield list(islice(rows, limits.HEADER_WITHIN))
        except FAULTS:
            raise Unreadable(DAMAGED) from None


def _look(reading: FileReading, workbook: Workbook, sheet: Sheet) -> _SheetSummary:
    filled = _filled_rows(reading, workbook, SheetReader(workbook, sheet))
    top = [(row.number, row.cells) for row in islice(filled, limits.HEADER_WITHIN + 1)]
    header = find_header(reading, top)
    # A sheet whose header has a misspelt name or two is still meant to be paid.
    is_table = header is not None and len(header.missing) <= len(reading.required) // 2
    return _SheetSummary(sheet, header, has_data=is_table and header is not None and top[-1][0] > header.row)


def _choose(reading: FileReading, looks: list[_SheetSummary]) -> _SheetSummary:
    name = reading.options.sheet
    if name is None and reading.layout:
        name = reading.layout.sheet
    chosen = _by_content(looks) if name is None else _by_name(looks, name)
    for look in looks:
        if look is not chosen and look.header:
            reading.warnings.add("sheets that were not read", f"sheet {shown(look.sheet.name)} was not read.")
    return chosen


def _by_name(looks: list[_SheetSummary], name: str) -> _SheetSummary:
    for look in looks:
        if look.sheet.name.strip().casefold() == name.strip().casefold():
            return look
    names = listed(look.sheet.name for look in looks)
    raise Unreadable(f"it has no sheet {shown(name)}. Name one of {names} {_SHEET_OPTION}.")


def _by_content(looks: list[_SheetSummary]) -> _SheetSummary:
    if not looks:
        raise Unreadable(DAMAGED)
    tables = [look for look in looks if look.has_data]
    names = listed(look.sheet.name for look in tables)
    if len(tables) > 1:
        raise Unreadable(f"sheets {names} each have rows to import. Name one at a time {_SHEET_OPTION}.")
    if tables and tables[0].sheet.hidden:
        raise Unreadable(f"its rows are on the hidden sheet {names}. Show it, or name it {_SHEET_OPTION}.")
    return tables[0] if tables else min(looks, key=_faults_of_header)


def _faults_of_header(look: _SheetSummary) -> float:
    return len(look.header.missing) if look.header else float("inf")


def _filled_rows(reading: FileReading, workbook: Workbook, reader: SheetReader) -> Iterator[SheetRow]:
    """Leaves out empty rows, and a template's spare ones, which hold only formulas that give 0."""
    for row in reader:
        if not all(cell is ZERO_RESULT or cell is NO_RESULT or is_blank(cell) for cell in row.cells):
            yield row
            continue
        # Formulas that were never worked out may be a whole payment.
        unknown = row.cells.count(NO_RESULT) + (0 if workbook.worked_out else row.cells.count(ZERO_RESULT))
        if unknown >= len(reading.required):
            yield row


def _rows(grid: Grid, workbook: Workbook, reader: SheetReader) -> Iterator[NumberedRow]:
    required = [grid.places[name] for name in grid.reading.required]
    complete = bytearray()  # 1 at the number of each row that has every required value
    for number, cells, hidden in _filled_rows(grid.reading, workbook, reader):
        if number <= grid.header.row:
            continue
        if hidden:
            grid.reading.problems.add(number, None, None, _HIDDEN_ROW)
            continue
        fitted = cells if len(cells) == grid.width else grid.fit(number, cells)
        complete += bytes(number - len(complete))
        complete.append("" not in map(fitted.__getitem__, required))
        yield number, fitted
    if grid.money in reader.hidden_columns:
        raise Unreadable("its amount column is hidden, so it may not be the one that is meant. Show it.")
    for name, at in grid.places.items():
        _refuse_merges(grid, name, [area for area in reader.merges if at in area.columns], complete)
        for area in reader.restyled:
            if at in area.columns and (row := complete.find(1, area.rows.start, area.rows.stop)) > 0:
                grid.reading.problems.add(row, name, None, _RESTYLED)


def _refuse_merges(grid: Grid, name: str, merges: list[Area], complete: bytearray) -> None:
    for columns, rows in merges:
        is_first = grid.places[name] == columns.start
        if name in grid.reading.required:
            # A value can stay in the file after its cell was merged into another.
            if (row := complete.find(1, rows.start + is_first, rows.stop)) > 0:
                grid.reading.problems.add(row, name, None, _COVERED)
        elif is_first and len(rows) > 1 and rows.start > grid.header.row:
            # Only the first row has the value, so the others would lose their date and go early.
            grid.reading.problems.add(min(rows.start, limits.ROWS), name, None, _MERGED)
