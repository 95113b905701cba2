"""Picks the sheet of a workbook that has the rows, and reads it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from zipfile import ZipFile

from absa_bridge.intake import limits
from absa_bridge.intake.grid import Grid, Header, NumberedRow, find_header, is_empty
from absa_bridge.intake.problems import Unreadable, listed, shown
from absa_bridge.intake.reading import Chunk, Reading
from absa_bridge.intake.xlsx import Merge, Sheet, SheetReader, Workbook
from absa_bridge.intake.xlsx_parts import DAMAGED, FAULTS

_HIDDEN_ROW = "is hidden or filtered out, so it may not be meant. Show the row, or delete it."


class _Look(NamedTuple):
    """What the top of a sheet shows."""

    sheet: Sheet
    header: Header | None
    has_data: bool


def chunks(reading: Reading) -> Iterator[Chunk]:
    with reading.path.open("rb") as file:
        try:
            workbook = Workbook(ZipFile(file))
            chosen = _choose(reading, [_look(reading, workbook, sheet) for sheet in workbook.sheets])
        except FAULTS:
            raise Unreadable(DAMAGED) from None
        grid, reader = Grid(reading, chosen.header), SheetReader(workbook, chosen.sheet)
        for chunk in grid.chunks(_rows(grid, reader)):
            yield chunk
            reading.progress(reader.done)


def _look(reading: Reading, workbook: Workbook, sheet: Sheet) -> _Look:
    filled = ((row.number, row.cells) for row in SheetReader(workbook, sheet) if not is_empty(row.cells))
    top = list(islice(filled, limits.HEADER_WITHIN + 1))
    header = find_header(reading, top)
    # A sheet whose header has a misspelt name or two is still meant to be paid.
    is_table = header is not None and len(header.missing) <= len(reading.required) // 2
    return _Look(sheet, header, has_data=is_table and header is not None and top[-1][0] > header.row)


def _choose(reading: Reading, looks: list[_Look]) -> _Look:
    chosen = _by_content(looks) if reading.options.sheet is None else _by_name(looks, reading.options.sheet)
    for look in looks:
        if look is not chosen and look.header:
            reading.warnings.add("sheets that were not read", f"sheet {shown(look.sheet.name)} was not read.")
    return chosen


def _by_name(looks: list[_Look], name: str) -> _Look:
    for look in looks:
        if look.sheet.name.strip().casefold() == name.strip().casefold():
            return look
    names = listed(look.sheet.name for look in looks)
    raise Unreadable(f"it has no sheet {shown(name)}. Give --sheet one of {names}.")


def _by_content(looks: list[_Look]) -> _Look:
    if not looks:
        raise Unreadable(DAMAGED)
    tables = [look for look in looks if look.has_data]
    names = listed(look.sheet.name for look in tables)
    if len(tables) > 1:
        raise Unreadable(f"sheets {names} each have rows to import. Name one at a time with --sheet.")
    if tables and tables[0].sheet.hidden:
        raise Unreadable(f"its rows are on the hidden sheet {names}. Show it, or name it with --sheet.")
    return tables[0] if tables else min(looks, key=_faults_of_header)


def _faults_of_header(look: _Look) -> float:
    return len(look.header.missing) if look.header else float("inf")


def _rows(grid: Grid, reader: SheetReader) -> Iterator[NumberedRow]:
    for number, cells, hidden in reader:
        if number <= grid.header.row:
            continue
        if hidden and not is_empty(cells):
            grid.reading.problems.add(number, None, None, _HIDDEN_ROW)
        else:
            yield number, cells if len(cells) == grid.width else grid.fit(number, cells)
    _refuse_merges(grid, reader.merges)


def _refuse_merges(grid: Grid, merges: list[Merge]) -> None:
    """Only the first row has a merged cell's value, so the others would lose their date and go early."""
    for merge in merges:
        names = [name for name, at in grid.places.items() if at == merge.columns.start]
        if names and merge.rows.start > grid.header.row and names[0] not in grid.reading.required:
            text = "is merged with the cells below it. Unmerge them, and give each row its own value."
            grid.reading.problems.add(min(merge.rows.start, limits.ROWS), names[0], None, text)
