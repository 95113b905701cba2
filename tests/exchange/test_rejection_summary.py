import pytest

from tests.support.office import payment


@pytest.mark.parametrize(
    ("moment", "when"), [("2027-02-03T09:05", "now"), ("2027-02-03T16:02", "tomorrow at 06:00")]
)
def test_run_names_who_was_rejected_and_says_when_the_rest_go(office, moment, when):
    office.bank.refuse_account("666")
    rows = [payment("E0010"), payment("E0011", account_number="666"), payment("E0012")]
    office.queue(*(row | {"request": "Payroll March"} for row in rows))
    office("run")
    office.bank.process()
    office.at(moment)
    said = office("run").stdout
    assert "The bank rejected Payroll March because of one account (E0011, " in said
    assert f"The other 2 payments go again {when}." in said
