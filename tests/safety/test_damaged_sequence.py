"""The machine's story of an unpaid that names the wrong payment."""

from collections import Counter

import pytest

from absa_bridge.reconciliation import return_matcher
from tests.safety.state_machine.checks import Payments
from tests.safety.state_machine.rules import DAYS, GOOD


def play(world):
    machine = Payments(world, Counter())
    machine.start(DAYS[0], 0, 0, [("eft", 0, [GOOD, GOOD])])
    machine.send_and_be_answered(None, "delivered")
    machine.run()
    machine.bank_damages_a_sequence_number(1, "delivered")
    machine.nothing_is_paid_twice_or_lost()
    machine.teardown()


def test_a_damaged_sequence_number_pays_nobody_twice(world):
    play(world)

    assert world.judge.executed() == {"P0": 1, "P1": 1}
    assert [item["kind"] for item in world.attention()] == ["unmatched_return"]


def test_the_machine_notices_if_a_returns_account_is_not_compared(world, monkeypatch):
    monkeypatch.setattr(return_matcher, "is_same_account", lambda sent, returned: True)
    with pytest.raises(AssertionError, match="paid"):
        play(world)
