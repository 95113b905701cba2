"""The clerk's and the approver's work in Chromium, by keyboard alone."""

import pytest

from tests.console.keyboard import download, press, shows, tab_to, type_in
from tests.console.payroll import FEBRUARY, pay_january, verify
from tests.support.office import payment

pytestmark = pytest.mark.slow


def choose(page, content):
    file = {"name": "NetPay-Feb.csv", "mimeType": "text/csv", "buffer": content.encode()}
    tab_to(page, page.locator("[type=file]"))
    page.locator("[type=file]").set_input_files(file)


def confirm(page, button):
    type_in(page, "Reason", "As agreed")
    press(page, button)


def test_payroll_is_corrected_submitted_reviewed_and_approved(browser):
    office = browser.office
    pay_january(office)
    office.bank.answer_enquiries("1400009999")
    verify(office, "8001015009087")
    clerk, approver = browser.user("clerk"), browser.user("approver")
    press(clerk, "Import a file")
    choose(clerk, FEBRUARY.replace("62000004444", "6.2E+10"))
    type_in(clerk, "Layout", "payroll")
    browser.check(clerk, "import")
    press(clerk, "Check the file")
    type_in(clerk, "Period", "2027-02")
    press(clerk, "Check again")
    shows(clerk, "shortened by a spreadsheet")
    browser.check(clerk, "import-bad-rows")
    choose(clerk, FEBRUARY)
    press(clerk, "Check again")
    shows(clerk, "Compared with NetPay-Jan")
    browser.check(clerk, "import-checked")
    press(clerk, "Submit 3 payments")
    press(clerk, "Submit 3 payments")
    shows(clerk, "They wait for approval")
    browser.check(clerk, "request")

    approver.goto("/approvals")
    browser.check(approver, "approvals")
    press(approver, "Review")
    shows(approver, "the ID number does not match")
    browser.check(approver, "approval")
    press(approver, "Approve")
    type_in(approver, "The total", "70650.00")
    press(approver, "Approve 3 payments")
    browser.check(approver, "approve-wrong-total")
    type_in(approver, "The total", "70650.50")
    press(approver, "Approve 3 payments")
    shows(approver, "You approved NetPay-Feb")
    office.exchange()
    assert [office.statuses()[f"PAY-2027-02-E100{n}"] for n in (1, 2, 4)] == ["accepted", "held", "accepted"]

    approver.goto("/")
    press(approver, "Release them")
    confirm(approver, "Release 1 payment")
    shows(approver, "Released 1 payment, R21,400.50")


def test_clerk_holds_releases_corrects_and_cancels_and_the_approver_declines_the_rest(browser):
    office = browser.office
    office.settings["approvals"] = [{"above": 0, "approvers": 1}]
    office.queue(payment("P1", account_name="Zoë O’Brien"), payment("P2", account_number="2"), exit=(0, 3))
    clerk, approver = browser.user("clerk"), browser.user("approver")
    clerk.goto("/requests")
    browser.check(clerk, "requests")
    clerk.goto("/payments")
    type_in(clerk, "Name, reference", "Brien")
    press(clerk, "Search")
    browser.check(clerk, "payments")
    press(clerk, "Zoë")
    for button, status in (("Hold", "held"), ("Release", "pending")):
        press(clerk, button)
        confirm(clerk, f"{button} 1 payment")
        shows(clerk, "1 payment, R19.99.")
        assert office.statuses()["P1"] == status
    press(clerk, "Correct the amount")
    type_in(clerk, "The right amount", "25.00")
    confirm(clerk, "Correct the amount")
    shows(clerk, "The amount is corrected to R25.00")
    browser.check(clerk, "payment")
    press(clerk, "Cancel")
    browser.check(clerk, "cancel")
    confirm(clerk, "Cancel 1 payment")
    shows(clerk, "Cancelled 1 payment, R25.00")

    approver.goto("/approvals/1")
    press(approver, "Decline")
    confirm(approver, "Decline and cancel 1 payment")
    shows(approver, "Nothing waits for approval")
    assert office.statuses() == {"P1": "cancelled", "P2": "cancelled"}


def test_clerk_follows_up_unpaids_stops_an_account_and_takes_a_proof(browser):
    office = browser.office
    office.bank.always_unpaid("62000000002", "002")
    office.bank.always_unpaid("62000000003", "012")
    office.pay(
        payment("PAID"),
        payment("RENT", kind="debit_order", account_number="62000000002"),
        payment("REFUND", account_number="62000000003"),
    )
    office.bank.send_output()
    office("run")
    clerk, approver = browser.user("clerk"), browser.user("approver")
    clerk.goto("/unpaids")
    browser.check(clerk, "unpaids")
    press(clerk, "Collect again")
    tab_to(clerk, clerk.get_by_label("Not before"))
    clerk.get_by_label("Not before").fill("2027-02-25")
    confirm(clerk, "Collect 1 payment again")
    shows(clerk, "Queued again for 2027-02-25")
    press(clerk, "See every reason")
    press(clerk, "Correct")
    type_in(clerk, "Account number", "62000007777")
    browser.check(clerk, "correct")
    confirm(clerk, "Send 1 payment again")
    shows(clerk, "Queued 1 payment again")
    assert office.payment("REFUND")["account_number"] == "62000007777"

    clerk.goto("/payments/RENT")
    press(clerk, "Stop this account")
    confirm(clerk, "Add to the stop list")
    shows(clerk, "It has 1 held debit order")
    approver.goto("/stops")
    browser.check(approver, "stops")
    press(approver, "Take off")
    confirm(approver, "Take it off the list")
    shows(approver, "No account is stopped")

    clerk.goto("/payments/PAID")
    press(clerk, "Show line")
    shows(clerk, "The line is read from the archive")
    browser.check(clerk, "bank-line")
    press(clerk, "Go back")
    press(clerk, "Proof of payment")
    assert download(clerk).startswith(b"%PDF")


def test_clerk_tries_out_a_layout_and_reaches_the_form_to_verify_an_account(browser):
    browser.office.profile["services"]["verification"] = {"hours": {"weekday": "06:00-18:00"}}
    clerk = browser.user("clerk")
    clerk.goto("/import/layout")
    choose(clerk, FEBRUARY)
    press(clerk, "Suggest a layout")
    type_in(clerk, "Value for {period}", "2027-02")
    press(clerk, "Try it")
    shows(clerk, "This layout reads 3 payments for R70,650.50")
    browser.check(clerk, "layout")
    clerk.goto("/verification")
    browser.check(clerk, "verification")
    press(clerk, "Verify an account")
    browser.check(clerk, "verification-ask")
