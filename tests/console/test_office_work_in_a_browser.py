"""The operator's, the auditor's and the admin's work in Chromium, by keyboard alone."""

import datetime as dt

import pytest

from absa_bridge.simulator.http_server import Drop
from tests.console.keyboard import download, press, shows, type_in
from tests.envelopes.helpers import disbursement, scheme_of
from tests.payouts.helpers import open_desk, payout
from tests.support.office import OWN_ACCOUNT, OWN_BRANCH, PASSWORD, payment

pytestmark = pytest.mark.slow

NAMES = ["Thandiwe Mokoena", "Pieter van der Merwe", "Ayesha Naidoo", "Sipho Dlamini"]


def batch(prefix, rand, **more):
    return [
        payment(
            f"{prefix}-{n}",
            account_name=name,
            account_number=f"6200000001{n}",
            amount=f"{rand + n * 815}.50",
            **more,
        )
        for n, name in enumerate(NAMES)
    ]


@pytest.fixture
def office(browser):
    """Paid yesterday, with one account refused, and more to pay than there is money for."""
    office = browser.office
    office.at("2027-02-02 09:00")
    office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT, 180_000_00)
    office.bank.refuse_account("62000000013")
    office.pay(*batch("WAGE", 18_250))
    office.bank.clear_account("62000000013")
    office.at("2027-02-03 09:00")
    office.bank.send_statement(dt.date(2027, 2, 2))
    office.bank.deposit(OWN_ACCOUNT, 8_500_00, "FLAT 4 FEBRUARY RENT")
    office.bank.send_notify_me()
    office.queue(
        *batch("SUPPLIER", 9_100),
        *batch("RENT", 7_400, kind="debit_order", date="2027-02-05"),
        *batch("BONUS", 33_000, date="2027-02-08"),
        exit=(0, 3),
    )
    office("run")
    office.wait(hours=2)
    return office


def test_operator_settles_a_missing_reply_and_runs(browser, office):
    page = browser.user("operator")
    page.goto("/bank-files")
    browser.check(page, "bank-files")
    press(page, "What to ask the bank")
    browser.check(page, "unanswered")
    press(page, "Give the file up")
    browser.check(page, "give-up")
    for sent in office.outbox.iterdir():
        sent.unlink()
    type_in(page, "Who at the bank", "The help desk, at 11:00")
    press(page, "Give the file up")
    shows(page, "is given up")
    press(page, "Run now")
    browser.check(page, "run")
    press(page, "Run now")
    shows(page, "The run has finished")
    press(page, "Upload a bank file")
    browser.check(page, "upload")
    page.get_by_label("Bank file").set_input_files(office.bank.process()[0])
    press(page, "Check the file")
    shows(page, "Nothing has changed yet")
    browser.check(page, "uploaded")
    press(page, "Apply this file")
    press(page, "Apply it")
    shows(page, "Sent and received")
    assert office.statuses()["SUPPLIER-0"] == "accepted"
    press(page, "INPUT, file 1")
    browser.check(page, "file")
    page.goto("/bank-files/link")
    browser.check(page, "link")
    for button, text in (
        ("Check the link", "Finding"),
        ("See what would go", "Profile main"),
        ("Set the numbers", "Ask the bank"),
    ):
        page.goto("/bank-files/link")
        press(page, button)
        shows(page, text)
        browser.check(page, button.lower().replace(" ", "-"))


def test_auditor_reads_the_cash_the_report_and_the_trail_and_takes_a_pack(browser, office):
    office.profile["short_name"] = "KAROO HIRE"
    page = browser.user("viewer")
    for path in ("/cash", "/cash/receipts", "/reconciliation/journal", "/audit/settings", "/reconciliation"):
        page.goto(path)
        browser.check(page, path[1:].replace("/", "-"))
    press(page, "Make the report")
    shows(page, "not yet fully reconciled")
    browser.check(page, "verdict")
    press(page, "Read the report")
    assert "Segoe UI" in page.evaluate("() => getComputedStyle(document.body).fontFamily")
    page.goto("/audit")
    browser.check(page, "audit")
    type_in(page, "Who", "nobody")
    press(page, "Show")
    shows(page, "No entry fits")
    page.goto("/audit/verify")
    browser.check(page, "verify")
    type_in(page, "Head of the trail", "\n")
    shows(page, "The check passed")
    browser.check(page, "verified")
    page.goto("/audit/pack")
    browser.check(page, "pack")
    press(page, "Make the pack")
    assert download(page).startswith(b"PK")


def test_two_admins_add_an_approver_and_one_makes_a_key(browser):
    page, second = browser.user("admin", name="lerato"), browser.user("admin", name="johan")
    page.goto("/admin")
    press(page, "Add a user")
    for label, text in (
        ("User name", "sipho"),
        ("Approver", " "),
        ("Password", PASSWORD),
        ("again", PASSWORD),
    ):
        type_in(page, label, text)
    browser.check(page, "new-user")
    press(page, "Add the user")
    shows(page, "Waiting for a second admin")
    second.goto("/admin")
    browser.check(second, "users")
    press(second, "Confirm it")
    press(second, "Confirm the change")
    press(second, "sipho")
    browser.check(second, "user")
    page.goto("/admin/new-key")
    type_in(page, "Name", "payroll\n")
    shows(page, "Made the key payroll")
    press(page, "Continue")
    browser.check(page, "keys")


def test_operator_settles_an_envelope_and_sends_payouts(browser, monkeypatch):
    office = browser.office
    with scheme_of(office) as scheme, open_desk(office, monkeypatch) as desk:
        del scheme.programs["GRANT"]
        scheme.sponsor.pay.faults.append(Drop())
        rows = [disbursement(f"OAP-10{n}", beneficiary_name=name) for n, name in enumerate(NAMES)]
        scheme.envelope("PENSION-2027-02", *rows, program="PENSION")
        office("run", exit=3)
        desk.queue(payout("INV-2041", reference="Spare parts", amount_cents=184_050), "INV-2042", exit=(0, 3))
        page = browser.user("operator", "clerk")
        for path in ("/envelopes/new", "/payouts/import", "/payouts/show?payout=INV-2041", "/envelopes"):
            page.goto(path)
            browser.check(page, path[1:].partition("?")[0].replace("/", "-"))
        press(page, "PENSION-2027-02")
        browser.check(page, "envelope")
        press(page, "The bank paid")
        type_in(page, "Reason", "The bank confirmed it\n")
        shows(page, "The bank paid 4 disbursements")
        page.goto("/payouts")
        press(page, "Send now")
        press(page, "Send now")
        shows(page, "Sent 2 payouts")
        browser.check(page, "payouts")
        assert sorted(desk.paid()) == ["INV-2042", "Spare parts"]
