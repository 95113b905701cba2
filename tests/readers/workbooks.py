"""Workbooks for the readers' tests."""

import zipfile

from tests.readers.files import HEADER

SHEET = "xl/worksheets/sheet1.xml"
ROWS = [
    [*HEADER.split(","), "date"],
    ["P1", "eft", "A Naidoo", 250655, 62000000001, 526.8, "INV 1"],
    ["P2", "debit_order", "B Smit", 51001, "0012345678", 19.99, "INV 2"],
]


def fill(sheet, rows):
    for row in rows:
        sheet.append(row)
    return sheet


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(path, parts, packing=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", packing) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def rewritten(path, change, part=SHEET):
    parts = parts_of(path)
    return packed(path, parts | {part: change(parts[part].decode()).encode()})
