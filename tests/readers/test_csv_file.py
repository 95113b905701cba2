import random
from decimal import Decimal

import pytest

from absa_bridge.errors import InvalidInput
from absa_bridge.intake.payment_file import PaymentFile, payment_columns
from absa_bridge.readers import csv_file, limits
from absa_bridge.readers.table import ReadOptions, Table
from tests.readers.files import CLEAN, FIRST, HEADER, PAYMENTS, SECOND, payments, read, refusal, saved

SAME = {
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "Ctrl-Z": CLEAN + "\x1a",
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "\ufeff" + "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": f'"Payroll" of Feb; 2027,,\n\nTotal,546.79\n{CLEAN}',
    "empty rows": f"\n{HEADER}\n,,,,,,\n{FIRST}\n \n , , , , , , \n{SECOND}\n\n",
    "header's spelling": CLEAN.replace(
        HEADER, "ID,Kind,Account Name,branch-code,accountNumber,AMOUNT,Reference"
    ),
    "separator after rows": f"{HEADER},date\n{FIRST},,\n{SECOND},,\n",
    "separator after all": CLEAN.replace("\n", ",\n"),
    "empty cells left out": f"{HEADER},date,request\n{FIRST}\n{SECOND},\n",
    "line break in a name": CLEAN.replace("A Naidoo", '"A\r\nNaidoo"'),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    rows, warnings = read(saved(tmp_path, SAME[form]))
    assert [row[1:] for row in rows] == PAYMENTS
    assert warnings == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    path = saved(tmp_path, CLEAN.replace("A Naidoo", "Zoë").encode(encoding))
    assert "is not UTF-8 text" in refusal(path)
    assert "--encoding" in refusal(path)
    assert read(path, encoding=encoding)[0][0].account_name == "Zoë"


def test_a_byte_order_mark_in_another_encoding_hides_no_date(tmp_path):
    path = saved(tmp_path, f"\ufeffdate,{HEADER}\n2027-03-01,{FIRST}\n")
    assert "--encoding utf-8" in refusal(path, encoding="cp1252")


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(tmp_path, encoding):
    assert "is not an encoding" in refusal(saved(tmp_path, CLEAN), encoding=encoding)


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    content = "Title\n\n" + CLEAN.replace("A Naidoo", '"A\nNaidoo"').replace("P2", "\nP2")
    assert [row.row for row in read(saved(tmp_path, content))[0]] == [4, 6]


START = "P3,eft,C Zulu,250655,62000000003"


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\n{START},12,50,INV 3\n",
        f"{HEADER}\n{START},1,234.56,INV 3\n",
        f"{HEADER},\n{START},12,50,INV 3\n",
        f"{HEADER},note\n{START},12,50,INV 3,\n",
        f"{HEADER},note\n{START},1,234.56,INV 3\n",
        f"{HEADER},note\n{START},12,50,INV 3\n",
        f"{HEADER},request\n{START},1,234,INV 3\n{FIRST},R1\n",
        f"{HEADER.replace('amount,reference', 'reference,amount')},note\n{START},INV 3,12,50\n",
        f"{HEADER},note\n{START},12,50,INV 3\n{FIRST}\n",
        f"{HEADER},note\n{START},12.50,INV 3,4,\n{FIRST},\n",
        f"{HEADER},note\n{START},12,50,INV 3\n{START},12,5,INV 4\n",
        f"{HEADER},note\n{START},1,234.56,1003\n{START},12.50,1004,x\n",
        f"{HEADER},request,date,note\n{START},12,50,INV 3,,2027-03-01\n",
        f"{HEADER},note\n{START},12,50,43\n{START},12.50,44\n",
        f"{HEADER},note\n{START},1,500,RENT\n{START},12,50,INV 3\n",
        f"{HEADER},note\n{START},370,99,GRANT\n{START},370,100,GRANT\n",
        f"{HEADER},note\n{START},1,234.56,INV 1\n{START},2,500.5,INV 2\n",
        f"{HEADER},date\n{START},1,234.56,20270203\n",
        f"{HEADER},account_type\n{START},1,234.56,2\n",
        f"{HEADER},from_account\n{START},1,234.56,operating\n",
        f"{HEADER},date,note\n{START},1,500,20270203,2027-02-03\n",
        f"{HEADER},account_type,note\n{START},12,50,2,savings\n",
        f"{HEADER}\n{START},1,234.56\n{FIRST}\n",
        f"{HEADER},note\n{START},1,234.56,\n",
        f"{HEADER},note\n{START},1,500,RENT FEBRUARY 2027 UNIT 12\n{FIRST},x\n",
        f"{HEADER},request,date,note\n{START},1,500,RENT,,03/02/2027\n",
    ],
)
def test_an_unquoted_comma_never_pays(tmp_path, content):
    assert "pay.csv row 2: " in refusal(saved(tmp_path, content))


