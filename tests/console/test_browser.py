import pytest

from tests.support.office import payment


@pytest.mark.parametrize("browser", ["desktop", pytest.param("phone", marks=pytest.mark.slow)], indirect=True)
def test_operator_writes_off_a_rejected_payment_by_keyboard(browser):
    office = browser.office
    office.pay(payment("P1", amount="18250.00"), payment("P2", account_number="62000000002"))
    office.queue(payment("P3", amount="18250.00", reference="P1"), exit=(0, 3))
    page = browser.user("operator", "clerk")
    browser.check(page, "today")
