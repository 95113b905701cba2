"""A line that undoes a contra belongs to that contra's set."""

from dataclasses import replace

import pytest

from tests.reconciliation.scenarios import WHY, apply, close_day, movements, report, statement
from tests.support.office import payment

KINDS = pytest.mark.parametrize("kind", ["eft", "debit_order"])


def pay(office, kind="eft"):
    """Returns the contra's line, which is yet to be booked."""
    office.pay(payment("A", kind=kind))
    return movements(office).pop()


def day_with(office, contra, *signs):
    """The statement has the contra for each 1, and its reversal for each -1."""
    for sign in signs:
        movements(office).append(
            replace(contra, amount_cents=sign * contra.amount_cents, day=office.now.date(), balances=None)
        )
    content = statement(office)
    office.wait(days=1)
    return content


@KINDS
def test_a_contra_booked_twice_and_reversed_once_leaves_no_difference(office, kind):
    apply(office, day_with(office, pay(office, kind), 1, 1, -1))

    said = report(office)
    (row,) = said["bridge"]
    assert (row["kind"], row["statement_cents"], row["difference_cents"]) == (kind, 1999, 0)
    assert said["verdict"]["state"] == "reconciled"
    assert [line["match"] for line in said["our_lines"]] == ["matched", "reversed", "reversed"]
    (balance,) = said["balances"]
    assert (balance["paid_cents"], balance["collected_cents"]) == ((-1999, 0) if kind == "eft" else (0, 1999))
    assert office.statuses() == {"A": "settled"}
    assert office.attention() == []


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_reversal_on_a_later_day_closes_the_duplicate_and_is_a_matter_of_timing(office, order):
    contra = pay(office)
    files = [day_with(office, contra, 1, 1), day_with(office, contra, -1)]
    apply(office, files[order[0]])
    assert office.attention()
    apply(office, files[order[1]])

    assert office.attention() == []
    for day, cents in [("2027-02-03", 1999), ("2027-02-04", -1999)]:
        said = report(office, day, day)
        (row,) = said["bridge"]
        assert (row["kind"], row["difference_cents"], row["timing_cents"]) == ("eft", cents, cents)
        assert said["verdict"]["state"] == "reconciled"


@KINDS
def test_a_reversal_of_the_only_booking_is_an_exception_until_the_set_is_booked_again(office, kind):
    contra = pay(office, kind)
    apply(office, day_with(office, contra, 1, -1))
    close_day(office)

    said = report(office)
    (item,) = said["exceptions"]
    assert item["amount_cents"] == 1999
    assert "reverses the contra" in item["text"]
    assert [(row["kind"], row["difference_cents"]) for row in said["bridge"]] == [(kind, -1999)]

    apply(office, day_with(office, contra, 1))
    assert report(office)["verdict"]["state"] == "reconciled"


def test_a_duplicate_that_was_resolved_and_reversed_does_not_silence_the_next(office):
    contra = pay(office)
    apply(office, day_with(office, contra, 1, 1))
    office("resolve", office.attention()[0]["id"], *WHY)
    apply(office, day_with(office, contra, -1))
    apply(office, day_with(office, contra, 1))

    assert office.attention_kinds() == ["duplicate_on_statement"]