@pytest.mark.parametrize(("column", "cell"), [("", ""), (",note", ","), (",date", ",2027-02-03")])
def test_a_whole_amount_beside_a_short_reference_is_fine_where_nothing_shifted(tmp_path, column, cell):
    (row,), _ = read(saved(tmp_path, f"{HEADER}{column}\n{START},12,50{cell}\n"))
    assert (row.amount_cents, row.reference) == (1200, "50")


@pytest.mark.parametrize(
    ("columns", "ends"),
    [
        ("amount,reference,request", ["4500,101,FEB", "4600,200,FEB"]),
        ("amount,reference,note", ["850,12,rent", "850.50,13,rent"]),
        ("amount,reference,date,request", ["850,13,2027-02-03,FEB"]),
        ("amount,reference,request", [f"370,{number},FEB" for number in range(1, 301)]),
        ("amount,reference,date,request", ["850,12,,FEB", "850,13,2027-02-03,FEB"]),
        ("reference,amount,request", ["INV 1,850,12", "INV 2,850.50,12"]),
        ("reference,amount,vat", ["INV 1,800,104.35", "INV 2,4500,586.96"]),
    ],
)
def test_whole_amounts_before_a_column_that_shows_itself_to_be_numbers_are_read(tmp_path, columns, ends):
    lines = [HEADER.replace("amount,reference", columns), *(f"{START},{end}" for end in ends)]
    rows, _ = read(saved(tmp_path, "\n".join(lines)))
    at = columns.split(",").index("amount")
    assert [row.amount_cents for row in rows] == [Decimal(end.split(",")[at]) * 100 for end in ends]


IN_DOUBT = (
    f"{HEADER.replace('amount,reference', 'reference,amount,vat')}\n"
    f"{START},INV 1,1,234.56\n{START.replace('P3', 'P4')},INV 2,800.00,104.35\n"
)


def test_a_row_that_only_the_others_excuse_is_held_for_a_person(office, tmp_path):
    path = saved(tmp_path, IN_DOUBT)
    assert 'row 2: "1,234.56" may be one amount' in office("import", str(path)).stderr
    assert office.statuses() == {"P3": "held", "P4": "pending"}
    office("release", "P3", "--reason", "R1 is right")
    office("import", str(path))
    assert office.statuses() == {"P3": "pending", "P4": "pending"}


def test_an_importer_that_cannot_hold_refuses_a_row_in_doubt(tmp_path):
    table = Table(saved(tmp_path, IN_DOUBT), payment_columns(ReadOptions()), ReadOptions())
    with pytest.raises(InvalidInput, match=r"row 2: .* may be one amount"):
        list(table.rows())


