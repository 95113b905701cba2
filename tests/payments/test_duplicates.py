from datetime import timedelta

import pytest

from absa_bridge.payments.duplicates import Timing, is_duplicate, is_replaced
from tests.support.office import WEDNESDAY_MORNING as NOW


def timing(received=0, date=None, sent=None, action=None):
    """In days from now."""

    def at(days):
        return NOW + timedelta(days)

    went = () if sent is None else (at(sent), at(sent if action is None else action).date())
    return Timing(at(received), None if date is None else at(date).date(), *went)


CASES = {
    "unsent, however old": (timing(), timing(-90), True),
    "sent on the last day that counts": (timing(), timing(-9, sent=-3), True),
    "sent before that": (timing(), timing(-9, sent=-4), False),
    "sent before a long weekend, and collected today": (timing(date=0), timing(-9, 0, -4, 0), True),
    "dated three days apart": (timing(date=13), timing(date=10), True),
    "dated four days apart": (timing(date=14), timing(date=10), False),
    "dated four days before the other": (timing(date=6), timing(date=10), False),
    "dates long past leave together": (timing(date=-30), timing(date=-60), True),
    "the other left late": (timing(date=1), timing(-30, -30, -1), True),
    "only this one has a date": (timing(date=30), timing(), True),
    "only the other has a date": (timing(), timing(date=30), True),
}


@pytest.mark.parametrize(("payment", "other", "held"), CASES.values(), ids=CASES)
def test_look_alike_is_held_unless_the_other_is_old_or_dated_well_apart(payment, other, held):
    assert is_duplicate(payment, other, NOW, 3) is held
    assert not is_duplicate(payment, other, NOW, 0)


def test_later_look_alike_replaces_a_payment_unless_both_are_dated_and_came_together():
    rejected = timing(-40, -40)
    assert is_replaced(rejected, timing(-39, -30, -30), NOW, 3)
    assert not is_replaced(rejected, timing(-40, -30, -30), NOW, 3)
    assert not is_replaced(rejected, timing(-39, -30, -30), NOW, 0)
