"""Random stories of faults and mistakes. With ABSA_BRIDGE_SOAK=MINUTES they are longer, and new."""

import os
import secrets
import time
from collections import Counter

import pytest

from tests.proof.machine.exploring import explore, tell_every_guess

SOAK_MINUTES = float(os.environ.get("ABSA_BRIDGE_SOAK") or 0)

# Stories that never came to these would prove little.
MUST_BE_REACHED = {
    "set rejected",
    "file rejected whole",
    "INPUT lost",
    *(f"{name} {fate}" for name in ("REPLY", "OUTPUT", "STATEMENT") for fate in ("lost", "late")),
    "files repeated",
    "file overtaken by a later one",
    "midnight with a file in flight",
    "run on a holiday",
    "transmission 9999 passed",
    "generation 9999 passed",
    "day's sequences used up",
    "died with a file built",
    "died with a file uploaded",
    "file voided",
    "hold",
    "cancel",
    "asked the bank: accepted",
    "give_up, mistaken",
    "resend, mistaken",
    "paid payments stopped by the bank's numbers",
    "halt: out of step",
    "halt: three rejections",
    "halt: late acceptance",
    "look-alike imported",
    "retry after a REPLY",
    "retry after an unpaid",
    "restored and recovered",
    "died while recovering",
}


def missed(seen):
    return sorted(name for name in MUST_BE_REACHED if not seen[name])


def show(seen):
    print("", *(f"{count:>8,}  {name}" for name, count in sorted(seen.items())), sep="\n")


def test_no_single_mistake_about_a_file_that_the_bank_has_pays_twice(world):
    seen = tell_every_guess(world)

    assert seen["numbers raised without asking"] > 0
    assert seen["paid payments released without asking"] > 0


@pytest.mark.skipif(SOAK_MINUTES > 0, reason="the soak takes its place")
@pytest.mark.timeout(900)
def test_nothing_is_paid_twice_or_lost_in_seeded_stories(world):
    seen = Counter()
    # What a seed gives changes with Hypothesis and with the source, so go on until all has been reached.
    for seed in range(30):
        seen += explore(world, examples=10, steps=30, seed_with=seed)
        if seed and not missed(seen):
            break
    show(seen)
    assert missed(seen) == []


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
