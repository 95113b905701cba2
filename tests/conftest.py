import pytest

from tests.support.office import Office

pytest_plugins = ["tests.support.servers"]


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """Every test that uses it runs on both databases."""
    return "sqlite:///ledger.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def office(tmp_path, database):
    with Office(tmp_path, database) as office:
        yield office


@pytest.fixture
def sqlite_office(tmp_path):
    """For a test in which the database plays no part."""
    with Office(tmp_path) as office:
        yield office
