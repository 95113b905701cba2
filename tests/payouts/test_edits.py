"""Whoever can edit the database cannot change, free or revive a payout."""

import pytest

from tests.approvals.helpers import sql
from tests.support.trail import rewrite_trail

WHY = ("--reason", "why")
FREED = "held = NULL, cancelled = NULL, recorded = NULL, guard = 0"


def is_stopped_and_found(desk):
    desk.run(exit=(0, 1, 3))
    return desk.paid() == [] and "Payout A" in desk.office("audit", "verify", exit=1).stderr


@pytest.mark.parametrize(
    "change", ["iban = 'GB33BUKB20201555555555'", "amount_cents = 1", "currency = 'USD'"]
)
def test_an_edited_payout_is_not_sent(sqlite_desk, change):
    sqlite_desk.queue("A")
    sql(sqlite_desk.office, f"UPDATE payouts SET {change}")
    assert is_stopped_and_found(sqlite_desk)


@pytest.mark.parametrize("action", ["hold", "cancel"])
def test_a_stop_cannot_be_edited_away(sqlite_desk, action):
    sqlite_desk.queue("A")
    sqlite_desk.office("payouts", action, "A", *WHY)
    sql(sqlite_desk.office, f"UPDATE payouts SET {FREED}")
    assert is_stopped_and_found(sqlite_desk)


def test_a_hold_cannot_be_written_out_of_the_trail(sqlite_desk):
    sqlite_desk.queue("A")
    sqlite_desk.office("payouts", "hold", "A", *WHY)
    sql(sqlite_desk.office, f"UPDATE payouts SET {FREED}")
    rewrite_trail(sqlite_desk.office.bridge(), "kind = 'payout.held'", new_hashes=True)
    sqlite_desk.run(exit=1)
    assert sqlite_desk.paid() == []


@pytest.mark.parametrize("change", ["cleared = 511", "attempts = 1, unanswered = 1"])
def test_a_limit_cannot_be_edited_away(sqlite_desk, change):
    sqlite_desk.office.settings["guards"] = {"daily_limit": "0.01"}
    sqlite_desk.queue("A")
    sql(sqlite_desk.office, f"UPDATE payouts SET {change}")
    sqlite_desk.run(exit=(0, 1, 3))
    assert sqlite_desk.paid() == []


def test_a_payout_that_has_run_out_cannot_be_given_more_time(sqlite_desk):
    sqlite_desk.queue("A")
    sqlite_desk.office.wait(days=2)
    sql(sqlite_desk.office, "UPDATE payouts SET released_at = '2027-02-05 06:00:00.000000'")
    assert is_stopped_and_found(sqlite_desk)
