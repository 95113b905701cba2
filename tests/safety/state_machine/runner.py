"""Puts the rules in order: at random, as a story fixes it, or through every guess about a file."""

from collections import Counter
from itertools import product

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.safety.state_machine.checks import Payments
from tests.safety.state_machine.operator_rules import REACTIONS
from tests.safety.state_machine.rules import DAYS, GOOD


def tell(world, steps):
    """Returns how often each thing of note came about."""
    machine = Payments(world, Counter())
    for rule, *arguments in steps:
        getattr(machine, rule)(*arguments)
        machine.nothing_is_paid_twice_or_lost()
        machine.accepted_numbers_have_no_gaps()
    machine.teardown()
    return machine.seen


def tell_every_guess(world):
    """Each way of guessing about a file that the bank has, which chance alone would take long to come to."""
    start, seen = world.snapshot(), Counter()
    both_kinds = [("eft", 0, [GOOD]), ("debit_order", 0, [GOOD])]
    for story in product(["lost", "still waiting"], ["give_up", "resend"], [None, "delivered"], REACTIONS):
        world.rewind(start)
        machine = Payments(world, seen)
        machine.start(DAYS[0], 0, 0, both_kinds)
        machine.run()
        # Debit orders have closed, so the next file has only some of this one's payments.
        machine.wait("14:00")
        machine.no_reply_comes_and_an_operator_guesses([], *story)
        machine.nothing_is_paid_twice_or_lost()
        machine.teardown()
    return seen


def explore(world, *, examples, steps, seed_with, shrink=False, story=Payments):
    """Returns how often each thing of note came about."""
    start, seen = world.snapshot(), Counter()

    def machine():
        world.rewind(start)
        return story(world, seen)

    limits = settings(
        max_examples=examples,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    try:
        run_state_machine_as_test(seed(seed_with)(machine), settings=limits)
    finally:
        world.rewind(start)
    return seen
