import pyotp
import pytest

from tests.support.office import PASSWORD, payment


def reject_a_payment(office):
    office.bank.refuse_account("62000000001")
    office.pay(payment("P1", amount="18250.00"), payment("P2", account_number="62000000002"))


def tab_to(page, name):
    for _ in range(60):
        page.keyboard.press("Tab")
        if (
            page.evaluate("() => (document.activeElement.labels?.[0] ?? document.activeElement).innerText")
            == name
        ):
            return
    pytest.fail(f"the keyboard cannot reach {name!r}")


def press(page, name):
    tab_to(page, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.mark.parametrize("browser", ["desktop", pytest.param("phone", marks=pytest.mark.slow)], indirect=True)
def test_operator_writes_off_a_rejected_payment_by_keyboard(browser):
    reject_a_payment(browser.office)
    page = browser.user("operator")
    press(page, "Write them off")
    browser.check(page, "confirm")
    tab_to(page, "Reason")
    page.keyboard.type("Paid by hand")
    press(page, "Write them off")
    assert "Closed: Payees are still owed." in page.get_by_role("status").inner_text()
    assert browser.office.attention() == []


@pytest.mark.slow
def test_today_and_attention_have_no_serious_fault(browser):
    reject_a_payment(browser.office)
    browser.office.queue(payment("P3", account_number="62000000002", reference="P2"), exit=(0, 3))
    browser.office.wait(hours=6, minutes=30)
    page = browser.user("operator", "clerk", name="thandi")
    browser.check(page, "today")
    if browser.size == "phone":
        tab_to(page, "Menu")
        page.keyboard.press("Enter")
        browser.check(page, "menu")
    press(page, "Needs attention")
    browser.check(page, "attention")
    press(page, "Payees are still owed")
    browser.check(page, "attention-item")
    page.goto("/attention/gone")
    browser.check(page, "error")


@pytest.mark.slow
def test_approver_sets_up_the_one_time_codes_that_are_required(browser):
    browser.office.settings["console"] = {"require_one_time_codes": True}
    page = browser.stranger()
    page.goto("/")
    browser.check(page, "login")
    page = browser.user("approver")
    browser.check(page, "account")
    press(page, "Set up one-time codes")
    browser.check(page, "account-codes")
    page.get_by_label("Your password").fill(PASSWORD)
    page.get_by_label("The code").fill(pyotp.TOTP(page.inner_text(".secret").replace(" ", "")).now())
    press(page, "Set up the codes")
    page.get_by_text("One-time codes are set up").wait_for()


@pytest.mark.slow
@pytest.mark.parametrize("browser", ["desktop"], indirect=True)
def test_docs_show_the_api_without_another_host(browser):
    page = browser.stranger()
    page.goto("/docs")
    page.get_by_text("/v1/payments").first.wait_for()
    page.wait_for_load_state("networkidle")
    assert not browser.faults
