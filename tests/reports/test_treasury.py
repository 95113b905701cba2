"""Unpaids, the forecast, the search, proofs and the journal."""

import csv
import datetime as dt
import io

import openpyxl
import pytest
from pypdf import PdfReader

from absa_bridge.actors import Actor, Role
from absa_bridge.errors import NotFound
from absa_bridge.ledger.payment_queries import Filter
from absa_bridge.operations import payments, proofs, treasury
from absa_bridge.payments.search import search_payments
from absa_bridge.reports.unpaids import UnpaidFilter
from tests.support.office import OWN_ACCOUNT, OWN_BRANCH, payment, profile

WHY = ("--reason", "because")


def debit(id, **changes):
    return payment(id, kind="debit_order", **changes)


def come_back(office, reference, code):
    office.bank.return_payment([one for one in office.bank.paid if one.reference == reference][-1], code)
    office.bank.send_output()
    office("run")


def state(office, cents):
    office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT, cents)
    office.bank.book(OWN_ACCOUNT, 100, "DEPOSIT")
    office.bank.book(OWN_ACCOUNT, -100, "FEE")
    office.bank.send_statement(office.now.date())
    office("run")


def days(office, *options):
    keys = ("date", "out_cents", "in_cents", "held_cents", "balance_cents")
    return [tuple(day[key] for key in keys) for day in office.json("forecast", *options)]


def pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def journal(office, first, last):
    office("journal", "--from", first, "--to", last, "--out", office.folder / "journal.csv")
    header, *rows = csv.reader((office.folder / "journal.csv").read_text().splitlines())
    assert header == ["date", "ledger_code", "debit", "credit", "description", "payment_id"]
    return [(*row[:4], row[5]) for row in rows]


def test_unpaids_are_listed_by_the_day_they_came_back_with_what_was_done(office):
    office.pay(debit("D1"), debit("D2", account_number="62000000002", account_name="=SUM(A1)"), debit("D3"))
    come_back(office, "D1", "002")
    office.wait(days=1)
    come_back(office, "D2", "004")
    office("retry", "D1", *WHY)
    keys = ("date", "id", "reason", "attempts", "done", "stopped")
    assert [tuple(one[key] for key in keys) for one in office.json("unpaids")] == [
        ("2027-02-03", "D1", "insufficient funds", 1, "queued", False),
        ("2027-02-04", "D2", "stopped by the account holder", 1, "nothing", True),
    ]
    assert [one["id"] for one in office.json("unpaids", "--from", "2027-02-04")] == ["D2"]
    office.exchange()
    assert [(one["attempts"], one["done"]) for one in office.json("unpaids", "--code", "2")] == [(2, "sent")]
    come_back(office, "D1", "002")
    assert [one["done"] for one in office.json("unpaids", "--code", "002")] == ["failed_again", "nothing"]
    rows = list(csv.DictReader(io.StringIO(office("unpaids", "--csv").stdout)))
    assert (rows[1]["account_name"], rows[1]["amount"]) == ("'=SUM(A1)", "19.99")
    assert office.refusal("unpaids", "--code", "funds") == "bad_code"


def test_unpaid_that_fits_no_payment_is_listed_too(sqlite_office):
    office = sqlite_office
    office.pay(debit("D1"))
    office.bank.plant.unmatched_output_item(office.bank.paid[0])
    office.bank.send_output()
    office("run")
    assert [(one["id"], one["done"]) for one in office.json("unpaids")] == [(None, "unmatched")]


def test_simulator_returns_any_reason_and_disputes_weeks_later(sqlite_office):
    office = sqlite_office
    simulate = ("simulate", "--dir", office.folder / "bank", "--end-day")
    office.queue(debit("D1"), debit("D2", account_number="62000000002"))
    office("run")
    office(*simulate, "--unpaid-account", "62000000001:002")
    office.wait(days=42)
    office(*simulate, "--dispute", "62000000002")
    office("run")
    assert [(one["date"], one["id"], one["code"]) for one in office.json("unpaids")] == [
        ("2027-02-03", "D1", "002"),
        ("2027-03-17", "D2", "030"),
    ]
    assert office.refusal(*simulate, "--dispute", "62000000002") == "nothing_to_dispute"


