import pytest

from tests.envelopes.helpers import scheme_of


@pytest.fixture
def scheme(office):
    with scheme_of(office) as scheme:
        yield scheme


@pytest.fixture
def sqlite_scheme(sqlite_office):
    """For a test in which the database plays no part."""
    with scheme_of(sqlite_office) as scheme:
        yield scheme
