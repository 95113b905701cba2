import pytest
from hypothesis.internal.conjecture import providers

from tests.support.office import Office
from tests.support.speed import speed_up

pytest_plugins = [
    "tests.support.servers",
    "tests.support.services",
    "tests.support.console",
    "tests.support.browser",
]

MARKERS = {
    "slow": "runs under `make test-slow` and not under `make test`",
    "both_databases": "covers SQL that differs, so `make test` runs it on PostgreSQL too",
    "unmigrated": "starts with an empty database and not with a copy of a migrated one",
}


def pytest_configure(config):
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    speed_up()
    # Hypothesis also draws constants from the modules that happen to be imported, so a seed would not repeat.
    providers.is_local_module_file = lambda path: False


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if parameters.get("database") == "postgres" and not item.get_closest_marker("both_databases"):
        item.add_marker("slow")


@pytest.fixture
def migrated(request):
    return not request.node.get_closest_marker("unmigrated")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, migrated):
    """Every test that uses it runs on both databases."""
    if request.param == "sqlite":
        return "sqlite:///ledger.db"
    return request.getfixturevalue("postgres_ledger" if migrated else "postgres_url")


@pytest.fixture
def office(tmp_path, database, migrated):
    with Office(tmp_path, database, migrated=migrated) as office:
        yield office


@pytest.fixture
def sqlite_office(tmp_path, migrated):
    """For a test in which the database plays no part."""
    with Office(tmp_path, migrated=migrated) as office:
        yield office
