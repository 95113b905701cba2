import json
import os
import re
import time
from datetime import timedelta

import pyotp
import pytest

from absa_bridge.clock import real_time
from absa_bridge.console.visit import COOKIE
from tests.support.console import refusal, text_of
from tests.support.office import PASSWORD


def is_signed_in(user):
    return user.get("/account").url.path == "/account"


def session_note(console):
    (note,) = console.office.folder.glob("archive/.console/sessions/*")
    return note


@pytest.fixture
def phone_time(monkeypatch):
    """The real clock as one-time codes see it, standing still. Replace `phone_time[0]` to move it."""
    moment = [real_time()]
    monkeypatch.setattr("absa_bridge.access.one_time_codes.real_time", lambda: moment[0])
    return moment


def set_up_codes(user, at):
    page = user.get("/account/codes")
    phone = pyotp.TOTP(re.search(r'class="secret">([^<]*)', page.text)[1].replace(" ", ""))
    assert "are set up" in text_of(user.confirm(page, code=phone.at(at), password=PASSWORD))
    return phone


def test_without_users_the_login_page_names_the_command(console):
    assert "absa-bridge users add NAME --role admin" in console.stranger().text("/")
    console.office.add_user("anna", "admin")
    assert "users add" not in console.stranger().text("/")


def test_signing_in_leads_to_the_page_that_was_asked_for_and_never_to_another_site(console):
    console.office.add_user("anna", "viewer")
    user = console.stranger()
    wanted = user.get("/attention?start=0").url.params["next"]
    assert user.sign_in("anna", next=wanted).url == "http://testserver/attention?start=0"
    for elsewhere in ("//example.invalid", "/\\example.invalid", "https://example.invalid", "/\t/x"):
        assert user.sign_in("anna", next=elsewhere).url == "http://testserver/"


def test_wrong_password_and_missing_token_sign_nobody_in(console):
    console.office.add_user("anna", "viewer")
    user = console.stranger()
    assert refusal(user.sign_in("anna", "not the password")) == "wrong_password"
    assert refusal(user.sign_in("anna", csrf_token="")) == "csrf"
    assert not is_signed_in(user)


def test_cookie_is_new_at_sign_in_hidden_from_scripts_and_secure_behind_tls(console):
    console.office.add_user("anna", "viewer")
    user = console.stranger()
    plain = user.get("/login").headers["set-cookie"]
    before = user.client.cookies[COOKIE]
    user.sign_in("anna")
    assert user.client.cookies[COOKIE] != before
    assert ("HttpOnly" in plain, "SameSite=lax" in plain, "Secure" in plain) == (True, True, False)
    proxied = console.stranger().get("/login", headers={"X-Forwarded-Proto": "https"})
    assert "Secure" in proxied.headers["set-cookie"]


def test_signing_out_ends_the_session_on_the_server(console):
    user, copy = console.user("viewer"), console.stranger()
    copy.client.cookies.set(COOKIE, user.client.cookies[COOKIE])
    assert is_signed_in(copy)
    user.post("/logout")
    assert not is_signed_in(copy)


@pytest.mark.parametrize("command", [("remove", "viewer"), ("password", "viewer", "--password-stdin")])
def test_session_ends_with_the_user_or_the_password(console, command):
    user = console.user("viewer")
    console.office("users", *command, input="another long password")
    assert not is_signed_in(user)


def test_idle_session_ends(console):
    user = console.user("viewer")
    os.utime(session_note(console), (time.time() - 31 * 60,) * 2)
    assert not is_signed_in(user)


def test_busy_session_ends_too(console, monkeypatch):
    console.office.settings["console"] = {"session_length": "10m"}
    user, later = console.user("viewer"), time.time() + 11 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_signed_in(user)


def test_session_that_was_edited_to_name_another_user_is_none(console):
    admin = console.office.add_user("anna", "admin").actor(console.office.bridge())
    user = console.user("viewer")
    seal, _, _, started = json.loads(session_note(console).read_text())
    session_note(console).write_text(json.dumps([seal, admin.name, admin.password_stamp, started]))
    assert not is_signed_in(user)


def test_changing_the_password_takes_the_old_one_and_signs_out(console):
    user, new = console.user("viewer"), {"new": "another long password", "again": "another long password"}
    assert refusal(user.confirm("/account/password", password="a guess", **new)) == "wrong_password"
    assert user.confirm("/account/password", password=PASSWORD, **new).url.path == "/login"
    assert refusal(user.sign_in("viewer")) == "wrong_password"
    assert refusal(user.sign_in("viewer", new["new"])) is None
    stored = [path.read_bytes() for path in console.office.folder.glob("archive/.console/tasks/*/*")]
    assert not any(new["new"].encode() in content for content in stored)


def test_one_time_code_is_needed_once_set_up_and_works_only_once(console, phone_time):
    user, earlier, later = console.user("approver"), console.stranger(), console.stranger()
    earlier.sign_in("approver")
    assert refusal(user.confirm("/account/codes", code="12345", password=PASSWORD)) == "wrong_code"
    phone = set_up_codes(user, phone_time[0])
    assert (is_signed_in(user), is_signed_in(earlier)) == (True, False)
    assert refusal(later.sign_in("approver")) == "wrong_password"
    assert refusal(later.sign_in("approver", code=phone.at(phone_time[0]))) == "wrong_password"
    phone_time[0] += timedelta(seconds=30)
    assert refusal(later.sign_in("approver", code=phone.at(phone_time[0]))) is None
    assert refusal(earlier.sign_in("approver", code=phone.at(phone_time[0]))) == "wrong_password"


def test_guessing_codes_with_the_right_password_is_slowed_down(console, phone_time):
    set_up_codes(console.user("approver"), phone_time[0])
    tries = [refusal(console.stranger().sign_in("approver", code="1")) for _ in range(6)]
    assert tries[-1] == "too_many_tries"


def test_setting_keeps_approvers_on_their_account_page_until_they_have_codes(console, phone_time):
    console.office.settings["console"] = {"require_one_time_codes": True}
    approver = console.user("approver")
    assert approver.get("/").url.path == "/account"
    assert console.user("clerk").get("/").url.path == "/"
    set_up_codes(approver, phone_time[0])
    assert approver.get("/").url.path == "/"


def test_lost_phone_of_an_approver_takes_two_admins_or_the_shell(console, phone_time):
    approver = console.user("approver")
    set_up_codes(approver, phone_time[0])
    console.user("admin").confirm("/account/lost-phone?name=approver")
    assert [one["name"] for one in console.office.json("users", "waiting")] == ["approver"]
    assert refusal(console.stranger().sign_in("approver")) == "wrong_password"
    console.office("users", "remove-codes", "approver", exit=0)
    assert not is_signed_in(approver)
    assert refusal(approver.sign_in("approver")) is None


def test_removing_your_own_codes_takes_a_code(console, phone_time):
    user, path = console.user("clerk"), "/account/codes/remove"
    phone = set_up_codes(user, phone_time[0])
    assert refusal(user.confirm(path, code="1", password=PASSWORD)) == "wrong_password"
    phone_time[0] += timedelta(seconds=30)
    user.confirm(path, code=phone.at(phone_time[0]), password=PASSWORD)
    assert refusal(user.sign_in("clerk")) is None
