import datetime as dt
import random
import re
from contextlib import suppress

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import MAC_EPOCH

from absa_bridge.errors import InvalidInput
from tests.readers.files import HEADER, PAYMENTS, payments, read, refusal, saved
from tests.readers.workbooks import ROWS, fill, rewritten


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    fill(book.active, ROWS)
    return book


@pytest.fixture
def save(book, tmp_path):
    def save():
        book.save(tmp_path / "pay.xlsx")
        return tmp_path / "pay.xlsx"

    return save


def test_a_workbook_reads_as_the_clean_csv(book, save):
    book.active.insert_rows(1, 2)
    book.active["A1"] = "February"
    book.active.append(["Total", None, None, None, None, "=SUM(F4:F5)"])
    rows, warnings = read(save())
    assert [row[1:] for row in rows] == PAYMENTS
    assert [row.row for row in rows] == [4, 5]
    assert warnings == ["pay.xlsx row 6: this is a totals row and was skipped."]


@pytest.mark.parametrize("inline_strings", [False, True])
def test_rich_text_escapes_and_worked_out_formulas_are_read(tmp_path, inline_strings):
    path = tmp_path / "pay.xlsx"
    with xlsxwriter.Workbook(path, {"constant_memory": inline_strings}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ROWS[0])
        sheet.write_row(1, 0, ROWS[1])
        sheet.write_rich_string("C2", "A ", book.add_format({"bold": True}), "Naidoo")
        sheet.write_formula("F2", "=1", None, 526.8000000000001)
        sheet.write_row(2, 0, ROWS[2])
        sheet.write("C3", "B\x0bSmit")
    assert payments(path) == PAYMENTS


@pytest.mark.parametrize("mac", [False, True])
def test_a_date_cell_is_that_day(book, save, mac):
    if mac:
        book.epoch = MAC_EPOCH
    book.active["H2"] = dt.date(2027, 2, 3)
    assert read(save())[0][0].date == dt.date(2027, 2, 3)


def test_zeros_that_a_format_shows_are_kept(book, save):
    book.active["E3"] = 12345678
    book.active["E3"].number_format = "0000000000"
    assert payments(save()) == PAYMENTS


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub('<dimension ref="[^"]*"', '<dimension ref="A1:B2"', xml),
        lambda xml: re.sub(' r="[^"]*"', "", xml),
        lambda xml: re.sub("<(/?)(?=[a-z])", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    ],
    ids=["wrong size", "no places", "prefixes"],
)
def test_other_programs_sheets_lose_no_row(save, change):
    assert payments(rewritten(save(), change)) == PAYMENTS


@pytest.mark.parametrize(
    ("place", "value", "number_format", "cause"),
    [
        ("E2", 1234567890123456, "General", "15 digits"),
        ("E2", 62012300000, "0.00E+00", "shortened"),
        pytest.param("C2", "x" * 1001, "General", "limit of 1,000", id="long"),
        ("F2", 1.005, "0.00", "never rounded"),
        ("F2", 526.8, "yyyy-mm-dd", "is a date"),
        ("F2", 0.15, "0%", '"15%" is a percentage'),
        ("F2", True, "General", "neither text nor a number"),
        ("G2", "#REF!", "General", "spreadsheet's error"),
        ("H2", "=TODAY()", "General", "row 2, date: is a formula"),
        ("H2", 1e20, "yyyy-mm-dd", "formatted as a date"),
        ("I2", "INV 1", "General", "may have shifted"),
    ],
)
def test_a_doubtful_cell_is_refused(book, save, place, value, number_format, cause):
    book.active[place] = value
    book.active[place].number_format = number_format
    assert cause in refusal(save())


def test_a_note_beside_the_table_is_named_and_ignored(book, save):
    book.active["K2"] = "#REF!"
    rows, (warning,) = read(save())
    assert len(rows) == 2
    assert "column 11 has no header" in warning


def test_a_hidden_row_is_neither_paid_nor_dropped(book, save):
    book.active.row_dimensions[3].hidden = True
    assert "row 3: is hidden or filtered out" in refusal(save())


def test_a_date_merged_over_rows_is_refused(book, save):
    book.active["H2"] = dt.date(2027, 2, 3)
    book.active.merge_cells("H2:H3")
    assert "row 2, date: is merged" in refusal(save())


def test_the_sheet_with_payments_is_found_and_the_others_are_named(book, save):
    fill(book.create_sheet("Notes", 0), [["Read me"]])
    book.create_sheet("Empty")
    rows, warnings = read(save())
    assert len(rows) == 2
    assert warnings == ['pay.xlsx: sheet "Notes" was not read.']


@pytest.mark.parametrize("amount", ["amount", "amuont"])
def test_two_sheets_with_payments_need_a_choice(book, save, amount):
    fill(book.create_sheet("March"), ROWS[:2])["F1"] = amount
    assert 'sheets "Sheet", "March" each have rows' in refusal(save())
    assert payments(save(), sheet="sheet") == PAYMENTS
    assert 'no sheet "April"' in refusal(save(), sheet="April")


def test_a_hidden_sheet_is_read_only_by_name(book, save):
    book.active.sheet_state = "hidden"
    book.create_sheet("Cover")
    book.active = 1
    assert "hidden sheet" in refusal(save())
    assert payments(save(), sheet="Sheet") == PAYMENTS


def test_a_sheet_that_unpacks_without_end_is_refused(save):
    path = rewritten(save(), lambda xml: xml.replace("</sheetData>", " " * 20_000_000 + "</sheetData>"))
    assert "unpacks to 20 MB" in refusal(path)


def test_entities_are_refused(save):
    path = rewritten(save(), lambda xml: '<!DOCTYPE a [<!ENTITY b "c">]>' + xml[xml.index("<worksheet") :])
    assert "damaged" in refusal(path)


def test_what_is_no_workbook_is_refused(save, tmp_path):
    assert "damaged" in refusal(saved(tmp_path, save().read_bytes()[:-100], "cut.xlsx"))
    assert "not an xlsx workbook" in refusal(saved(tmp_path, HEADER, "text.xlsx"))


def test_damage_gives_a_refusal_or_the_same_payments(save, tmp_path):
    chance = random.Random(2)
    whole = save().read_bytes()
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        with suppress(InvalidInput):
            assert payments(saved(tmp_path, bytes(damaged), "damaged.xlsx")) == PAYMENTS
