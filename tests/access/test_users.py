"""Users: signing in, their names in the trail, and their seals."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import delete, insert, update

from absa_bridge.access.tables import users, wrong_passwords
from absa_bridge.clock import real_time
from absa_bridge.ledger.tables import events
from absa_bridge.operations.sign_in import FREE_TRIES, reload_user, wait_after
from tests.access.editing import edit, rows
from tests.support.office import PASSWORD, payment


def last_actor(office):
    return rows(office, events)[-1]["actor"]


@pytest.mark.both_databases
def test_the_trail_names_the_user_who_acted(office):
    thandi = office.add_user("Thandi", "clerk")
    thandi.queue(payment("P1"))
    office.as_user("THANDI")("hold", "P1", "--reason", "why")
    assert last_actor(office) == "user:thandi"
    assert [(one["name"], one["roles"]) for one in office.json("users", "list")] == [("thandi", ["clerk"])]


def test_only_an_argon2_hash_is_stored_and_the_trail_has_not_even_that(sqlite_office):
    sqlite_office.add_user("thandi", "clerk")
    assert json.loads(rows(sqlite_office, users)[0]["record"])["password_hash"].startswith("$argon2id$")
    assert PASSWORD not in str(rows(sqlite_office, users) + rows(sqlite_office, events))
    assert "argon2" not in str(rows(sqlite_office, events))


def test_a_name_that_differs_only_by_letter_case_is_taken(sqlite_office):
    sqlite_office.add_user("thandi", "clerk")
    adding = ("users", "add", "THANDI", "--role", "approver", "--password-stdin")
    assert sqlite_office.refusal(*adding, input=PASSWORD) == "user_exists"


@pytest.mark.parametrize("name", ["key:erp", "th\u0430ndi", "\u212aim", "a b", "", ".", "x" * 65])
def test_a_name_that_could_be_mistaken_is_refused(sqlite_office, name):
    adding = ("users", "add", name, "--role", "clerk", "--password-stdin")
    assert sqlite_office.refusal(*adding, input=PASSWORD) == "bad_user_name"


def test_a_user_named_system_is_not_the_system(sqlite_office):
    sqlite_office.add_user("system", "clerk").queue(payment("P1"))
    assert last_actor(sqlite_office) == "user:system"


def test_a_name_that_is_added_again_is_the_same_person_in_a_new_session(sqlite_office):
    bridge = sqlite_office.bridge()
    before = sqlite_office.add_user("thandi", "clerk").actor(bridge)
    sqlite_office("users", "remove", "thandi")
    assert sqlite_office.as_user("thandi").refusal("status") == "wrong_password"
    after = sqlite_office.add_user("Thandi", "approver").actor(bridge)
    assert after.name == before.name
    assert reload_user(bridge, before.name, before.password_stamp) is None


def test_reloading_follows_a_change_of_role_and_ends_at_a_new_password(sqlite_office):
    bridge = sqlite_office.bridge()
    thandi = sqlite_office.add_user("thandi", "clerk")
    actor = thandi.actor(bridge)
    sqlite_office("users", "change", "thandi", "--role", "viewer")
    assert reload_user(bridge, actor.name, actor.password_stamp).roles == {"viewer"}
    thandi("users", "password", "thandi", "--password-stdin", input="another one\r\n", exit=0)
    assert reload_user(bridge, actor.name, actor.password_stamp) is None
    sqlite_office.as_user("thandi", "another one")("status")


def test_an_empty_user_is_not_the_shell(sqlite_office):
    assert sqlite_office.as_user("").refusal("status") == "wrong_password"


def test_without_a_terminal_no_password_is_waited_for(sqlite_office):
    assert sqlite_office.refusal("users", "add", "thandi", "--role", "clerk") == "no_terminal"
    assert sqlite_office.refusal("--user", "thandi", "status") == "no_terminal"


def test_a_short_password_is_refused(sqlite_office):
    adding = ("users", "add", "thandi", "--role", "clerk", "--password-stdin")
    assert sqlite_office.refusal(*adding, input="short\n") == "bad_password"


@pytest.mark.parametrize("name", ["thandi", "nobody"])
def test_wrong_passwords_are_slowed_alike_whether_or_not_the_name_exists(office, name):
    office.add_user("thandi", "clerk")
    for _ in range(FREE_TRIES):
        assert office.as_user(name, "a wrong guess").refusal("status") == "wrong_password"
    edit(office, update(wrong_passwords).values(in_a_row=30))
    assert office.as_user(name).refusal("status") == "too_many_tries"
    assert "nobody" not in str(rows(office, events))


def test_the_wait_doubles_to_a_quarter_of_an_hour():
    assert [wait_after(tries) for tries in (4, 5, 6, 7, 13, 10**6)] == [0, 5, 10, 20, 900, 900]


def test_the_right_password_works_after_the_wait_and_ends_the_count(sqlite_office):
    thandi = sqlite_office.add_user("thandi", "clerk")
    for _ in range(2):
        sqlite_office.as_user("thandi", "a wrong guess").refusal("status")
    assert rows(sqlite_office, wrong_passwords)[0]["in_a_row"] == 2
    earlier = real_time() - timedelta(minutes=16)
    edit(sqlite_office, update(wrong_passwords).values(in_a_row=30, last_at=earlier))
    thandi("status")
    assert rows(sqlite_office, wrong_passwords) == []


def test_an_edited_user_is_shut_out_until_removed_and_added_again(sqlite_office):
    thandi = sqlite_office.add_user("thandi", "clerk")
    record = rows(sqlite_office, users)[0]["record"].replace("clerk", "approver")
    edit(sqlite_office, update(users).values(record=record))
    assert thandi.refusal("status") == "wrong_password"
    assert not sqlite_office.json("users", "list")[0]["sealed"]
    setting = ("users", "password", "thandi", "--password-stdin")
    assert sqlite_office.refusal(*setting, input=PASSWORD) == "user_unsealed"
    sqlite_office("users", "remove", "thandi")
    sqlite_office.add_user("thandi", "clerk")("status")


def test_a_row_copied_to_another_name_lets_nobody_in(sqlite_office):
    sqlite_office.add_user("thandi", "approver")
    edit(sqlite_office, insert(users).values(rows(sqlite_office, users)[0] | {"name": "sipho"}))
    assert sqlite_office.as_user("sipho").refusal("status") == "wrong_password"


@pytest.mark.parametrize("later", [("remove", "thandi"), ("change", "thandi", "--role", "viewer")])
def test_an_old_row_that_is_brought_back_lets_nobody_in(sqlite_office, later):
    thandi = sqlite_office.add_user("thandi", "approver")
    old = rows(sqlite_office, users)[0]
    sqlite_office("users", *later)
    edit(sqlite_office, delete(users), insert(users).values(old))
    assert thandi.refusal("status") == "wrong_password"


def test_the_trail_says_who_used_sudo(sqlite_office):
    sqlite_office("import", sqlite_office.csv(payment("P1")), env={"SUDO_USER": "pieter"})
    assert last_actor(sqlite_office).endswith(" (sudo by pieter)")
    thandi = sqlite_office.add_user("thandi", "clerk")
    thandi("hold", "P1", "--reason", "why", env={"SUDO_USER": "pieter"})
    last = rows(sqlite_office, events)[-1]
    assert (last["actor"], json.loads(last["data"])["sudo_user"]) == ("user:thandi", "pieter")