def test_forecast_gives_the_days_on_which_money_really_moves(office):
    office.at("2027-02-03 17:00")
    office.queue(payment("P1"), payment("P2", amount="5"), debit("D1", date="2027-02-06"))
    office.queue(payment("P3", date="2027-02-11"))
    office("hold", "P2", *WHY)
    assert days(office) == [("2027-02-04", 1999, 0, 500, None), ("2027-02-08", 0, 1999, 0, None)]
    assert days(office, "--days", 8)[-1] == ("2027-02-11", 1999, 0, 0, None)


def test_balance_counts_each_payment_and_return_once_at_every_stage(office):
    state(office, 10_000)
    office.wait(days=1)
    office.queue(payment("P1", amount="30"), payment("P2", amount="20", date="2027-02-08"))
    expected = [("2027-02-04", 3000, 0, 0, 7000), ("2027-02-08", 2000, 0, 0, 5000)]
    assert days(office) == expected
    office("run")
    assert days(office) == expected
    office.exchange()
    assert days(office) == expected
    office.bank.send_statement(office.now.date())
    office("run")
    assert days(office) == expected
    office.wait(days=1)
    come_back(office, "P1", "012")
    assert days(office)[-1] == ("2027-02-08", 2000, 0, 0, 8000)
    office.bank.send_statement(office.now.date())
    office("run")
    assert days(office)[-1] == ("2027-02-08", 2000, 0, 0, 8000)


def test_shortfall_needs_attention_from_the_business_day_before_if_the_settings_say_so(sqlite_office):
    office = sqlite_office
    state(office, 1000)
    office.queue(payment("P1", date="2027-02-08"))
    assert "R9.99 short on 2027-02-08" in office("forecast").stdout
    office.settings["forecast"] = {"warn_of_shortfall": True}
    office.at("2027-02-04 09:00")
    assert "shortfall" not in office.attention_kinds()
    office.at("2027-02-05 09:00")
    assert [one["amount_cents"] for one in office.attention() if one["kind"] == "shortfall"] == [999]
    del office.settings["forecast"]
    assert "shortfall" not in office.attention_kinds()


def test_search_ignores_case_and_accents_and_gives_the_newest_first(office):
    long_name = "The Trustees For The Time Being Of The Müller Trust"
    office.queue(
        payment("A_1", account_name="Zoë Müller"), payment("Café-2", reference="X", amount="1234.50")
    )
    office.queue(payment("A-3", account_name=long_name, reference="INV 77"))
    for text, ids in {
        "MULLER": ["A-3", "A_1"],
        "müller zoe": ["A_1"],
        "inv 77": ["A-3"],
        "cafe": ["Café-2"],
        "a_1": ["A_1"],
        "R1,234.50": ["Café-2"],
        "z%e x": [],
    }.items():
        assert [one["id"] for one in office.json("list", "--search", text)] == ids, text
    assert office.refusal("list", "--search", "%") == "bad_search"


@pytest.mark.both_databases
def test_search_finds_payee_codes_once_a_payment_has_one(office):
    office.queue(payment("P1"))
    assert office.json("list", "--search", "emp") == []
    office.queue(payment("P2", payee="emp-7", amount="2"), payment("P3", payee="Émp-8", amount="3"))
    assert [one["id"] for one in office.json("list", "--search", "emp")] == ["P3", "P2"]


def test_search_leaves_the_cache_at_its_size(sqlite_office):
    sqlite_office.queue(payment("P1"))
    with sqlite_office.bridge().ledger.read() as conn:
        usual = conn.exec_driver_sql("PRAGMA cache_size").scalar_one()
        assert [one.id for one in search_payments(conn, Filter(search="naidoo"))] == ["P1"]
        assert conn.exec_driver_sql("PRAGMA cache_size").scalar_one() == usual


def test_search_is_read_in_pages(sqlite_office):
    office = sqlite_office
    office.queue(*(payment(f"P{n}") for n in range(120)))
    assert [one["id"] for one in office.json("list", "--search", "naidoo")] == [
        f"P{119 - n}" for n in range(120)
    ]
    assert "These are the first 50" in office("list", "--search", "naidoo").stdout
    asking = office.bridge(), Actor("vee", frozenset([Role.VIEWER])), Filter(search="naidoo")
    cursor = payments.page_of_payments(*asking, after=0, limit=2)["next_cursor"]
    assert payments.page_of_payments(*asking, after=int(cursor), limit=2)["payments"][0]["id"] == "P117"


