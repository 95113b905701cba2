"""No route lets one admin have both a submitter and an approver."""

import pytest
from sqlalchemy import insert, update

from absa_bridge.access.tables import user_changes
from tests.access.editing import edit, rows
from tests.support.office import PASSWORD

NEW = {"input": PASSWORD}
WAITS = 3


@pytest.fixture
def office(two_profiles):
    return two_profiles


@pytest.fixture
def ann(office):
    return office.add_user("ann", "admin")


@pytest.fixture
def ben(office):
    return office.add_user("ben", "admin")


def add(admin, name, role, *more, exit):
    admin("users", "add", name, "--role", role, *more, "--password-stdin", **NEW, exit=exit)


def waiting(office):
    (change,) = office.json("users", "waiting")
    return change["number"]


def access(office):
    return {one["name"]: (one["roles"], one["profiles"]) for one in office.json("users", "list")}


def test_one_admin_adds_a_clerk_and_a_key_alone(office, ann):
    add(ann, "carl", "clerk", exit=0)
    ann("keys", "create", "erp", "--role", "submit", exit=0)
    assert access(office)["carl"] == (["clerk"], None)


@pytest.mark.parametrize(
    "words",
    [
        "add dora --role approver --password-stdin",
        "add dora --role admin --password-stdin",
        "change carl --role approver",
        "change ann --role admin --role approver",
        "change pia --all-profiles",
        "change pia --profile other",
        "change pia --role approver --role clerk",
        "password pia --password-stdin",
        "password ben --password-stdin",
    ],
)
def test_nothing_is_given_to_an_approver_or_admin_until_a_second_admin_confirms(office, ann, ben, words):
    add(ann, "carl", "clerk", exit=0)
    office.add_user("pia", "approver", profiles=["main"])
    before = office.json("users", "list")
    ann("users", *words.split(), input="chosen by ann", exit=WAITS)
    assert ann.refusal("users", "confirm", waiting(office)) == "second_admin_needed"
    assert [one.json("users", "waiting")[0]["may_confirm"] for one in (ann, ben)] == [False, True]
    assert office.json("users", "list") == before
    ben("users", "confirm", waiting(office), exit=0)
    assert office.json("users", "list") != before
    assert office.json("users", "waiting") == []


def test_access_is_taken_away_alone_but_not_given_back(office, ann):
    office.add_user("pia", "approver")
    ann("users", "change", "pia", "--profile", "main", exit=0)
    ann("users", "change", "pia", "--role", "viewer", exit=0)
    ann("users", "password", "pia", "--password-stdin", **NEW, exit=0)
    ann("users", "change", "pia", "--role", "approver", exit=WAITS)
    assert office.json("users", "waiting")[0]["password_known_to"] == ["ann"]
    ann("users", "remove", "pia", exit=0)
    add(ann, "pia", "approver", exit=WAITS)
    assert "pia" not in access(office)


def test_a_password_that_is_set_while_a_change_waits_drops_the_change(office, ann, ben):
    office.add_user("pia", "viewer")
    ann("users", "change", "pia", "--role", "approver", exit=WAITS)
    number, row = waiting(office), rows(office, user_changes)[0]
    ann("users", "password", "pia", "--password-stdin", **NEW, exit=0)
    assert ben.refusal("users", "confirm", number) == "no_such_change"
    edit(office, insert(user_changes).values(row))
    assert ben.refusal("users", "confirm", number) == "no_such_change"


def test_admins_whom_one_admin_made_count_as_that_admin(office, ann):
    for name in ("cleo", "dirk"):
        add(ann, name, "admin", exit=WAITS)
        office("users", "confirm", waiting(office))
    cleo, dirk = office.as_user("cleo"), office.as_user("dirk")
    cleo("users", "password", "cleo", "--password-stdin", **NEW, exit=0)
    add(cleo, "pia", "approver", exit=WAITS)
    for second in (ann, dirk):
        assert second.refusal("users", "confirm", waiting(office)) == "second_admin_needed"
    office("users", "password", "dirk", "--password-stdin", **NEW)
    dirk("users", "confirm", waiting(office), exit=0)


def test_an_admin_who_is_an_approver_makes_no_submitter_alone(office):
    both = office.add_user("ann", "admin", "approver")
    office.add_user("carl", "clerk")
    add(both, "dora", "clerk", exit=WAITS)
    both("users", "password", "carl", "--password-stdin", **NEW, exit=WAITS)
    assert both.refusal("keys", "create", "erp", "--role", "submit") == "second_admin_needed"
    both("keys", "create", "dashboard", "--role", "read", exit=0)


def test_an_admin_who_set_an_approvers_password_makes_no_submitter_alone(office, ann, ben):
    add(ann, "pia", "approver", exit=WAITS)
    ben("users", "confirm", waiting(office))
    add(ann, "carl", "clerk", exit=WAITS)
    assert ann.refusal("keys", "create", "erp", "--role", "submit") == "second_admin_needed"
    ben("keys", "create", "erp", "--role", "submit", exit=0)


def test_a_change_that_was_edited_cannot_be_confirmed(office, ann, ben):
    add(ann, "pia", "approver", exit=WAITS)
    number, row = waiting(office), rows(office, user_changes)[0]
    edit(office, update(user_changes).values(record=row["record"].replace("approver", "admin")))
    assert ben.refusal("users", "confirm", number) == "no_such_change"


def test_the_change_of_an_admin_who_was_removed_can_only_be_declined(office, ann, ben):
    add(ann, "pia", "approver", exit=WAITS)
    office("users", "remove", "ann")
    assert ben.refusal("users", "confirm", waiting(office)) == "proposer_gone"
    ben("users", "decline", waiting(office))
    assert office.json("users", "waiting") == []


def test_a_limited_admin_neither_gives_nor_sees_more_than_their_profiles(office, ann):
    limited = office.add_user("lou", "admin", profiles=["other"])
    office("keys", "create", "erp", "--role", "submit")
    adding = ("users", "add", "carl", "--role", "clerk", "--password-stdin")
    assert limited.refusal(*adding, **NEW) == "other_profile"
    assert limited.refusal(*adding, "--profile", "main", **NEW) == "other_profile"
    assert limited.refusal("users", "change", "lou", "--all-profiles") == "other_profile"
    assert limited.refusal("users", "remove", "ann") == "no_such_user"
    assert limited.refusal("keys", "create", "mine", "--role", "read") == "other_profile"
    assert limited.refusal("keys", "revoke", "erp") == "no_such_key"
    add(limited, "carl", "clerk", "--profile", "other", exit=0)
    assert (list(access(limited)), limited.json("keys", "list")) == (["carl", "lou"], [])
