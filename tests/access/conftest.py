import pytest

from tests.support.office import profile


@pytest.fixture
def two_profiles(sqlite_office):
    """`main` and `other`."""
    other = profile("07002", "other-bank")
    other["services"]["eft"]["user_code"] = "L101"
    other["services"]["debit_order"]["user_code"] = "L202"
    other["accounts"]["operating"]["account_number"] = "4034186662"
    sqlite_office.settings["profiles"]["other"] = other
    sqlite_office.add_bank("07002", "other-bank")
    return sqlite_office