def test_proof_says_what_was_paid_and_whose_record_it_is(office):
    office.pay(payment("P1", account_name="Zoë Šťastná <b>& Łukasz", reference="INV 77"))
    office("proof", "P1", "--out", office.folder / "p.pdf")
    (page,) = pages(office.folder / "p.pdf")
    for words in ("Zoë Šťastná <b>& Łukasz", "KAROO RENTALS PTY LTD", "FNB ****0001", "R19.99", "Accepted"):
        assert words in page
    for words in ("3 February 2027", "KAROO RENT INV 77", "not the bank's"):
        assert words in page
    assert "62000000001" not in page


def test_only_what_the_bank_accepted_and_kept_has_a_proof(sqlite_office):
    office, out = sqlite_office, sqlite_office.folder / "p.pdf"
    office.queue(
        *(payment(id, request="wages", reference=f"R{n}") for n, id in enumerate(["../1", "___1", "3", "4"]))
    )
    assert office.refusal("proof", "3", "--out", out) == "not_accepted"
    office.exchange()
    office.bank.plant.other_unpaid_amount(office.bank.paid[3], 1)
    come_back(office, "R2", "012")
    assert [office.refusal("proof", id, "--out", out) for id in "34"] == ["came_back"] * 2
    assert not out.exists()
    assert "Left out 2" in office("proof", "--request", "wages", "--out", out).stdout
    assert len(pages(out)) == 2
    office("proof", "--request", "wages", "--out", office.folder / "each")
    assert [len(pages(path)) for path in (office.folder / "each").iterdir()] == [1, 1]
    assert (
        office.refusal("proof", "--request", "wages", "--out", office.folder / "each") == "folder_not_empty"
    )


def test_return_is_reversed_in_its_own_period_and_leaves_the_earlier_one_alone(office):
    office.bank.refuse_account("62000000009")
    office.pay(payment("P1", ledger_code="4400"), payment("BAD", account_number="62000000009"), debit("D1"))
    february = journal(office, "2027-02-01", "2027-02-28")
    assert sorted(february) == [
        ("2027-02-03", "4400", "19.99", "", "P1"),
        ("2027-02-03", "BANK", "", "19.99", "P1"),
        ("2027-02-03", "BANK", "19.99", "", "D1"),
        ("2027-02-03", "RECEIVABLES", "", "19.99", "D1"),
    ]
    office.at("2027-03-01 09:00")
    come_back(office, "D1", "002")
    office("retry", "D1", *WHY)
    office.exchange()
    assert journal(office, "2027-02-01", "2027-02-28") == february
    march = journal(office, "2027-03-01", "2027-03-31")
    assert [row[1:4] for row in march] == [
        ("BANK", "19.99", ""),
        ("RECEIVABLES", "", "19.99"),
        ("RECEIVABLES", "19.99", ""),
        ("BANK", "", "19.99"),
    ]
    assert journal(office, "2027-02-01", "2027-03-31") == february + march


def test_workbook_journal_has_numbers_and_the_codes_of_the_settings(sqlite_office):
    office, out = sqlite_office, sqlite_office.folder / "j.xlsx"
    office.settings["journal"] = {"eft": "0500"}
    office.profile["accounts"]["operating"]["ledger_code"] = "8400/000"
    office.pay(payment("=1+1", reference="R"))
    assert (
        "has not ended"
        in office("journal", "--from", "2027-02-01", "--to", "2027-02-28", "--out", out).stderr
    )
    sheet = openpyxl.load_workbook(out).active
    assert [row[1:4] for row in sheet.values][1:] == [("0500", 19.99, None), ("8400/000", None, 19.99)]
    assert (sheet["F2"].value, sheet["F2"].data_type) == ("=1+1", "s")


def test_limited_user_sees_nothing_of_another_profile(sqlite_office):
    office = sqlite_office
    office.pay(debit("D1"), debit("D2", request="r"))
    come_back(office, "D1", "002")
    office.add_bank("07002", "other")
    office.settings["profiles"]["other"] = profile("07002", "other")
    asking = office.bridge(), Actor("vee", frozenset([Role.VIEWER]), frozenset(["other"]))
    with treasury.list_unpaids(*asking, UnpaidFilter()) as found:
        assert list(found) == []
    with payments.list_payments(*asking, Filter(search="naidoo")) as found:
        assert list(found) == []
    assert treasury.cash_forecast(*asking) == []
    assert treasury.write_journal(*asking, dt.date.min, dt.date.max, office.folder / "j.csv").cents == 0
    with pytest.raises(NotFound):
        proofs.write_proof(*asking, "D2", office.folder / "p.pdf")
    with pytest.raises(NotFound):
        proofs.write_proofs(*asking, "r", office.folder / "p.pdf")
