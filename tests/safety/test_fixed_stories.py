"""Each state of note, reached on purpose, under the same checks as the random stories."""

import pytest

from tests.safety.state_machine.fixed_stories import STORIES
from tests.safety.state_machine.runner import tell


@pytest.mark.parametrize("name", STORIES)
def test_nothing_is_paid_twice_or_lost_when(world, name):
    reaches, steps = STORIES[name]
    seen = tell(world, steps)
    assert [state for state in reaches if not seen[state]] == []
