"""The mechanisms, on an area of their own that counts what it does."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from absa_bridge.actors import Right
from absa_bridge.console import areas
from absa_bridge.console.changes import Confirmation
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done
from absa_bridge.console.visit import redirect
from absa_bridge.operations.status import overview
from tests.support.console import Console, hidden, link, refusal, text_of
from tests.support.office import payment


class Sample:
    def __init__(self):
        self.acts, self.before_write = [], lambda: None
        self.router = Router()
        self.router.change("/sample", Right.CHANGE)(self.change)
        self.router.post("/sample/copy", Right.READ, upload=True)(self.copy)
        self.router.post("/sample/nothing", Right.READ)(lambda visit: redirect("/"))

    def change(self, visit):
        count = overview(visit.bridge, visit.actor).payments["pending"]

        def act(task):
            task.progress("Halfway")
            self.before_write()
            with visit.bridge.ledger.write(visit.actor):
                self.acts.append(count)
            return Done("It is done.", "/", secret=visit.arg("secret"))

        return Confirmation(title="Do it?", count=count, button="Do it", back="/", act=act)

    def copy(self, visit):
        upload = visit.upload(visit.keep_upload())

        def work(task):
            task.file(upload.name).write_bytes(upload.read_bytes())
            return Done("Copied.", download=upload.name)

        return visit.start("A copy", work)


@pytest.fixture
def sample(monkeypatch):
    sample = Sample()
    routers = areas.routers() | {areas.Area("sample"): sample.router}
    monkeypatch.setattr("absa_bridge.console.app.routers", lambda: routers)
    return sample


def test_page_that_is_sent_many_times_at_once_acts_once(sample, console):
    clerk = console.user("clerk")
    page = clerk.get("/sample")
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: clerk.confirm(page), range(4)))
    assert all("It is done." in text_of(answer) for answer in [*answers, clerk.confirm(page)])
    assert sample.acts == [0]


def test_stale_page_shows_the_new_figures_and_does_nothing(sample, console):
    clerk = console.user("clerk")
    page = clerk.get("/sample")
    console.office.queue(payment("P1"))
    again = clerk.confirm(page, reason="Typed with care")
    assert (refusal(again), sample.acts) == ("stale_page", [])
    assert "Payments 1" in text_of(again)
    assert "Typed with care" in again.text
    clerk.confirm(again)
    assert sample.acts == [1]


def test_change_between_the_check_and_the_write_stops_the_write(sample, office):
    clerk = Console(office).user("clerk")
    sample.before_write = lambda: office.queue(payment("P1"))
    clerk.confirm("/sample")
    assert (list(office.statuses()), sample.acts) == (["P1"], [])
    sample.before_write = lambda: office.add_user("unrelated", "viewer")
    clerk.confirm("/sample")
    assert sample.acts == [1]


def test_token_is_good_only_for_its_user_and_its_address(sample, console):
    clerk, other = console.user("clerk"), console.user("clerk", name="other")
    token = hidden(clerk.get("/sample?id=A"), "token")
    assert refusal(other.post("/sample?id=A", token=token, reason="x")) == "stale_page"
    assert refusal(clerk.post("/sample?id=B", token=token, reason="x")) == "stale_page"
    assert refusal(clerk.post("/sample", token="../..", reason="x")) == "stale_page"
    assert refusal(clerk.confirm("/sample", reason=" ")) == "field_needed"
    assert sample.acts == []


def test_long_work_shows_progress_through_reloads_and_then_its_outcome(sample, console, monkeypatch):
    monkeypatch.setattr("absa_bridge.console.changes.SECONDS_BEFORE_PROGRESS", 0)
    clerk, reached, carry_on = console.user("clerk"), threading.Event(), threading.Event()
    sample.before_write = lambda: (reached.set(), carry_on.wait(60))
    page = clerk.get("/sample")
    form = {"csrf_token": clerk.csrf_token, "token": hidden(page, "token"), "reason": "x"}
    address = clerk.client.post("/sample", data=form).url
    reached.wait(60)
    assert all("Halfway" in clerk.text(address) for _ in range(2))
    carry_on.set()
    assert "It is done." in text_of(clerk.confirm(page))


def test_work_that_died_with_its_server_says_so_and_is_not_done_again(sample, console):
    clerk = console.user("clerk")
    page = clerk.get("/sample")
    (console.office.folder / "archive/.console/tasks" / hidden(page, "token") / "started").touch()
    assert "may or may not have been done" in text_of(clerk.confirm(page))
    assert sample.acts == []


def test_secret_is_shown_once_and_never_stored(sample, console):
    clerk = console.user("clerk")
    page = clerk.get("/sample")
    assert "sesame" in clerk.confirm(page, secret="sesame").text
    again = clerk.confirm(page, secret="sesame").text
    assert ("sesame" in again, "make another" in again) == (False, True)
    stored = console.office.folder.glob("archive/.console/tasks/*/*")
    assert not any(b"sesame" in path.read_bytes() for path in stored)


def test_download_is_for_the_user_who_asked_and_is_in_the_trail(sample, console):
    clerk = console.user("clerk")
    page = clerk.post("/sample/copy", files={"file": ("../<b>é.html", b"<b>text</b>")})
    assert console.user("admin").get(link(page, "Download")).status_code == 404
    file = clerk.download(page)
    assert file.content == b"<b>text</b>"
    assert file.headers["content-disposition"] == "attachment; filename*=utf-8''%3Cb%3E%C3%A9.html"
    assert "Downloaded <b>é.html" in console.office("audit", "trail", "--kind", "export").stdout
    console.office("users", "change", "clerk", "--profile", "main")
    assert clerk.download(page).status_code == 404


def test_upload_or_form_past_its_limit_is_refused(sample, console):
    console.office.settings["console"] = {"upload_megabytes": 2}
    clerk = console.user("clerk")
    assert refusal(clerk.post("/sample/copy", files={"file": ("a.csv", b"x" * 1_500_000)})) is None
    assert refusal(clerk.post("/sample/copy", files={"file": ("a.csv", b"x" * 2_000_001)})) == "too_large"
    assert refusal(clerk.post("/sample/nothing", text="x" * 1_000_001)) == "too_large"
    assert refusal(clerk.post("/sample/copy")) == "no_file"
