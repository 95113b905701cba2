"""Each state of note, reached on purpose, under the same checks as the random stories."""

import pytest

from tests.proof.machine.exploring import tell
from tests.proof.machine.fixed_stories import STORIES


@pytest.mark.parametrize("name", STORIES)
def test_nothing_is_paid_twice_or_lost_when(world, name):
    reaches, steps = STORIES[name]
    seen = tell(world, steps)
    assert [state for state in reaches if not seen[state]] == []
