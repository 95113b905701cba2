"""Random stories of faults and mistakes. With ABSA_BRIDGE_SOAK=MINUTES they are longer, and new."""

import os
import secrets
import time
from collections import Counter

import pytest

from tests.safety.state_machine.fixed_stories import STORIES
from tests.safety.state_machine.runner import explore, tell_every_guess

SOAK_MINUTES = float(os.environ.get("ABSA_BRIDGE_SOAK") or 0)

# A soak that never came to these would prove little.
MUST_BE_REACHED = {state for reaches, _ in STORIES.values() for state in reaches}


def missed(seen):
    return sorted(name for name in MUST_BE_REACHED if not seen[name])


def show(seen):
    print("", *(f"{count:>8,}  {name}" for name, count in sorted(seen.items())), sep="\n")


@pytest.mark.slow
def test_no_single_mistake_about_a_file_that_the_bank_has_pays_twice(world):
    seen = tell_every_guess(world)

    assert seen["numbers raised without asking"] > 0
    assert seen["paid payments released without asking"] > 0


def test_nothing_is_paid_twice_or_lost_in_short_seeded_stories(world):
    assert explore(world, examples=6, steps=12, seed_with=0)["payments paid"] > 0


@pytest.mark.slow
@pytest.mark.skipif(SOAK_MINUTES > 0, reason="the soak takes its place")
@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_paid_twice_or_lost_in_long_seeded_stories(world, seed):
    seen = explore(world, examples=10, steps=30, seed_with=seed)
    show(seen)
    assert seen["payments paid"] > 0


@pytest.mark.skipif(not SOAK_MINUTES, reason="`make soak` runs it")
@pytest.mark.timeout(0)
def test_nothing_is_paid_twice_or_lost_in_a_soak(world, capsys):
    seen, end = Counter(), time.monotonic() + 60 * SOAK_MINUTES
    while time.monotonic() < end:
        seed = secrets.randbits(32)
        print("Seed", seed)
        seen += explore(world, examples=10, steps=60, seed_with=seed, shrink=True)
    with capsys.disabled():
        show(seen)
    assert missed(seen) == []
