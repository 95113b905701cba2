"""The console in this process: `clerk = console.user("clerk")`, then `clerk.get("/")`."""

import html
import re
import time

import pytest

from tests.support.office import PASSWORD


def text_of(response):
    """What a person reads in the page's main part."""
    main = response.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def hidden(response, name):
    return html.unescape(re.search(f'name="{name}" value="([^"]*)"', response.text)[1])


def link(response, label):
    """The address of the first link whose text starts so."""
    found = re.search(rf'<a [^>]*?href="([^"]*)"[^>]*>\s*{re.escape(label)}', response.text)
    assert found, f"no link {label!r} in: {text_of(response)}"
    return html.unescape(found[1])


def refusal(response):
    """The code of the refusal that the page shows, or None."""
    found = re.search(r'data-code="([^"]*)"', response.text)
    return found and found[1]


class User:
    """A browser without scripts. It follows redirects, and waits for long work."""

    def __init__(self, client):
        self.client = client

    def sign_in(self, name, password=PASSWORD, **fields):
        self.name = name
        self.get("/login")
        return self.post("/login", username=name, password=password, **fields)

    def get(self, path, **options):
        response = self.client.get(path, **options)
        if 'name="csrf_token"' in response.text:
            self.csrf_token = hidden(response, "csrf_token")
        return response

    def text(self, path):
        response = self.get(path)
        assert response.status_code == 200, text_of(response)
        return text_of(response)

    def post(self, path, /, files=None, **fields):
        response = self.client.post(path, data={"csrf_token": self.csrf_token} | fields, files=files)
        while "data-running" in response.text:
            time.sleep(0.05)
            response = self.get(response.url)
        if 'name="csrf_token"' in response.text:
            self.csrf_token = hidden(response, "csrf_token")
        return response

    def confirm(self, page, /, **fields):
        """Submits a confirmation page, given as its address or as the response that showed it."""
        page = self.get(page) if isinstance(page, str) else page
        assert 'name="token"' in page.text, text_of(page)
        return self.post(str(page.url), **{"token": hidden(page, "token"), "reason": "Checked"} | fields)

    def download(self, page):
        """From the page of finished work."""
        return self.client.get(link(page, "Download"))


class Console:
    """It reads the settings when the first user is asked for, and follows `office.now`."""

    def __init__(self, office):
        self.office, self._app = office, None

    @property
    def app(self):
        from absa_bridge.console.app import create_app

        self._app = self._app or create_app(self.office.bridge())
        return self._app

    def stranger(self):
        from starlette.testclient import TestClient

        return User(TestClient(self.app))

    def user(self, *roles, name=None, profiles=()):
        """Added and signed in. The name is the first role, unless one is given."""
        name = name or roles[0]
        self.office.add_user(name, *roles, profiles=profiles)
        user = self.stranger()
        response = user.sign_in(name)
        assert response.url.path != "/login", text_of(response)
        return user


@pytest.fixture
def console(sqlite_office):
    return Console(sqlite_office)
