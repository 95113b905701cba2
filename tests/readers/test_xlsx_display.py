"""What a person sees in a workbook is what is read, or the cell is refused."""

import re

import openpyxl
import pytest
import xlsxwriter
from openpyxl.formatting.rule import FormulaRule, Rule
from openpyxl.styles import Font
from openpyxl.styles.differential import DifferentialStyle
from openpyxl.styles.numbers import BUILTIN_FORMATS, NumberFormat

from tests.readers.files import PAYMENTS, payments, read, refusal
from tests.readers.workbooks import ROWS, fill, rewritten

STRUCK = Font(strike=True)


@pytest.fixture
def sheet():
    return fill(openpyxl.Workbook().active, ROWS)


@pytest.fixture
def save(sheet, tmp_path):
    def save():
        sheet.parent.save(tmp_path / "pay.xlsx")
        return tmp_path / "pay.xlsx"

    return save


def with_amount(path, cell):
    return rewritten(path, lambda xml: re.sub('<c r="F2".*?</c>', f'<c r="F2" {cell}</c>', xml))


@pytest.mark.parametrize(
    "cell",
    [
        't="inlineStr"><v>15</v><is><t>526.80</t></is>',
        't="inlineStr"><is><t>526.80</t></is><v>15</v>',
        't="str"><v>526.80</v><is><t>526.80</t></is>',
        't="inlineStr"><is><r><rPr><strike val="0"/></rPr><t>526.80</t></r></is>',
        "><f>9204.8-8678</f><v>526.7999999999993</v>",
    ],
)
def test_a_cell_is_read_as_the_one_value_that_it_shows(save, cell):
    assert payments(with_amount(save(), cell)) == PAYMENTS


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("><v>15</v><v>00</v>", "two values"),
        ("><v>15</v><is><t>16</t></is>", "two values"),
        ('t="inlineStr"><is><t>15</t></is><is><t>16</t></is>', "two values"),
        ("><f>1</f><v>1419.7555</v>", "never rounded"),
        ("><f>1</f><v>1419.75001</v>", "never rounded"),
        ("><f>1</f><v>-1.8E-12</v>", "is zero"),
        ("><f>1</f><v>0</v>", "saved result is 0"),
    ],
)
def test_a_cell_without_one_plain_amount_is_refused(save, cell, cause):
    assert re.search(f"row 2, amount: .*{cause}", refusal(with_amount(save(), cell)))


@pytest.mark.parametrize(
    "code",
    [
        *(BUILTIN_FORMATS[number] for number in (1, 4, 5, 7, 8, 39, 40, 42, 43, 44, 49)),
        '"R"#,##0.00',
        r"R\ #,##0.00;[Red]\-R\ #,##0.00",
        r"[$R-1C09]\ #,##0.00",
        r"#,##0.00\ [$ZAR]",
        r"#\ ###\ ##0.00",
        r'_-"R"* #,##0.00_-;\-"R"* #,##0.00_-;_-"R"* "-"??_-;_-@_-',
        '[Blue][$-409]0.00;(0.00);"nil"',
        '[>=1000000]0.0,,"m";0.00',
    ],
)
def test_a_plain_or_rand_format_is_read(sheet, save, code):
    sheet["F1"].number_format = sheet["F2"].number_format = code
    assert payments(save()) == PAYMENTS


@pytest.mark.parametrize(
    "code",
    [
        r"[$USD]\ #,##0.00",
        '"$"#,##0.00',
        "[$$-409]#,##0.00",
        "[$R$-416] 0.00",
        "0.00 €",
        '0.00" cancelled"',
        '0"000"',
        '"9"0',
        r"0\.00",
        "#,##0,",
        "0,.00",
        "0.0,,",
        "0.0%;-0.0%",
        '0"%"',
        "-0.00",
        "(0.00)",
        "# ?/?",
        ";;;",
        '"paid"',
        '[<100]0.00;0.00"k"',
        "[<100]0.00;[<200]0.00",
    ],
)
def test_a_format_that_shows_something_else_is_refused(sheet, save, code):
    sheet["F2"].number_format = code
    assert re.search("row 2, amount: .*(has the format|is a percentage)", refusal(save()))


@pytest.mark.parametrize(("place", "code"), [("A2", '"OLD-"@'), ("G2", "0;0;0;"), ("E2", '"40"0')])
def test_a_format_that_adds_to_or_hides_another_value_is_refused(sheet, save, place, code):
    sheet[place].number_format = code
    assert "has the format" in refusal(save())


