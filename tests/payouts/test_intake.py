from decimal import Decimal

import openpyxl
import pytest

from absa_bridge.money import iso_amount
from absa_bridge.payouts import fields, intake
from absa_bridge.readers.cells import BadValue
from tests.payouts.helpers import IBAN, payout


@pytest.mark.parametrize(
    ("read", "given", "cleaned"),
    [
        (fields.iban, "de89 3704\xa00044 0532 0130 00", IBAN),
        (fields.amount_cents, "1", 1),
        (fields.amount_cents, 1999.0, 1999),
        (fields.amount_cents, "1 999", 1999),
        (fields.amount_cents, "100,000,000", 100_000_000),
        (fields.currency, " eur", "EUR"),
        (fields.reference, "é" * 140, "é" * 140),
    ],
)
def test_a_value_as_people_write_it_is_cleaned(read, given, cleaned):
    assert read(given) == cleaned


BAD = {
    fields.iban: [IBAN[:-1] + "1", IBAN[:-1], "ZA" + IBAN[2:], "D", "-", "DE89" + "٣" * 18, 62000000001],
    fields.amount_cents: ["0", "-5", "100000001", "19.99", "20.00", "1,999", "R20", 19.99, Decimal("20.0")],
    fields.currency: ["EURO", "ABC", "XXX", "€", 978],
    fields.reference: ["x" * 141, "a\nb", "a\0b", "\ud800"],
}


@pytest.mark.parametrize("read", BAD)
def test_a_doubtful_value_is_refused(read):
    for value in [*BAD[read], None, "", True, [], "#N/A", "9" * 5000]:
        with pytest.raises(BadValue):
            read(value)


def test_an_amount_has_its_currencys_decimals():
    shown = [iso_amount(100005, currency) for currency in ("EUR", "JPY", "KWD", "ZAR")]
    assert shown == ["EUR 1,000.05", "JPY 100,005", "KWD 100.005", "ZAR 1,000.05"]


@pytest.mark.both_databases
def test_an_import_is_listed_with_its_fields_and_masked_in_the_table(desk):
    assert "2 payouts (EUR 19.99, JPY 1,999)" in desk.queue("A", payout("B", currency="JPY")).stdout
    fresh = {"status": "pending", "bank_ref": None, "created_at": "2027-02-03T09:00:00+02:00"}
    assert desk.payouts()["A"].items() >= (payout("A") | fresh).items()
    table = desk.office("payouts", "list").stdout
    assert "****3000" in table
    assert IBAN not in table
    assert desk.office.json("payouts", "list", "--status", "sent") == []
    created = [data["payouts"][0] for kind, data in desk.events() if kind == "payout.created"]
    assert created == [payout("A", request_number=1)]


def test_the_same_payout_again_is_skipped_and_gets_no_more_time(desk):
    desk.queue("A")
    desk.office.wait(hours=24)
    result = desk.queue("A", "B", "B")
    assert "Skipped 2 payouts" in result.stdout
    assert "A is known and no longer sent" in result.stderr
    desk.run()
    assert desk.paid() == ["B"]


@pytest.mark.parametrize(
    ("row", "says"),
    [
        (payout("A", amount_cents=1), "in the ledger already, with another amount_cents"),
        (payout("B", currency="USD"), "row 2 too, with another currency"),
        (payout("C", iban=IBAN[:-1] + "1"), "check digits"),
    ],
)
def test_one_bad_row_stores_nothing_and_is_named(sqlite_desk, row, says):
    sqlite_desk.queue("A")
    error = sqlite_desk.queue("B", row, exit=1).stderr
    assert "row 3" in error
    assert says in error
    assert list(sqlite_desk.payouts()) == ["A"]


def test_a_file_as_a_spreadsheet_saves_it_is_read(sqlite_desk):
    office = sqlite_desk.office
    header = ["ID", "IBAN", "Amount Cents", "Currency", "Reference"]
    text = f"February\r\n\r\n{';'.join(header)}\r\nA;{IBAN};1999;eur;Café\r\nTotal;;1999;;\r\n"
    (office.folder / "a.csv").write_bytes(text.encode("cp1252"))
    office("payouts", "import", office.folder / "a.csv", "--encoding", "cp1252", exit=0)
    book = openpyxl.Workbook()
    for sheet, id in ((book.active, "other"), (book.create_sheet("Feb"), 17)):
        sheet.append(header)
        sheet.append([id, IBAN, 1999, "EUR", "Café"])
    book.save(office.folder / "b.xlsx")
    office("payouts", "import", office.folder / "b.xlsx", "--sheet", "Feb", exit=0)
    found = [(id, one["amount_cents"], one["reference"]) for id, one in sqlite_desk.payouts().items()]
    assert found == [("A", 1999, "Café"), ("17", 1999, "Café")]


def test_a_file_beyond_the_limit_is_refused(sqlite_desk, monkeypatch):
    monkeypatch.setattr(intake, "MOST_ROWS", 2)
    assert "limit of 2 payouts" in sqlite_desk.queue("A", "B", "C", exit=1).stderr
    sqlite_desk.queue("A", "B")


def test_without_a_bank_in_the_settings_nothing_is_queued(sqlite_desk):
    del sqlite_desk.office.settings["payouts"]
    assert "base_url" in sqlite_desk.queue("A", exit=1).stderr
    assert sqlite_desk.office.refusal("payouts", "run") == "no_payout_bank"
    assert sqlite_desk.payouts() == {}


def test_a_no_break_space_in_a_reference_is_a_space(sqlite_desk):
    sqlite_desk.queue(payout("A", reference="Invoice\u00a017"))
    assert sqlite_desk.payouts()["A"]["reference"] == "Invoice 17"
