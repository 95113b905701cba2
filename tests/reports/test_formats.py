import gc
import hashlib
import re
import zipfile
from datetime import date

import openpyxl
import pytest

from absa_bridge.reports import html_writer, xlsx_writer
from tests.reconciliation.scenarios import WHY, close_day, paid, report, report_rows, write_report
from tests.support.office import OWN_ACCOUNT, payment

NAMES = ["<script>alert(1)</script>", "=1+1", "<r><t>x</t></r>", '@A "B", C']


@pytest.fixture
def awkward(sqlite_office):
    """Each payee comes back, because only then does the page name one."""
    office = sqlite_office
    details = {"branch_code": "051001", "account_number": "0012345678"}
    office.pay(
        *(payment(name, account_name=name, reference=f"-{n}", **details) for n, name in enumerate(NAMES))
    )
    office.bank.return_set(paid(office, "-0"), "012")
    office.bank.book(OWN_ACCOUNT, -100, "<script>", "=1+1")
    close_day(office)
    office("retry", "=1+1", "--reason", "=1+1 <script>")
    return office


def sheet_rows(book, title):
    headings, *rows = book[title].values
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_the_page_keeps_text_as_text_and_needs_no_network(awkward):
    html = write_report(awkward, "html").read_text()
    assert "&lt;script&gt;alert(1)&lt;/script&gt;" in html
    assert ">=1+1<" in html
    assert not re.search(r"<script|<link|<img|url\(|@import|https?:", html)
    assert set(re.findall(r'href="#(.*?)"', html)) <= set(re.findall(r' id="(.*?)"', html))
    assert html.count("<rect") == 2, "the day's EFTs, and its returns"


def test_the_workbook_has_no_formula_and_keeps_zeros(awkward):
    path = write_report(awkward, "xlsx")
    with zipfile.ZipFile(path) as parts:
        assert not any(b"<f>" in parts.read(name) for name in parts.namelist())
    book = openpyxl.load_workbook(path)
    assert book.worksheets[0]["A1"].value == "Reconciled so far. R59.97 is still owed for 3 payments"
    for title in ("Payments", "Returns"):
        rows = sheet_rows(book, title)
        assert [row["Name"].rstrip() for row in rows] == NAMES
        assert {(row["Branch"], row["Account"], row["Amount"]) for row in rows} == {
            ("051001", "0012345678", 19.99)
        }
    assert sheet_rows(book, "Sets")[0]["Action date"].date() == date(2027, 2, 3)


def test_the_csv_has_no_cell_that_a_spreadsheet_would_run(awkward):
    rows = report_rows(awkward)
    for section in ("payments", "returns"):
        found = [row for row in rows if row["section"] == section]
        assert [row["account_name"] for row in found] == [NAMES[0], "'=1+1", NAMES[2], f"'{NAMES[3]}"]
        assert {(row["account_number"], row["amount_rand"]) for row in found} == {("0012345678", "19.99")}
    risky = {cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))}
    assert risky == {"-1.00", "-79.96"}


def test_the_json_has_text_as_it_was_given(awkward):
    assert [row["account_name"] for row in report(awkward)["returns"]] == NAMES


def test_each_attempt_in_the_csv_leads_to_its_lines_in_the_archive(office):
    office.bank.refuse_account("111")
    office.bank.always_unpaid("222", "012")
    office.pay(payment("GOOD"), payment("TYPO", account_number="111"))
    for account in ("222", "333"):
        office("retry", "TYPO", "--account-number", account, *WHY)
        office.exchange()
        close_day(office)
    archived = (path.read_bytes() for path in (office.folder / "archive").rglob("*") if path.is_file())
    files = {hashlib.sha256(content).hexdigest(): content.decode().splitlines() for content in archived}

    def line(row, prefix=""):
        return files[row[f"{prefix}sha256"]][int(row[f"{prefix}line"]) - 1]

    rows = [row for row in report_rows(office) if row["section"] == "payments"]
    assert [(row["id"], row["account_number"], row["outcome"]) for row in rows] == [
        ("GOOD", "62000000001", "not accepted"),
        ("TYPO", "111", "not accepted"),
        ("GOOD", "62000000001", "settled"),
        ("TYPO", "222", "returned"),
        ("TYPO", "333", "settled"),
    ]
    for row in rows:
        assert line(row)[27:50] == f"{row['sequence']:0>6}250655{row['account_number']:0>11}"
        assert ("REJECTED" if row["outcome"] == "not accepted" else "ACCEPTED") in line(row, "reply_")
    assert "KAROO RENTTYPO" in line(rows[3], "output_")
    assert "KAROO RENTCONTRA" in line(rows[4], "statement_")


def test_long_lists_say_that_they_are_cut(awkward, monkeypatch, caplog):
    monkeypatch.setattr(html_writer, "MOST_ROWS", 3)
    monkeypatch.setattr(xlsx_writer, "MOST_ROWS", 3)
    html = write_report(awkward, "html").read_text()
    assert "Only the first 3 are shown" in html
    assert "@A" not in html
    book = openpyxl.load_workbook(write_report(awkward, "xlsx"))
    assert any(str(row[0]).startswith("Payments: only the first 3 rows") for row in book["Verdict"].values)
    gc.collect()
    assert not caplog.records, "no cursor outlives its connection"


@pytest.mark.parametrize("suffix", ["html", "xlsx", "csv", "json"])
def test_an_empty_ledger_and_the_widest_period_give_a_private_report(sqlite_office, suffix):
    path = write_report(sqlite_office, suffix, "0001-01-01", "9999-12-31")
    assert path.stat().st_size
    assert path.stat().st_mode & 0o077 == 0


def test_a_long_period_is_drawn_by_the_week(sqlite_office):
    office = sqlite_office
    for id, day in [("A", "2027-02-03"), ("B", "2027-02-04"), ("C", "2027-06-01")]:
        office.at(f"{day}T09:00")
        office.pay(payment(id))

    html = write_report(office, "html", "0001-01-01", "9999-12-31").read_text()
    assert "per 7 days" in html
    assert re.findall(r"<title>(\d+ \w+: .*?)</title>", html) == ["3 Feb: R39.98", "26 May: R19.99"]
