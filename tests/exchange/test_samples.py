"""Real exchanges with the bank, adopted and answered."""

import pytest

from tests.support.samples import sample


def settle(office, name):
    office("adopt", sample(f"{name}/INPUT"), exit=0)
    office("apply", sample(f"{name}/REPLY"))
    office("audit", "verify", exit=0)
    return {status: count for status, count in office.json("status")["payments"].items() if count}


@pytest.mark.parametrize(
    ("name", "statuses", "numbers", "halted"),
    [
        ("accepted", {"accepted": 1}, (348, 6302, 2), False),
        ("cascade", {"accepted": 17, "held": 11}, (350, 6354, 34), False),
        ("wrong-transmission-number", {"held": 1}, (0, 0, 0), True),
        ("warning", {"accepted": 55}, (931, 9735, 152), False),
    ],
)
def test_sample_gives_its_known_result(office, name, statuses, numbers, halted):
    assert settle(office, name) == statuses
    assert office.numbers() == numbers
    assert bool(office.state()["halted"]) == halted


def test_cascade_tells_our_own_branch_from_its_innocent_victims(office):
    settle(office, "cascade")
    codes = [one["reason"]["code"] for one in office.json("list", "--status", "held")]
    assert codes == ["00023"] * 9 + ["00006"] * 2


def test_warning_stays_on_its_payment(office):
    settle(office, "warning")
    (warned,) = [one for one in office.json("list") if one["sequence"] == 127]
    assert "00032" in office.payment(warned["id"])["history"][-1]["text"]


def test_old_file_moves_no_number_back(office):
    settle(office, "warning")
    assert settle(office, "accepted") == {"accepted": 56}
    assert office.numbers() == (931, 9735, 152)


@pytest.mark.parametrize(
    ("name", "mode", "count", "cents"),
    [
        ("debit-orders-two-day", "live", 5, 2_592_658),
        ("debit-orders-two-contras", "test", 14, 20_308_000),
        ("long-account-number", "live", 43, 13_123_549),
    ],
)
def test_other_systems_files_are_adopted_whole(office, name, mode, count, cents):
    office.profile["mode"] = mode
    office("adopt", sample(f"input/{name}"), exit=0)
    office("in-flight", "accepted", "--reason", "the bank confirmed it", exit=0)
    payments = office.json("list", "--status", "accepted")
    assert (len(payments), sum(one["amount_cents"] for one in payments)) == (count, cents)
    office("audit", "verify", exit=0)
