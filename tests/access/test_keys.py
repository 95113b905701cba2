"""The profiles and seals of API keys."""

import pytest
from sqlalchemy import update

from absa_bridge.access.api_keys import Keyring, hash_of
from absa_bridge.access.tables import api_keys
from absa_bridge.ledger import schema
from absa_bridge.ledger.backends import open_database
from tests.access.editing import edit


def create(office, *options):
    return office("keys", "create", "erp", "--role", "read", *options).stdout.strip()


def find(office, secret):
    return Keyring(office.bridge()).find(secret)


def test_a_key_acts_only_for_its_profiles(two_profiles):
    actor = find(two_profiles, create(two_profiles, "--profile", "other")).actor
    assert (actor.name, actor.sees("other"), actor.sees("main")) == ("key:erp", True, False)
    assert two_profiles.json("keys", "list")[0]["profiles"] == ["other"]


@pytest.mark.parametrize(
    "change", [{"role": "submit"}, {"profiles": None}, {"name": "bank"}, {"sha256": hash_of("abk_mine")}]
)
def test_a_key_that_was_edited_lets_nobody_in_and_can_be_revoked(two_profiles, change):
    secret = create(two_profiles, "--profile", "other")
    edit(two_profiles, update(api_keys).values(change))
    assert find(two_profiles, secret) is find(two_profiles, "abk_mine") is None
    (listed,) = two_profiles.json("keys", "list")
    assert not listed["works"]
    two_profiles("keys", "revoke", listed["name"])


def test_a_revoked_key_cannot_be_brought_back(sqlite_office):
    secret = create(sqlite_office)
    sqlite_office("keys", "revoke", "erp")
    edit(sqlite_office, update(api_keys).values(revoked_at=None))
    assert find(sqlite_office, secret) is None


@pytest.mark.unmigrated
def test_a_key_of_the_release_works_after_the_upgrade(sqlite_office):
    old = open_database(f"sqlite:///{sqlite_office.folder}/ledger.db")
    with old.engine.connect() as conn:
        old.begin_write(conn)
        schema.upgrade(conn, "0005")
        row = (hash_of("abk_old"), "erp", "submit", "2027-01-04 08:00:00.000000")
        conn.exec_driver_sql("INSERT INTO api_keys VALUES (?, ?, ?, ?, NULL)", row)
        conn.commit()
    old.engine.dispose()
    assert find(sqlite_office, "abk_old") == ("erp", "submit", None)
