import pytest

from absa_bridge.errors import Forbidden
from absa_bridge.operations.payouts import change_payouts
from tests.approvals.helpers import EVERYTHING, approve, decline, person, sql, states
from tests.payouts.helpers import payout
from tests.support.serving import serving


def act(desk, *arguments):
    return desk.office("payouts", *arguments, "--reason", "checked", exit=0)


def held(desk):
    return [id for id, one in desk.payouts().items() if one["held"]]


def test_a_held_payout_does_not_run_out_and_gets_24_hours_at_its_release(sqlite_desk):
    desk = sqlite_desk
    desk.queue("A", "B")
    act(desk, "hold", "--request", 1)
    act(desk, "cancel", "B")
    desk.office.wait(days=2)
    desk.run()
    assert (desk.paid(), desk.office.attention()) == ([], [])
    act(desk, "release", "A")
    desk.run()
    assert (desk.paid(), desk.statuses()) == (["A"], {"A": "sent", "B": "pending"})


def test_a_hold_that_is_cleared_in_the_database_sends_nothing(sqlite_desk):
    sqlite_desk.queue("A")
    act(sqlite_desk, "hold", "A")
    sql(sqlite_desk.office, "UPDATE payouts SET held = NULL")
    sqlite_desk.run(exit=(0, 1))
    assert (sqlite_desk.paid(), sqlite_desk.office.attention_kinds()) == ([], ["payout_overdue"])


def test_a_payout_that_has_run_out_is_not_revived_and_one_in_doubt_is_not_cancelled(sqlite_desk):
    office = sqlite_desk.office
    sqlite_desk.queue("A")
    sql(office, "UPDATE payouts SET attempts = 1, unanswered = 1")
    assert office.refusal("payouts", "cancel", "A", "--reason", "x") == "outcome_unknown"
    office.wait(hours=24)
    assert office.refusal("payouts", "hold", "A", "--reason", "x") == "wrong_status"


def test_a_look_alike_is_held_until_an_approver_releases_it(desk):
    desk.queue("A", payout("B", reference="A"), payout("C", reference="A", currency="GBP"))
    desk.run()
    assert (held(desk), desk.office.attention_kinds()) == (["B"], ["payout_held"])
    with pytest.raises(Forbidden):
        change_payouts(desk.office.bridge(), person("thandi", "clerk"), "release", ["B"], "meant")
    change_payouts(desk.office.bridge(), person("lerato"), "release", ["B"], "meant")
    desk.run()
    desk.office.wait(days=4)
    desk.queue(payout("D", reference="A"))
    assert (len(desk.paid()), held(desk), desk.office.attention()) == (3, [], [])


def test_limits_count_other_currencies_at_their_rate_or_else_at_face_value(desk):
    guards = {"payment_limit": "100", "daily_limit": "150"}
    desk.office.settings |= {"guards": guards, "rand_per": {"eur": "20"}}
    amounts = {
        "A": ("EUR", 501),
        "B": ("EUR", 500),
        "C": ("JPY", 101),
        "D": ("ZAR", 5001),
        "E": ("GBP", 5000),
    }
    desk.queue(*(payout(id, currency=code, amount_cents=units) for id, (code, units) in amounts.items()))
    desk.run()
    assert (sorted(desk.paid()), held(desk)) == (["B", "E"], ["A", "C", "D"])


def test_payouts_wait_for_approval_however_long_and_their_24_hours_start_with_it(desk):
    office = desk.office
    office.settings["approvals"] = [{"above": "1000", "approvers": 1}]
    desk.queue("A", "B", payout("C", currency="ZAR"), payout("D", currency="JPY"))
    desk.run()
    office.wait(days=2)
    assert (desk.paid(), set(office.attention_kinds())) == (["C"], {"approval_waiting"})
    assert states(office) == {1: "waiting", 2: None, 3: "waiting"}
    assert approve(office, 1, "39.98") == "approved"
    decline(office, 3)
    desk.run()
    assert (desk.paid(), office.attention()) == (["C", "A", "B"], [])
    assert [one["approval"] for one in desk.payouts().values()] == ["approved", "approved", None, "declined"]
    office("audit", "verify", exit=0)


def test_a_payout_that_is_moved_to_a_request_that_needs_no_approval_does_not_go(sqlite_desk):
    sqlite_desk.office.settings["approvals"] = [{"above": "20", "approvers": 1}]
    sqlite_desk.queue(payout("A", currency="ZAR"))
    sqlite_desk.queue(payout("B", currency="ZAR"))
    sql(sqlite_desk.office, "UPDATE payouts SET request_number = 1")
    sqlite_desk.run(exit=(0, 1))
    assert sqlite_desk.paid() == ["A"]


def test_rest_shows_a_payouts_approval_and_cancels_it(sqlite_desk):
    sqlite_desk.office.settings["approvals"] = EVERYTHING
    with serving(sqlite_desk.office) as api:
        assert api.post("/v1/payouts", json=payout("A")).json()["approval"] == "waiting"
        for _ in range(2):
            assert api.post("/v1/payouts/A/cancel").json()["cancelled"] == "Cancelled over REST"
