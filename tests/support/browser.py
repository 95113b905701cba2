"""Chromium on a real server, at a desktop's width and a phone's: `page = browser.user("clerk")`."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.office import PASSWORD
from tests.support.serving import Server

SIZES = {"desktop": {"width": 1280, "height": 860}, "phone": {"width": 390, "height": 800}}


class Browser:
    """The server starts with the first user, and keeps the settings and the clock of that moment."""

    def __init__(self, office, chromium, size):
        self.office, self.size, self._chromium = office, size, chromium
        self.server, self.contexts, self.faults = None, [], []

    def stranger(self):
        self.server = self.server or Server(self.office)
        context = self._chromium.new_context(base_url=self.server.url, viewport=SIZES[self.size])
        self.contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda said: "Content Security" in said.text and self.faults.append(said.text))
        page.on("request", lambda sent: self._is_ours(sent.url) or self.faults.append(sent.url))
        return page

    def user(self, *roles, name=None, profiles=()):
        """A Playwright page, signed in by keyboard."""
        name = name or roles[0]
        self.office.add_user(name, *roles, profiles=profiles)
        page = self.stranger()
        page.goto("/login")
        page.get_by_label("User name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_selector(".signed-in")
        return page

    def check(self, page, name):
        """No serious fault by axe, and no sideways scrolling. SCREENSHOTS names a folder for a picture."""
        from axe_playwright_python.sync_playwright import Axe

        page.wait_for_load_state()
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{self.size}.png", full_page=True)
        found = Axe().run(page).response["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert not [(one["id"], [node["html"] for node in one["nodes"]]) for one in serious]
        assert page.evaluate("() => document.documentElement.scrollWidth") <= SIZES[self.size]["width"]

    def _is_ours(self, url):
        return url.startswith((self.server.url, "data:"))


@pytest.fixture(scope="module")
def chromium():
    """Not for the whole session: Playwright's event loop would be in the way of other tests."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(params=SIZES)
def browser(request, sqlite_office, chromium):
    browser = Browser(sqlite_office, chromium, request.param)
    yield browser
    for context in browser.contexts:
        context.close()
    assert not browser.faults
    assert not browser.server or "Traceback" not in browser.server.output(), browser.server.output()