@pytest.mark.parametrize(
    ("columns", "ends", "held"),
    [
        ("note", ["12,50,INV 3", "12,5,INV 4", "12.50,7,x"], {2, 3}),
        ("date,request", ["850,12,,FEB", "850,13,2027-02-03,FEB"], set()),
        ("date", ["850,12,2027-02-03", "850,13,"], set()),
        ("request", ["370.00,12,FEB", "370,INV 1,FEB"], set()),
    ],
)
def test_one_row_in_doubt_holds_all_that_look_like_it(tmp_path, columns, ends, held):
    lines = [f"{HEADER},{columns}", *(f"{START},{end}" for end in ends)]
    file = PaymentFile(saved(tmp_path, "\n".join(lines)), ReadOptions())
    assert sum(len(batch.id) for batch in file.batches()) == len(ends)
    assert file.doubtful_rows == held


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("A Naidoo", '"A Naidoo'), "row 2: has a quote that is not closed"),
        (CLEAN.replace("A Naidoo", '"A Naidoo').replace("B Smit", 'B Smit"'), "runs over several rows"),
        (CLEAN.replace("A Naidoo", '"A Naidoo') + f"{FIRST}\n" * 3000, "row 2 is longer than the limit"),
        (f"{HEADER},Amount\n{FIRST},1.00\n", "columns 6 and 8 of the header in row 1 are both amount"),
        (CLEAN.replace("amount", "value"), "has no column amount"),
        (f"{FIRST}\n{SECOND}\n", "it has no header"),
        (f"{FIRST}\n{HEADER}\n{SECOND}\n", "row 1: looks like data, but is above the header"),
        (CLEAN + HEADER.replace("amount,reference", "reference,amount"), "row 4, amount"),
        (CLEAN + ",,,,,546.79,\n", "row 4, id: is empty"),
        (CLEAN + FIRST.replace("P1", "TOTAL"), "marks a totals row"),
        (CLEAN.replace("A Naidoo", "x" * 1001), "limit of 1,000 characters"),
        (CLEAN + "x" * 200_000, "row 4 is longer than the limit"),
        (HEADER, "it has no payments"),
        ("", "it is empty"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, content, cause):
    assert cause in refusal(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("Total,,,,,546.79,", "row 4: this is a totals row"),
        (",,Grand total:,,,546.79", "row 4: this is a totals row"),
        (f"\ufeff{HEADER}", "row 4: the header is repeated"),
    ],
)
def test_a_row_that_is_no_payment_is_skipped_with_a_warning(tmp_path, line, warning):
    rows, (said,) = read(saved(tmp_path, CLEAN + line))
    assert [row[1:] for row in rows] == PAYMENTS
    assert warning in said


def test_a_payee_may_be_called_total(tmp_path):
    assert len(payments(saved(tmp_path, CLEAN.replace("B Smit", "Total")))) == 2


def test_reading_in_bulk_and_row_by_row_agree(tmp_path, monkeypatch):
    chance = random.Random(4)
    signs = [",", '"', '""', "\n", "\r\n", "\r", " ", "", ".", ",,,,,,\n"]

    def outcome(path):
        try:
            return read(path)[0]
        except InvalidInput as error:
            # Only the row-by-row reader drops spaces before a value, which a message then shows.
            return str(error).replace(" ", "")

    accepted = 0
    for _ in range(400):
        body = "".join(chance.choices([f"{FIRST},\n", f'{SECOND},"a, b"\n', f"{START},12,50,\r\n"], k=6))
        for _ in range(chance.randrange(3)):
            at = chance.randrange(len(body))
            body = body[:at] + chance.choice(signs) + body[at + chance.randrange(2) :]
        path = saved(tmp_path, f"{HEADER},note\n{body}")
        with monkeypatch.context() as patch:
            patch.setattr(limits, "BATCH_CHARACTERS", chance.randrange(1, 400))
            in_bulk = outcome(path)
        with monkeypatch.context() as patch:
            patch.setattr(csv_file, "even_columns", lambda *_: None)
            assert outcome(path) == in_bulk
        accepted += isinstance(in_bulk, list)
    assert 50 < accepted < 350


@pytest.mark.parametrize("size", [1, 64_000])
@pytest.mark.parametrize(
    ("shown_by", "in_doubt"), [("12.50, 7 ,x", "12,50,x"), ("8.00,1.04,x", "1,234.56,x")]
)
def test_a_row_in_doubt_is_held_whichever_block_shows_the_column(
    tmp_path, monkeypatch, size, shown_by, in_doubt
):
    monkeypatch.setattr(limits, "BATCH_CHARACTERS", size)
    path = saved(tmp_path, f"{HEADER},note\n{START},{shown_by}\n{START},{in_doubt}\n")
    file = PaymentFile(path, ReadOptions())
    assert sum(len(batch.id) for batch in file.batches()) == 2
    assert file.doubtful_rows == {3}
