"""Every route as every role. The routes are found in the application, so a new one cannot be left out."""

import re

import pytest
from starlette.routing import Route as Served

from absa_bridge.actors import RIGHTS, Right, Role
from absa_bridge.console.app import create_console
from absa_bridge.console.routing import Open, Route
from tests.support.console import refusal
from tests.support.office import payment

OPEN_TO_ANYONE = {"/login", "/static/{name}"}
ANY_USER = {
    "/logout",
    "/work/{id}",
    "/account",
    "/account/password",
    "/account/codes",
    "/account/codes/remove",
}


def declaration(served):
    declared = getattr(getattr(served, "endpoint", None), "declared", None)
    assert isinstance(declared, Route), f"{served} declares no right"
    return declared


def rights(route):
    return set(route.right) if isinstance(route.right, tuple) else {route.right}


def address(route):
    return re.sub(r"\{[^}]*\}", "1", route.path)


@pytest.fixture
def routes(console):
    console.office.pay(payment("1"))
    return [declaration(served) for served in create_console(console.office.bridge()).routes]


def test_route_that_declares_no_right_is_caught():
    with pytest.raises(AssertionError, match="declares no right"):
        declaration(Served("/forgotten", lambda request: None))


def test_only_signing_in_and_a_users_own_account_take_no_right(routes):
    assert {one.path for one in routes if one.right is Open.SIGNED_OUT} == OPEN_TO_ANYONE
    assert {one.path for one in routes if one.right is Open.OWN_ACCOUNT} == ANY_USER
    assert all(rights(one) and rights(one) <= {*Right, *Open} for one in routes)
    assert [one.path for one in routes if one.is_change and Right.READ in rights(one)] == []


def test_signed_out_every_route_leads_to_the_login_page(console, routes):
    client = console.stranger().client
    for route in routes:
        if route.path not in OPEN_TO_ANYONE:
            response = client.request(route.method, address(route), follow_redirects=False)
            assert (response.status_code, response.headers["location"][:6]) == (303, "/login"), route


def test_every_post_needs_the_token_and_this_site(console, routes):
    user = console.user(*Role)
    for route in (route for route in routes if route.method == "POST"):
        assert refusal(user.client.post(address(route), data={"csrf_token": "0" * 64})) == "csrf", route
    form, elsewhere = {"csrf_token": user.csrf_token}, {"Sec-Fetch-Site": "same-site"}
    assert refusal(user.client.post("/logout", data=form, headers=elsewhere)) == "csrf"


@pytest.mark.slow
@pytest.mark.parametrize("profiles", [(), pytest.param(["main"], marks=pytest.mark.slow)])
@pytest.mark.parametrize("role", Role)
def test_role_reaches_the_routes_of_its_rights_and_no_other(console, routes, role, profiles):
    user = console.user(role, profiles=profiles)
    for route in (route for route in routes if route.path not in ("/login", "/logout")):
        response = user.get(address(route)) if route.method == "GET" else user.post(address(route))
        allowed = isinstance(route.right, Open) or rights(route) & RIGHTS[role]
        if not allowed:
            assert (response.status_code, refusal(response)) == (403, "role_needed"), route
        assert response.status_code < 500, route
        assert refusal(response) not in ("internal", "csrf"), route
        assert not allowed or refusal(response) != "role_needed", route
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert not re.search(r"<style|<[^>]* (style|on\w+)=|<script(?! src=\"/static/)", response.text), route


def test_navigation_leads_only_to_pages_that_the_role_can_open(console):
    for role in Role:
        user = console.user(role)
        menu = re.search(r'<nav aria-label="Main">.*?</nav>', user.get("/").text, re.DOTALL)[0]
        for path in re.findall(r'href="([^"]*)"', menu):
            assert user.get(path).status_code == 200, (role, path)


def test_rest_docs_and_monitoring_take_no_session_and_a_session_is_no_key(console):
    stranger, admin = console.stranger().client, console.user("admin").client
    for path in ("/healthz", "/metrics", "/openapi.json", "/docs"):
        assert stranger.get(path, follow_redirects=False).status_code == 200
    assert admin.get("/v1/payments").status_code == 401
    assert stranger.get("/v1/none").json()["error"] == "not_found"
    # Every address of the partner API is a POST, and names the routes that there are.
    assert stranger.get("/g2p/none").json()["error"] == "method_not_allowed"
    assert stranger.post("/g2p/none", follow_redirects=False).status_code == 404
    assert "/login" not in stranger.get("/openapi.json").json()["paths"]
    assert "//" not in stranger.get("/docs").text
