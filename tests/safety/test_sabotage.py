"""The checks fail when the product is broken. A proof that cannot fail would prove nothing."""

from collections import Counter

import pytest

from tests.safety import sabotage, scenarios
from tests.safety.installation import World
from tests.safety.races import race
from tests.safety.state_machine.checks import Payments
from tests.safety.state_machine.rules import BAD, DAYS, GOOD
from tests.safety.state_machine.runner import explore, tell, tell_every_guess


@pytest.fixture
def sqlite_world(sqlite_office):
    return World(sqlite_office)


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        (sabotage.no_rollback, "waits for no file"),
        (sabotage.no_record_of_accepted_files, "numbers have a gap"),
    ],
)
def test_the_state_machine_catches(sqlite_world, broken, complaint):
    with broken(), pytest.raises(AssertionError, match=complaint):
        explore(sqlite_world, examples=200, steps=15, seed_with=0)


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        (sabotage.no_check_of_ids, "an id was queued twice"),
        (sabotage.no_check_of_look_alikes, "offered again"),
    ],
)
def test_its_rule_of_importing_again_catches(sqlite_world, broken, complaint):
    """In a fixed order, because chance takes hundreds of steps to come to it."""

    def story():
        machine = Payments(sqlite_world, Counter())
        machine.start(DAYS[0], 0, 0, [("eft", 0, [GOOD])])
        machine.send_and_be_answered(None, "delivered")
        machine.import_again(0)
        machine.teardown()

    start = sqlite_world.snapshot()
    story()
    sqlite_world.rewind(start)
    with broken(), pytest.raises(AssertionError, match=complaint):
        story()


def test_a_story_catches_a_rollback_of_accepted_sets(sqlite_world):
    """A fixed one, so that it is this fault that is caught, whatever a seed gives."""
    send = ("send_and_be_answered", None, "delivered")
    steps = [("start", DAYS[0], 0, 0, [("eft", 0, [GOOD]), ("eft", 0, [BAD])]), send, send]
    start = sqlite_world.snapshot()
    tell(sqlite_world, steps)
    sqlite_world.rewind(start)
    complaint = "offered again|paid, and pending again"
    with sabotage.rollback_of_accepted_sets(), pytest.raises(AssertionError, match=complaint):
        tell(sqlite_world, steps)


def test_the_guesses_catch_numbers_that_are_raised_over_pending_payments(sqlite_world):
    with sabotage.no_hold_when_the_numbers_jump(), pytest.raises(AssertionError, match="paid twice"):
        tell_every_guess(sqlite_world)


def test_the_race_catches_a_lock_that_does_not_lock(world):
    with pytest.raises(AssertionError, match="the rival interfered"):
        race(world, "run", "run", sabotage=sabotage.no_lock)


def test_the_judge_catches_a_second_upload_that_the_bank_would_merely_refuse(sqlite_world):
    scenarios.sending(sqlite_world)
    scenarios.die_at(sqlite_world, ("after", "name INPUT in the outbox"))
    (offer,) = sqlite_world.judge.look()
    sqlite_world.judge.answer(offer)

    with sabotage.upload_again_when_in_doubt(), pytest.raises(AssertionError, match="offered again"):
        sqlite_world.run()
