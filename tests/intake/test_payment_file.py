import datetime as dt

import pytest

from absa_bridge.errors import InvalidInput
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.payments import fields
from absa_bridge.payments.row import PaymentRow
from absa_bridge.readers import limits
from absa_bridge.readers.table import Column, ReadOptions, Table
from tests.readers.files import CLEAN, FIRST, HEADER, read, refusal, saved


def many(count):
    return "".join(FIRST.replace("P1", f"P{number}") + "\n" for number in range(count))


def test_every_column_reaches_its_field(tmp_path):
    name = "Zoë O’Brien en Seuns Boerdery Edms Bpk"
    content = (
        f"{HEADER},account_type,date,request,from_account\n"
        f"P1,Debit Order,{name},51001,00 1234-5678,R 1 234.56,inv 1,savings,03/02/2027,FEB,trust\n"
    )
    rows, warnings = read(saved(tmp_path, content), date_order="dmy")
    details = ("ZOE O'BRIEN EN SEUNS BOERDERY ", "051001", "0012345678", 2, 123456, "INV 1")
    assert rows == [
        PaymentRow(2, "P1", "debit_order", name, *details, dt.date(2027, 2, 3), "FEB", "trust", None)
    ]
    assert warnings == []


def test_unknown_columns_are_named(tmp_path):
    rows, warnings = read(saved(tmp_path, f"{HEADER},dat,profile\n{FIRST},2027-02-03,other\n"))
    assert (rows[0].date, rows[0].profile) == (None, None)
    assert warnings == [
        'pay.csv: column "dat" is not known and was ignored. If it is date, rename it.',
        'pay.csv: column "profile" is not known and was ignored.',
    ]


def test_references_that_change_by_more_than_case_are_named_up_to_a_bound(tmp_path):
    _, warnings = read(saved(tmp_path, CLEAN + many(25).replace("INV 1", "Straße")))
    assert warnings[0] == 'pay.csv row 4: reference "Straße" is written to the bank as "STRASSE".'
    assert warnings[10:] == ["pay.csv: and 15 more references that had to change."]


def test_a_refusal_lists_fifty_rows_and_counts_the_rest(tmp_path):
    lines = refusal(saved(tmp_path, CLEAN + many(60).replace("62000000001", "6.20123E+10"))).splitlines()
    assert lines[0] == "pay.csv has 60 bad rows. Nothing was stored."
    assert lines[1].startswith(
        'pay.csv row 4, account_number: "6.20123E+10" was shortened by a spreadsheet. Format'
    )
    assert lines[51:] == ["... and 10 more bad rows."]


def test_a_refusal_is_safe_to_print(tmp_path):
    assert '"P\\x1b[2J\\x00"' in refusal(saved(tmp_path, CLEAN.replace("P1", "P\x1b[2J\0")))


def test_nothing_is_yielded_after_a_bad_row_but_later_ones_are_found(tmp_path):
    bad = FIRST.replace("526.80", "-1") + "\n"
    file = PaymentFile(saved(tmp_path, f"{HEADER}\n{many(10_000)}{bad}{many(20_000)}{bad}"), ReadOptions())
    seen = []
    with pytest.raises(InvalidInput, match=r"row 10002, amount.*\n.*row 30003, amount"):
        seen.extend(number for batch in file.batches() for number in batch.row)
    assert 0 < len(seen) <= 10_000


def test_the_callers_faults_join_the_list_and_do_not_stop_the_rows(tmp_path):
    file = PaymentFile(saved(tmp_path, f"{HEADER}\n{many(20_000)}"), ReadOptions())
    batches = file.batches()
    last = 0
    while last < 20_001:
        last = next(batches).row[-1]
        file.problems.add(last, "id", "X", "is taken. Use another.")
    with pytest.raises(InvalidInput, match='row 20001, id: "X" is taken'):
        next(batches)


def test_the_first_bad_rows_are_listed_in_whatever_order_they_were_found(tmp_path):
    problems = PaymentFile(saved(tmp_path, CLEAN), ReadOptions()).problems
    for row in [*range(100, 0, -1), 100]:
        problems.add(row, "id", row, "is taken.")
    with pytest.raises(InvalidInput, match=r'(?s)100 bad rows.*row 1, .*"50" is taken.\n... and 50 more'):
        problems.check()


def test_progress_rises_to_one(tmp_path):
    shares = []
    list(PaymentFile(saved(tmp_path, f"{HEADER}\n{many(20_000)}"), ReadOptions(), shares.append).batches())
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


def test_too_many_rows_are_refused_before_any_is_read(tmp_path):
    file = PaymentFile(saved(tmp_path, CLEAN + "x\n" * (limits.ROWS + 100)), ReadOptions())
    with pytest.raises(InvalidInput, match="limit of 2,500,000 rows"):
        next(file.batches())
    assert not file.problems


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    path = saved(tmp_path, CLEAN)
    with path.open("r+b") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "limit of 1,000 MB" in refusal(path)


def test_what_is_no_payment_file_is_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert "folder" in refusal(tmp_path)
    assert "old .xls" in refusal(saved(tmp_path, b"\xd0\xcf\x11\xe0\xa1\xb1", "pay.xls"))
    assert "no sheets" in refusal(saved(tmp_path, CLEAN), sheet="Feb")


def test_another_importer_is_a_mapping_of_columns(tmp_path):
    columns = {
        "id": fields.identifier,
        "amount": fields.cents,
        "note": Column(fields.reference, required=False),
    }
    table = Table(saved(tmp_path, "Amount;ID\n12,50;D1\n"), columns, ReadOptions())
    assert list(table.rows()) == [(2, {"id": "D1", "amount": 1250, "note": None})]
