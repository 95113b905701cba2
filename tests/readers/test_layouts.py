import datetime as dt

import openpyxl
import pytest

from absa_bridge.readers import limits
from absa_bridge.readers.cells import text
from absa_bridge.readers.columns import LayoutUse
from absa_bridge.readers.table import ReadOptions, Table
from absa_bridge.settings.layouts import Layout
from tests.readers.files import read, refusal, saved
from tests.readers.workbooks import fill
from tests.support.payroll import ANELE, BEN, COLUMNS, HEADER, report


def use(values=None, columns=None, **more):
    layout = Layout(columns=COLUMNS | (columns or {}), **more)
    return LayoutUse("payroll", layout, {"period": "03"} if values is None else values)


def workbook(folder, *rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    change(fill(book.active, [["Net pay"], [*HEADER.split(","), "Day"], *rows]))
    book.save(folder / "pay.xlsx")
    return folder / "pay.xlsx"


def test_a_row_for_nothing_is_skipped_only_if_the_layout_says_so(tmp_path):
    file = report(tmp_path, "E1,Anele,250655,1,0.00", "E2,Ben,250655,2,5.00")
    assert "skip_zero" in refusal(file, layout=use())
    rows, (warning,) = read(file, layout=use(skip_zero=True))
    assert ([row.id for row in rows], "PAY-03-E1" in warning) == (["PAY-03-E2"], True)
    assert "row 3" in refusal(report(tmp_path, "E1,Anele,250655,x,0.00"), layout=use(skip_zero=True))


def test_workbook_reads_as_its_csv(tmp_path):
    book = workbook(tmp_path, [1001, "Anele", 51001, 62000006701, 100.1], ["Total", None, None, None, 100.1])
    rows, warnings = read(book, layout=use())
    assert (rows, warnings) == read(report(tmp_path, "1001,Anele,051001,62000006701,100.10"), layout=use())
    assert (rows[0].id, rows[0].payee, rows[0].reference) == ("PAY-03-1001", "1001", "SALARY 03")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",Anele,250655,1,1.00", "row 3, id (from Emp Code): is empty"),
        ("#N/A,Anele,250655,1,1.00", 'id (from Emp Code): "#N/A" is a spreadsheet\'s error'),
        ("1.2E+11,Anele,250655,1,1.00", 'id (from Emp Code): "1.2E+11" was shortened'),
        ("E1,Anele,250655,6.2E+10,1.00", 'row 3, Acc No: "6.2E+10" was shortened'),
        ("E1,Anele,250655,1,1,234.00", "values may have shifted"),
        ("Total,Anele,250655,1,1.00", "marks a totals row"),
    ],
)
def test_rules_of_reading_apply_to_the_cell_behind_a_template(tmp_path, row, message):
    assert message in refusal(report(tmp_path, row), layout=use())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True), "is hidden"),
        (lambda sheet: setattr(sheet.column_dimensions["E"], "hidden", True), "amount column is hidden"),
        (lambda sheet: sheet.merge_cells("F3:F4"), "is merged"),
        (lambda sheet: sheet.cell(3, 1, 1.1), "makes 1.1 of 1.10"),
    ],
)
def test_rules_of_workbooks_apply_too(tmp_path, change, message):
    rows = [[code, "Anele", 250655, 1, 1, dt.date(2027, 3, 1)] for code in ("E1", "E2")]
    assert message in refusal(workbook(tmp_path, *rows, change=change), layout=use(columns={"date": "{Day}"}))


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (use({}), 'needs "period", and no such value is set'),
        (use({"period": " "}), "is empty"),
        (use({"period": "03", "perod": "03"}), 'no use for the value "perod"'),
        (use({"period": "03", "nett pay": "5"}), "a value of that name is set too"),
        (use({"period": "a very long period"}), "its reference"),
        (use(columns={"date": "{Pay Day}"}), 'needs "Pay Day"'),
        (use(columns={"id": "PAY-{period}"}), "uses no column"),
        (use(columns={"amount": "{Nett Pay}0"}), "must be one column"),
        (use(columns={"ammount": "1"}), "is not one of the columns"),
        (use(header=False), '"Emp Code" is not set'),
        (use(total_row=True), "has no total row"),
        (use(cents=True), "not a whole number of cents"),
        (
            use(translate={"branch_code": {"FNB": "250655"}}),
            "not one of the values that the layout translates",
        ),
    ],
)
def test_layout_that_does_not_fit_is_refused(tmp_path, layout, message):
    assert message in refusal(report(tmp_path, ANELE), layout=layout)


@pytest.mark.parametrize("size", [1, 4000])
@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([ANELE, BEN, "Grand Total,2 employees,,,300.00"], None),
        ([ANELE, "Total for Sales,,,,100.00", BEN, "Subtotal,,,,200.00", ",Company totals,,,300"], None),
        (["Total,,,,300.00", ANELE, BEN], None),
        ([ANELE, "Total,,,,300.00"], "total of R300.00 in row 4, but the rows above it add up to R100.00"),
        (["Total,,,,300.00", ANELE], "the rows below it add up to R100.00"),
        ([ANELE, "Total,,,,100.00", BEN], "R200.00 below its last total"),
        ([ANELE, "Total,,,,#REF!"], "spreadsheet's error"),
    ],
)
def test_total_row_is_the_control_total(tmp_path, monkeypatch, size, rows, fault):
    monkeypatch.setattr(limits, "BATCH_CHARACTERS", size)
    if fault:
        assert fault in refusal(report(tmp_path, *rows), layout=use())
    else:
        assert [row.payee for row in read(report(tmp_path, *rows), layout=use(total_row=True))[0]] == [
            "E1",
            "E2",
        ]


def test_payee_named_total_is_paid(tmp_path):
    (row,), _ = read(report(tmp_path, "S1,Total,250655,1,5.00"), layout=use())
    assert row.account_name == "Total"


def test_cents_keep_their_leading_zeros_meaning(tmp_path):
    rows, _ = read(report(tmp_path, "E1,A,250655,1,5", "E2,B,250655,1,000012345"), layout=use(cents=True))
    assert [row.amount_cents for row in rows] == [5, 12345]


def test_name_may_lack_one_of_its_parts(tmp_path):
    file = report(tmp_path, f"{ANELE},", f"{BEN},B J", header=f"{HEADER},Initials")
    rows, _ = read(file, layout=use(columns={"account_name": "{Initials} {Employee Name}"}))
    assert [row.account_name for row in rows] == ["Anele", "B J Ben"]


@pytest.mark.parametrize(("in_file", "in_layout"), [("ë", "e\u0308"), ("e\u0308", "ë")])
def test_an_accent_is_the_same_in_either_of_its_spellings(tmp_path, in_file, in_layout):
    file = report(tmp_path, f"{ANELE},Re{in_file}l", header=f"{HEADER},Kategorie{in_file}")
    columns = {"account_type": f"{{Kategorie{in_layout}}}"}
    layout = use(columns=columns, translate={"account_type": {f"Re{in_layout}l": "savings"}})
    assert [row.account_type for row in read(file, layout=layout)[0]] == [2]


def test_layout_reads_any_importers_columns(tmp_path):
    layout = LayoutUse(
        "people", Layout(header=False, columns={"who": "{2} of {town}"}), {"town": "Prince Albert"}
    )
    table = Table(
        saved(tmp_path, "1;Ann\n"), {"who": lambda cell: text(cell, "a name")}, ReadOptions(layout=layout)
    )
    assert list(table.rows()) == [(1, {"who": "Ann of Prince Albert"})]
