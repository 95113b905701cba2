"""The package around a workbook's sheets: its parts, its look-alikes and its limits."""

import zipfile

import pytest
import xlsxwriter

from tests.readers.files import FIRST, HEADER, PAYMENTS, payments, refusal, saved
from tests.readers.workbooks import ROWS, SHEET, packed, parts_of, rewritten
from tests.support import caps

LINKS = "xl/_rels/workbook.xml.rels"
TEXTS = "xl/sharedStrings.xml"


@pytest.fixture
def path(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "pay.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
    return tmp_path / "pay.xlsx"


@pytest.mark.parametrize("spell", [str.upper, "/{}".format, lambda name: name.replace("/", "\\")])
def test_a_part_is_found_however_it_is_spelt(path, spell):
    assert payments(packed(path, {spell(name): part for name, part in parts_of(path).items()})) == PAYMENTS


@pytest.mark.parametrize("part", ["xl/styles.xml", "_rels/.rels", LINKS, "[Content_Types].xml"])
def test_a_part_that_holds_no_values_may_be_missing(path, part):
    parts = parts_of(path)
    del parts[part]
    assert payments(packed(path, parts)) == PAYMENTS


@pytest.mark.parametrize("part", [TEXTS, SHEET])
def test_a_part_that_holds_values_may_not(path, part):
    parts = parts_of(path)
    del parts[part]
    assert "damaged" in refusal(packed(path, parts))


def test_two_parts_with_one_name_are_refused(path):
    parts = parts_of(path)
    assert "damaged" in refusal(packed(path, parts | {SHEET.upper(): parts[SHEET]}))


@pytest.mark.parametrize(
    ("part", "cause"),
    [("content.xml", ".ods"), ("xl/workbook.bin", ".xlsb"), ("pay.csv", "zip archive")],
)
def test_another_kind_of_package_is_named(path, part, cause):
    assert cause in refusal(packed(path, {part: b"x"}))


@pytest.mark.parametrize("name", ["pay.xls", "pay.xlsx", "pay.csv"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\ufeff\n<HTML xmlns:x='x'><body>", "web page"),
        ("<table><tr>".encode("utf-16"), "web page"),
        ('<?xml version="1.0"?><!DOCTYPE html>', "web page"),
        ("MIME-Version: 1.0\n", "web page"),
        ('<?xml version="1.0"?><Workbook xmlns="x"><Table>', "XML Spreadsheet"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
        ("%PDF-1.7", "PDF"),
    ],
)
def test_another_kind_of_file_is_named_whatever_it_is_called(tmp_path, name, content, cause):
    assert cause in refusal(saved(tmp_path, content, name))


def in_sheet(xml):
    return lambda path: rewritten(path, lambda old: old.replace("</sheetData>", xml() + "</sheetData>"))


def nested(part):
    return lambda path: rewritten(path, lambda _: "<a>" * 3_000_000, part)


def many_sheets(path):
    sheets = '<sheet name="again" r:id="rId1"/>' * 400
    return rewritten(path, lambda xml: xml.replace("</sheets>", sheets + "</sheets>"), "xl/workbook.xml")


def one_long_text(path):
    rewritten(path, lambda xml: xml.replace("<t>id</t>", f"<t>{'😀' * 1000}</t>"), TEXTS)
    return in_sheet(lambda: ("<row>" + '<c t="s"><v>0</v></c>' * 16_000 + "</row>") * 4)(path)


def wide_header(path):
    return saved(path.parent, f"{HEADER}{',' * 50_000}note\n" + f"{FIRST}\n" * 20_000)


TOO_MUCH = {
    "nested sheet": (nested(SHEET), "damaged"),
    "nested texts": (nested(TEXTS), "damaged"),
    "nested styles": (nested("xl/styles.xml"), "damaged"),
    "column XFD": (in_sheet(lambda: '<row><c r="XFD4"><v>1</v></c></row>' * 20_000), "far to the right"),
    "wide CSV header": (wide_header, "far to the right"),
    "one long text in many cells": (one_long_text, "no column id"),
    "attribute names": (in_sheet(lambda: "".join(f'<a b{n}=""/>' for n in range(50_000))), "damaged"),
    "column styles": (in_sheet(lambda: '<col min="1" max="16384" hidden="1"/>' * 100_000), "damaged"),
    "merges": (in_sheet(lambda: "".join(f'<mergeCell ref="A{n}"/>' for n in range(1, 100_002))), "merged"),
    "one part for many sheets": (many_sheets, "damaged"),
    "many parts": (lambda path: packed(path, {f"{n:0999}": b"" for n in range(3000)}), "more parts"),
    "many large parts": (lambda path: packed(path, dict.fromkeys("abc", b" " * 9_000_000)), "unpacks to"),
    "bzip2": (lambda path: packed(path, parts_of(path), zipfile.ZIP_BZIP2), "damaged"),
}
CAPPED = """
import sys
from pathlib import Path
from absa_bridge.errors import InvalidInput
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.readers.table import ReadOptions
cap(megabytes=150)
for name in sys.argv[1:]:
    try:
        print(sum(len(one.id) for one in PaymentFile(Path(name), ReadOptions()).batches()), "rows")
    except InvalidInput as error:
        print(str(error).splitlines()[0])
"""


@pytest.mark.slow
def test_a_small_file_that_would_cost_much_is_refused_in_little_memory(path):
    files = [
        make(saved(path.parent, path.read_bytes(), f"{case}.xlsx")) for case, (make, _) in TOO_MUCH.items()
    ]
    for line, (case, (_, cause)) in zip(caps.script(CAPPED, *files), TOO_MUCH.items(), strict=True):
        assert cause in line.partition(": ")[2], case


def test_one_note_in_the_last_column_is_only_named(path):
    rewritten(path, lambda xml: xml.replace("</c></row></s", '</c><c r="XFD3"><v>1</v></c></row></s'))
    assert payments(path) == PAYMENTS
