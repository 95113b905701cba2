import pytest

from absa_bridge.actors import Role
from absa_bridge.operations import payouts
from absa_bridge.payouts.intake import NewPayout
from tests.envelopes.test_operations import code_of, user, workbook_in_euros
from tests.payouts.helpers import payout


def test_a_user_limited_to_a_profile_neither_sees_nor_touches_payouts(sqlite_desk):
    sqlite_desk.queue("A")
    limited = (sqlite_desk.office.bridge(), user(*Role, profiles=["main"]))
    with payouts.list_payouts(*limited) as found:
        assert list(found) == []
    assert code_of(payouts.get_payout, *limited, "A") == "no_such_payout"
    assert code_of(payouts.create, *limited, NewPayout(**payout("B"))) == "other_profile"
    assert code_of(payouts.record_not_paid, *limited, ["A"], "why") == "other_profile"


def test_a_clerk_neither_runs_payouts_nor_records_their_outcomes(sqlite_desk):
    sqlite_desk.queue("A")
    clerk = (sqlite_desk.office.bridge(), user(Role.CLERK))
    assert code_of(payouts.run, *clerk) == "role_needed"
    assert code_of(payouts.record_paid, *clerk, "A", "REF", "why") == "role_needed"
    assert sqlite_desk.statuses() == {"A": "pending"}


@pytest.mark.parametrize(("currency", "total"), [("EUR", "39.98"), ("JPY", "3,998"), ("KWD", "3.998")])
def test_control_totals_are_in_the_files_currency_and_a_check_stores_nothing(sqlite_desk, currency, total):
    office = sqlite_desk.office
    queue = ("payouts", "import", office.csv(payout("A", currency=currency), payout("B", currency=currency)))
    assert "Would queue 2 payouts" in office(*queue, "--check", exit=0).stdout
    assert office.refusal(*queue, "--expect-count", 1) == "control_totals"
    assert office.refusal(*queue, "--expect-total", "40") == "control_totals"
    assert office.refusal(*queue, "--expect-total", "39,98") == "bad_total"
    assert sqlite_desk.statuses() == {}
    office(*queue, "--expect-count", 2, "--expect-total", total, exit=0)
    assert list(sqlite_desk.statuses()) == ["A", "B"]


def test_cents_that_a_workbook_shows_as_whole_euros_are_refused(sqlite_desk):
    file = workbook_in_euros(sqlite_desk.office, payout("A"), "amount_cents")
    assert sqlite_desk.office.refusal("payouts", "import", file) == "bad_rows"


def test_a_file_of_several_currencies_has_no_total_to_expect(sqlite_desk):
    file = sqlite_desk.office.csv(payout("A"), payout("B", currency="USD"))
    assert (
        sqlite_desk.office.refusal("payouts", "import", file, "--expect-total", "39.98")
        == "several_currencies"
    )
