"""The matching rules by themselves: no ledger, no files."""

import datetime as dt
from itertools import permutations

import pytest

from absa_bridge.reconciliation.contra_rules import (
    Contra,
    Line,
    is_same_account,
    match_by_reference,
    match_the_rest,
)

OURS, OTHER = "KAROO RENTCONTRA0001A", "KAROO RENTCONTRA0002B"


def day(number):
    return dt.date(2027, 2, number)


def contra(cents=-100, reference=OURS, on=3, sent=3, account="1"):
    return Contra(0, account, cents, reference, day(sent), day(on))


def line(cents=-100, reference=OURS, on=(3,), account="1", acb=True):
    days = frozenset(map(day, on))
    return Line(0, account, cents, reference, days, max(days), reference.startswith("KAROO RENTCONTRA"), acb)


def judge(lines, contras):
    match_by_reference(lines, contras)
    match_the_rest(lines, contras)
    return [one.finding for one in lines], [one.standing for one in contras]


@pytest.mark.parametrize(
    ("shown", "finding", "standing"),
    [
        pytest.param({}, "matched", "matched", id="reference, account and amount agree"),
        pytest.param({"on": (9,)}, "matched", "matched", id="booked late"),
        pytest.param({"acb": False}, "matched", "matched", id="any description"),
        pytest.param({"cents": -101}, "differs", "differs", id="a cent more"),
        pytest.param({"cents": 100}, "differs", "differs", id="wrong direction"),
        pytest.param({"account": "2"}, "misplaced", "awaited", id="wrong account"),
        pytest.param({"on": (2,)}, "unexpected", "awaited", id="before the set was sent"),
        pytest.param({"reference": OTHER}, "unexpected", "awaited", id="another set's reference"),
        pytest.param({"reference": ""}, "provisional", "provisional", id="no reference"),
        pytest.param({"reference": OURS[:18]}, "provisional", "provisional", id="cut reference"),
        pytest.param({"reference": "", "on": (3, 4)}, "provisional", "provisional", id="either date fits"),
        pytest.param({"reference": "", "on": (4,)}, None, "awaited", id="no reference, another day"),
        pytest.param({"reference": "", "cents": -99}, None, "awaited", id="no reference, another amount"),
        pytest.param({"reference": "", "account": "2"}, None, "awaited", id="no reference, another account"),
        pytest.param({"reference": "", "acb": False}, None, "awaited", id="no reference, not ACB"),
    ],
)
def test_one_line_against_one_set(shown, finding, standing):
    assert judge([line(**shown)], [contra()]) == ([finding], [standing])


def test_the_line_on_the_action_date_is_the_sets_and_the_other_is_the_duplicate():
    assert judge([line(on=(3,)), line(on=(4,))], [contra(on=4)]) == (["duplicate", "matched"], ["matched"])


def test_the_right_amount_settles_although_a_wrong_one_came_first():
    assert judge([line(-99), line()], [contra()]) == (["differs", "matched"], ["matched"])


def test_a_line_without_a_reference_settles_neither_of_two_equal_sets_and_one_is_still_missing():
    sets = [contra(), contra(reference=OTHER)]
    assert judge([line(reference="")], sets) == (["ambiguous"], ["awaited", "awaited"])


@pytest.mark.parametrize("count", [1, 2])
def test_two_lines_without_references_settle_nothing(count):
    sets = [contra(), contra(reference=OTHER)][:count]
    assert judge([line(reference=""), line(reference="")], sets) == (["ambiguous"] * 2, ["ambiguous"] * count)


def test_a_set_with_its_own_line_is_no_candidate_for_another():
    found = judge([line(reference=""), line()], [contra(), contra(reference=OTHER)])
    assert found == (["provisional", "matched"], ["matched", "provisional"])


def test_sets_that_share_a_reference_are_told_apart_by_date():
    assert judge([line(on=(10,))], [contra(on=3), contra(on=10)]) == (["matched"], ["awaited", "matched"])


def test_identical_sets_settle_only_when_each_has_a_line():
    assert judge([line()], [contra(), contra()]) == (["ambiguous"], ["awaited"] * 2)
    assert judge([line(), line()], [contra(), contra()]) == (["matched"] * 2, ["matched"] * 2)


@pytest.mark.parametrize("sign", [1, -1], ids=["debit order", "eft"])
@pytest.mark.parametrize(
    ("amounts", "findings"),
    [
        ([100, 100, -100], ["matched", "reversed", "reversed"]),
        ([100, -100], ["differs", "matched"]),
        ([100, 100, 100, -100], ["duplicate", "matched", "reversed", "reversed"]),
        ([100, 100, -100, -100], ["differs", "matched", "reversed", "reversed"]),
        ([100, 100, -99], ["differs", "duplicate", "matched"]),
        ([99, -99, 100], ["matched", "reversed", "reversed"]),
        ([99, -99], ["differs", "differs"]),
    ],
    ids=str,
)
def test_a_reversal_cancels_one_spare_booking_and_never_the_sets_own(sign, amounts, findings):
    for order in permutations(amounts):
        found, _ = judge([line(sign * cents) for cents in order], [contra(sign * 100)])
        assert sorted(found) == findings


def test_a_reversal_cancels_only_a_booking_on_its_own_account():
    found, _ = judge([line(), line(), line(100, account="2")], [contra()])
    assert found == ["matched", "duplicate", "misplaced"]
    found, _ = judge([line(), line(account="2"), line(100, account="2")], [contra()])
    assert found == ["matched", "reversed", "reversed"]


def test_a_reversal_does_not_cancel_the_duplicate_of_another_set_with_its_reference():
    lines = [line(), line(), line(on=(20,)), line(100, on=(20,))]
    found, _ = judge(lines, [contra(), contra(on=20, sent=20)])
    assert found == ["matched", "duplicate", "matched", "differs"]


@pytest.mark.parametrize(
    ("sent", "returned", "same"),
    [
        ("62000000001", "62000000001", True),
        ("62000000001", "62000000002", False),
        ("00123", "123", True),
        ("123", "0000000000000123", True),
        ("1230", "123", False),
        ("123", "0", False),
        ("1234567890123", "34567890123", False),
        ("1234567890123456", "234567890123456", False),
        ("12345678901234567890", "5678901234567890", True),
        ("12345678901234567890", "1234567890123456", True),
        ("12340078901234567890", "78901234567890", True),
        ("12345678901234567890", "5678901234567891", False),
        ("12345678901234567890", "0", False),
    ],
)
def test_a_return_has_its_payments_account_as_far_as_an_output_can_hold_it(sent, returned, same):
    assert is_same_account(sent, returned) is same
