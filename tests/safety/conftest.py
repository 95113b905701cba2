import pytest

pytest.register_assert_rewrite(
    *(f"tests.proof.{name}" for name in ("judge", "machine", "races", "scenes", "world"))
)

from tests.safety.installation import World  # noqa: E402


def pytest_collection_modifyitems(items):
    """A slow sample would only repeat a part of the whole."""
    items[:] = [one for one in items if not (_is_sample(one) and one.get_closest_marker("slow"))]


def _is_sample(item):
    return hasattr(item, "callspec") and item.callspec.params.get("stride", 1) > 1


@pytest.fixture(params=[pytest.param(5, id="sample"), pytest.param(1, id="all", marks=pytest.mark.slow)])
def stride(request):
    """The test tries every `stride`th point. An odd stride meets both those before and after a step."""
    return request.param


@pytest.fixture
def world(office):
    return World(office)
