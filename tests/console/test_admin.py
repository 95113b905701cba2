import re

from tests.support.console import link, refusal, text_of
from tests.support.office import PASSWORD, profile

SECRET = {"password": PASSWORD, "again": PASSWORD}


def users(office):
    return {one["name"]: (one["roles"], one["profiles"]) for one in office.json("users", "list")}


def test_admin_adds_changes_and_removes_a_user(console):
    admin = console.user("admin")
    admin.confirm("/admin/new-user", user="sipho", roles=["viewer"], **SECRET)
    sipho = console.stranger()
    assert sipho.sign_in("sipho").url.path == "/"
    admin.confirm("/admin/users/sipho/access", roles=["viewer", "operator"])
    assert users(console.office)["sipho"] == (["viewer", "operator"], None)
    admin.confirm("/admin/users/sipho/remove")
    assert sipho.get("/").url.path == "/login"


def test_passwords_that_differ_add_nobody_and_are_not_shown_again(console):
    page = console.user("admin").confirm(
        "/admin/new-user", user="sipho", roles=["clerk"], password=PASSWORD, again="other one"
    )
    assert (refusal(page), PASSWORD in page.text) == ("passwords_differ", False)
    assert "sipho" not in users(console.office)


def test_forgotten_tick_gives_nobody_all_profiles(console):
    console.office.settings["profiles"]["other"] = profile("07002", "other")
    admin, new = console.user("admin"), {"user": "sipho", "roles": ["viewer"], **SECRET}
    assert refusal(admin.confirm("/admin/new-user", **new)) == "field_needed"
    assert refusal(admin.confirm("/admin/new-user", profiles=["*", "main"], **new)) == "bad_choice"
    admin.confirm("/admin/new-user", profiles=["other"], **new)
    assert users(console.office)["sipho"] == (["viewer"], ["other"])


def test_new_approver_waits_for_another_admin(console):
    first, second = console.user("admin"), console.user("admin", name="lerato")
    page = first.confirm("/admin/new-user", user="sipho", roles=["approver"], **SECRET)
    assert ("Waiting for a second admin" in text_of(page), "Confirm it" in text_of(page)) == (True, False)
    address = link(second.get("/admin"), "Confirm it")
    assert refusal(first.confirm(address)) == "second_admin_needed"
    assert "sipho" not in users(console.office)
    second.confirm(address)
    assert users(console.office)["sipho"] == (["approver"], None)


def test_admin_sets_anothers_password_but_not_their_own_without_the_old_one(console):
    admin, viewer = console.user("admin"), console.user("viewer")
    assert refusal(admin.get("/admin/users/admin/password")) == "own_password"
    admin.confirm("/admin/users/viewer/password", password="a new secret", again="a new secret")
    assert viewer.get("/").url.path == "/login"
    assert viewer.sign_in("viewer", "a new secret").url.path == "/"


def test_key_is_shown_once_and_works_until_it_is_revoked(console, monkeypatch):
    monkeypatch.setattr("absa_bridge.console.changes.SECONDS_BEFORE_PROGRESS", 60)
    admin = console.user("admin")
    form = admin.get("/admin/new-key")
    secret = re.search(r'class="secret">([^<]+)', admin.confirm(form, key="payroll", role="read").text)[1]
    assert secret not in admin.confirm(form, key="payroll", role="read").text
    headers = {"Authorization": f"Bearer {secret}"}
    assert admin.client.get("/v1/payments/none", headers=headers).status_code == 404
    admin.confirm(link(admin.get("/admin/keys"), "Revoke"))
    assert admin.client.get("/v1/payments/none", headers=headers).status_code == 401
