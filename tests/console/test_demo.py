import re
import signal
import socket

import httpx
import pytest

from absa_bridge import extras
from tests.console.payroll import submit
from tests.support.console import User, link, text_of
from tests.support.office import wait_until
from tests.support.serving import Running


def signed_in(demo, role):
    address = demo.wait_for(r"Serving on (\S+) ")[1]
    user = User(httpx.Client(base_url=address, follow_redirects=True, trust_env=False, timeout=60))
    page = user.sign_in(*re.search(rf"^{role} +(\S+) +(\S+)", demo.output(), re.MULTILINE).groups())
    assert page.url.path == "/"
    return user


@pytest.mark.slow
@pytest.mark.parametrize("now", ["2027-03-26 23:30", "2028-01-31 04:00"], ids=["Good Friday", "month end"])
def test_visitor_finds_a_month_s_work_and_gets_a_file_paid_at_any_hour(sqlite_office, now):
    office, folder = sqlite_office, sqlite_office.folder / "demo"
    office.at(now)
    demo = Running(office, "demo", "console", "--dir", folder, "--port", 0, cwd=office.folder)
    wait_until(lambda: "Serving on" in demo.output() or demo.process.poll() is not None, 240)
    clerk, approver, _, viewer, _ = (
        signed_in(demo, role) for role in ("clerk", "approver", "operator", "viewer", "admin")
    )
    items = re.findall(r'href="/attention/([a-z_]+)-', viewer.get("/attention").text)
    assert sorted(items) == ["amount_differs", *["approval_waiting"] * 2, "held", "owed", "shortfall"]
    assert "the ID number does not match" in approver.text(
        link(approver.get("/approvals"), "Karoo creditors")
    )
    assert "Insufficient funds" in viewer.text("/unpaids")
    assert "Not cleared" in viewer.text("/cash/receipts")

    def check(name):
        file = {"file": (name, (folder / name).read_bytes())}
        return clerk.post("/import/check", files=file, layout="outeniqua-creditors")

    assert "has 2 bad rows" in text_of(check("creditors-with-bad-rows.csv"))
    request = submit(clerk, check("creditors.csv"))
    review = approver.get(link(request, "Review for approval"))
    approver.confirm(link(review, "Approve"), total=re.search(r"R[\d,]+\.\d\d", text_of(review))[0])
    wait_until(lambda: "creditors Accepted Total" in clerk.text(request.url.path))
    assert "The check passed" in text_of(viewer.post("/audit/verify"))

    demo.process.send_signal(signal.SIGINT)
    assert demo.process.wait(60) == 0
    assert demo.output().endswith("Stopped.\n")


def test_port_that_is_taken_leaves_the_folder_as_it_was(sqlite_office):
    folder = sqlite_office.folder / "demo"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert sqlite_office.refusal("demo", "console", "--dir", folder, "--port", port) == "cannot_listen"
    assert not folder.exists()


def test_missing_extra_is_named(sqlite_office, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "rest", ("not_installed",))
    assert sqlite_office.refusal("demo", "console", "--dir", sqlite_office.folder / "demo") == "extra_missing"
