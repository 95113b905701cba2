import pytest

pytest.register_assert_rewrite(
    *(f"tests.proof.{name}" for name in ("judge", "machine", "races", "scenes", "world"))
)

from tests.proof.world import World  # noqa: E402


@pytest.fixture
def world(office):
    return World(office)
