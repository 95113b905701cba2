import pytest

from absa_bridge.payouts import bank_calls
from tests.payouts.helpers import open_desk


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch, request):
    if "real_timing" not in request.fixturenames:
        monkeypatch.setattr(bank_calls, "PAUSES", (0, 0))


@pytest.fixture
def real_timing():
    """Keeps the pauses between attempts."""


@pytest.fixture
def desk(office, monkeypatch):
    with open_desk(office, monkeypatch) as desk:
        yield desk


@pytest.fixture
def sqlite_desk(sqlite_office, monkeypatch):
    with open_desk(sqlite_office, monkeypatch) as desk:
        yield desk
