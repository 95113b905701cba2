"""Somebody who is still owed, a redirect, and a flood of exceptions are each one item."""

import json

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.intake.request_import import ORIGINS
from absa_bridge.ledger.tables import requests
from tests.support.office import OWN_ACCOUNT, payment

WAGES = [payment(f"P{n}", request="wages", amount="1000.00") for n in (1, 2, 3)]


def come_back(office, *places):
    for place in places:
        office.bank.return_payment(office.bank.paid[place], "012")
    office.bank.send_output()
    office("run")


def verdict(office):
    office.bank.send_statement(office.now.date())
    office("run")
    out = office.folder / "report.json"
    office("report", "--from", "2027-02-03", "--to", "2027-02-03", "--out", out)
    return json.loads(out.read_text())["verdict"]


def test_returned_efts_are_owed_until_retried_or_written_off(office):
    office.pay(*WAGES)
    come_back(office, 0, 1)
    (item,) = office.attention()
    assert (item["kind"], item["count"], item["amount_cents"]) == ("owed", 2, 200_000)
    assert "R2,000.00 is still owed for 2 payments" in verdict(office)["text"]
    office("retry", "P1", "--reason", "the account is open again")
    office.exchange()
    assert [(one["id"], one["count"]) for one in office.attention()] == [(item["id"], 1)]
    office("resolve", item["id"], "--reason", "paid in cash")
    assert office.attention() == []
    come_back(office, 2)
    (later,) = office.attention()
    assert later["count"] == 1
    office("retry", "--item", later["id"], "--reason", "corrected", exit=0)


def test_debit_orders_and_programs_payments_are_not_owed_items(sqlite_office):
    office = sqlite_office
    office.pay(payment("P1"), payment("D1", kind="debit_order"))
    with office.bridge().ledger.write(SYSTEM) as tx:
        tx.execute(requests.update().where(requests.c.kind == "eft").values(origin=next(iter(ORIGINS))))
    come_back(office, 0, 1)
    assert office.attention() == []
    said = verdict(office)
    assert said["owed_cents"] == 0
    assert any("1 EFT of the period (R19.99) failed" in note for note in said["notes"])


@pytest.mark.both_databases
def test_days_redirects_are_one_item_without_full_account_numbers(office):
    office.pay(*WAGES)
    for paid in office.bank.paid[:2]:
        office.bank.redirect(paid, "470010", "1448209911")
    come_back(office)
    (item,) = office.attention()
    assert (item["kind"], item["count"], item["amount_cents"]) == ("redirected", 2, 200_000)
    assert "P1 of wages to branch 470010 account ****9911" in item["text"]
    office("resolve", item["id"], "--reason", "confirmed")
    office("run", exit=0)


def test_days_flood_of_exceptions_is_one_item_and_is_resolved_as_one(sqlite_office):
    office = sqlite_office
    office.pay(payment("P1"))
    for number in range(60):
        office.bank.book(OWN_ACCOUNT, -100, "ACB CONTRA", f"KAROO RENTCONTRAOTHER{number:04}")
    assert verdict(office)["text"].startswith("60 exceptions")
    (item,) = office.attention()
    assert (item["kind"], item["count"], item["amount_cents"]) == ("unexpected_contra", 60, 6000)
    office("resolve", item["id"], "--reason", "the other system's")
    assert office.attention() == []
