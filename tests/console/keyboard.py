"""Working a page in Chromium by keyboard alone."""

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def tab_to(page, target):
    """Fails if Tab never reaches it."""
    target.wait_for()
    page.locator("main").focus()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {target}")


def press(page, name):
    main = page.locator("main")
    tab_to(page, main.get_by_role("link", name=name).or_(main.get_by_role("button", name=name)).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def download(page):
    """The bytes behind the page's Download link."""
    tab_to(page, page.get_by_role("link", name="Download"))
    with page.expect_download() as coming:
        page.keyboard.press("Enter")
    return coming.value.path().read_bytes()


def type_in(page, label, text):
    tab_to(page, page.get_by_label(label).first)
    page.keyboard.type(text)


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)