def test_an_account_may_be_shown_in_groups(sheet, save):
    sheet["E2"].number_format = r"000\-0000\-0000"
    assert payments(save()) == PAYMENTS


@pytest.mark.parametrize("place", ["A3", "C3", "F3", "H1"])
def test_a_crossed_out_cell_is_refused(sheet, save, place):
    sheet[place].font = STRUCK
    assert re.search(f"row {place[1]}.* is crossed out", refusal(save()))


def test_styles_outside_the_payments_change_nothing(sheet, save):
    sheet["I1"], sheet["I2"] = "note", 5
    sheet["I2"].font = sheet["H2"].font = STRUCK
    sheet["I2"].number_format = '"$"0'
    sheet.conditional_formatting.add("I2:I9 A4:H9", FormulaRule(["TRUE"], font=STRUCK))
    sheet.conditional_formatting.add("A2:H9", FormulaRule(["TRUE"], font=Font(bold=True)))
    assert payments(save()) == PAYMENTS


@pytest.mark.parametrize("inline_strings", [False, True])
def test_text_that_is_crossed_out_in_part_is_refused(tmp_path, inline_strings):
    path = tmp_path / "pay.xlsx"
    with xlsxwriter.Workbook(path, {"constant_memory": inline_strings}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ROWS[0])
        sheet.write_row(1, 0, ROWS[1])
        sheet.write_rich_string("F2", book.add_format({"font_strikeout": True}), "15", "20")
        sheet.write_row(2, 0, ROWS[2])
    assert refusal(path).splitlines()[1:] == [
        'pay.xlsx row 2, amount: "1520" is crossed out, so it may not be meant. '
        "Delete it, or remove the strikethrough."
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda sheet: setattr(sheet.row_dimensions[3], "font", STRUCK), "row 3, id: .* crossed out"),
        (lambda sheet: setattr(sheet.column_dimensions["F"], "number_format", "0,"), "has the format"),
        (lambda sheet: setattr(sheet.column_dimensions["F"], "hidden", True), "amount column is hidden"),
    ],
)
def test_the_style_of_a_row_or_column_counts(sheet, save, change, cause):
    change(sheet)
    assert re.search(cause, refusal(save()))


@pytest.mark.parametrize("style", [{"font": STRUCK}, {"numFmt": NumberFormat(170, "[$USD] 0.00")}])
def test_conditional_formatting_that_may_mislead_is_refused(sheet, save, style):
    rule = Rule("expression", formula=['$I2="paid"'], dxf=DifferentialStyle(**style))
    sheet.conditional_formatting.add("F3:F99", rule)
    assert "row 3, amount: has conditional formatting" in refusal(save())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('<row r="3"', '<row r="3" ht="0"', "row 3: is hidden"),
        ("</sheetData>", '</sheetData><mergeCell ref="F2:F3"/>', "row 3, amount: is covered"),
        ("</sheetData>", '</sheetData><mergeCell ref="E2:F2"/>', "row 2, amount: is covered"),
        (
            "</sheetData>",
            "</sheetData><x14:conditionalFormatting><x14:cfRule><x14:dxf><font><strike/></font></x14:dxf>"
            "</x14:cfRule><xm:sqref>F:F</xm:sqref></x14:conditionalFormatting>",
            "row 2, amount: has conditional formatting",
        ),
    ],
)
def test_a_value_that_cannot_be_seen_is_refused(save, old, new, cause):
    assert cause in refusal(rewritten(save(), lambda xml: xml.replace(old, new)))


def test_spare_template_rows_are_skipped(sheet, save):
    sheet["F4"] = sheet["F5"] = "=J4-K4"
    fill(sheet.parent.create_sheet("Blank form"), [ROWS[0], [None] * 5 + ["=J2-K2"]])
    path = rewritten(save(), lambda xml: re.sub("<v ?/>|<v></v>", "<v>0</v>", xml, count=1))
    assert [row[1:] for row in read(path)[0]] == PAYMENTS


def test_a_whole_row_of_zeros_is_spare_only_if_its_formulas_were_worked_out(sheet, save):
    sheet.append(["=Data!A1"] * 7)
    path = rewritten(save(), lambda xml: re.sub("<v ?/>|<v></v>", "<v>0</v>", xml))
    assert "row 4, amount: is a formula" in refusal(path)
    rewritten(path, lambda xml: xml.replace('fullCalcOnLoad="1"', ""), "xl/workbook.xml")
    assert payments(path) == PAYMENTS
