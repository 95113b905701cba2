import pytest

from absa_bridge.console.pages.bank_files import archive
from tests.support.console import link, refusal, text_of
from tests.support.office import payment, profile


@pytest.fixture
def unanswered(console):
    office = console.office
    office.queue(payment("P1", amount="100.00"), payment("P2", amount="25.50"))
    office("run")
    office.wait(hours=2)
    return office


def test_run_is_confirmed_with_what_is_due_and_sends_it(console):
    console.office.queue(payment("P1", amount="1234.50"))
    operator = console.user("operator")
    page = operator.get("/bank-files/run")
    assert "Payments 1 Total R1,234.50" in text_of(page)
    assert "The run has finished" in text_of(operator.confirm(page))
    assert console.office.statuses() == {"P1": "submitted"}


def test_run_does_nothing_if_more_fell_due_since_it_was_shown(console):
    operator = console.user("operator")
    page = operator.get("/bank-files/run")
    console.office.queue(payment("P1"))
    assert refusal(operator.confirm(page)) == "stale_page"
    assert console.office.statuses() == {"P1": "pending"}


def test_run_that_fails_says_why_and_offers_the_check(console):
    operator = console.user("operator")
    console.office.queue(payment("P1"))
    console.office.inbox.rmdir()
    page = operator.confirm("/bank-files/run")
    assert (refusal(page), link(page, "Check the link")) == ("run_failed", "/bank-files/check")
    assert "failed. Show this page" in text_of(operator.post("/bank-files/check"))


def test_preview_shows_the_next_file_and_sends_nothing(console):
    console.office.queue(payment("P1", amount="75.00"))
    viewer = console.user("viewer")
    page = viewer.get("/bank-files/preview")
    while "data-running" in page.text:
        page = viewer.get(page.url)
    assert "R75.00" in text_of(page)
    assert console.office.statuses() == {"P1": "pending"}


def test_missing_reply_says_what_to_ask_and_only_an_operator_gets_the_choices(console, unanswered):
    viewer = console.user("viewer")
    page = viewer.get(link(viewer.get("/bank-files"), "What to ask the bank"))
    assert "Client code 07001 Transmission 1" in text_of(page)
    assert "2, worth R125.50" in text_of(page)
    assert "/bank-files/unanswered/lost" not in page.text


@pytest.mark.parametrize(
    ("button", "status", "copies"),
    [
        ("The bank accepted it", "accepted", 1),
        ("The bank will not", "pending", 1),
        ("The bank never", "submitted", 2),
    ],
)
def test_each_answer_of_the_bank_is_recorded_once(console, unanswered, button, status, copies):
    operator = console.user("operator")
    page = operator.get(link(operator.get("/attention"), button))
    assert "Payments 2 Total R125.50" in text_of(page)
    assert [refusal(operator.confirm(page)) for _ in range(2)] == [None, None]
    assert (set(unanswered.statuses().values()), len(list(unanswered.outbox.iterdir()))) == ({status}, copies)


def test_old_page_never_gives_up_the_file_that_went_next(console, unanswered):
    operator = console.user("operator")
    address = link(operator.get("/attention"), "The bank will not")
    page = operator.get(address)
    unanswered.bank.process()
    unanswered.queue(payment("P3", amount="3.00"), exit=(0, 3))
    unanswered("run")
    assert refusal(operator.confirm(page)) == refusal(operator.get(address)) == "nothing_in_flight"
    assert unanswered.statuses()["P3"] == "submitted"


def test_file_is_explained_with_its_accounts_masked_and_a_long_one_as_a_task(console, monkeypatch):
    console.office.bank.refuse_account("62000000001")
    console.office.pay(payment("P1", amount="100.00"))
    viewer = console.user("viewer")
    assert "R100.00" in viewer.text("/bank-files/1")
    assert all(
        "62000000001" not in viewer.text(path) for path in ("/bank-files", "/bank-files/1", "/bank-files/2")
    )
    monkeypatch.setattr(archive, "RECORDS_AT_ONCE", 1)
    assert "What it says" not in viewer.text("/bank-files/1")
    assert "R100.00" in text_of(viewer.post("/bank-files/1/explain"))


def test_copy_is_the_archived_file_and_a_changed_one_is_not_shown(console):
    console.office.pay(payment("P1"))
    viewer = console.user("viewer")
    stored = console.office.bridge().archive.root / console.office.json("files")[0]["path"]
    assert viewer.download(viewer.post("/bank-files/1/copy")).content == stored.read_bytes()
    stored.chmod(0o600)
    stored.write_bytes(stored.read_bytes() + b" ")
    assert "was changed after it was archived" in viewer.text("/bank-files/1")


def test_another_profiles_files_are_not_there_for_a_limited_user(console, unanswered):
    unanswered.add_bank("07002", "other")
    unanswered.settings["profiles"]["other"] = profile("07002", "other")
    operator = console.user("operator", profiles=["other"])
    assert "No file has been sent" in operator.text("/bank-files")
    assert refusal(operator.get("/bank-files/1")) == refusal(operator.post("/bank-files/1/copy")) == "no_file"
    for path in ("unanswered", "unanswered/lost", "numbers", "resume", "run"):
        assert refusal(operator.get(f"/bank-files/{path}?profile=main")) == "other_profile"


def test_files_are_paged_newest_first(console, monkeypatch):
    for module in (archive, "absa_bridge.console.inputs"):
        monkeypatch.setattr(f"{getattr(module, '__name__', module)}.PAGE_SIZE", 1)
    console.office.pay(payment("P1"))
    viewer = console.user("viewer")
    first = viewer.get("/bank-files")
    second = viewer.text(link(first, "Next page"))
    assert ("REPLY, file 2" in text_of(first), "INPUT, file 1" in text_of(first)) == (True, False)
    assert ("INPUT, file 1" in second, "Next page" in second) == (True, False)


def test_uploaded_reply_changes_nothing_until_it_is_confirmed(console, unanswered):
    operator = console.user("operator")
    page = operator.post("/bank-files/upload", files={"file": ("reply.txt", unanswered.bank.replies()[0])})
    assert unanswered.statuses()["P1"] == "submitted"
    assert refusal(operator.confirm(link(page, "Apply this file"))) is None
    assert unanswered.statuses()["P1"] == "accepted"
    assert refusal(operator.confirm("/bank-files/2/apply")) is None


def test_upload_that_is_no_bank_file_offers_nothing_to_apply(console):
    page = console.user("operator").post("/bank-files/upload", files={"file": ("notes.txt", b"<b>hello</b>")})
    assert "This file has problems" in text_of(page)
    assert "/bank-files/upload/" not in page.text


def test_numbers_are_set_only_within_their_fields_and_with_their_service(console):
    operator = console.user("operator")
    for wrong, code in [({"transmission": "10000"}, "bad_number"), ({"generation": "5"}, "service_needed")]:
        assert refusal(operator.confirm("/bank-files/numbers", **wrong)) == code
    assert console.office.numbers() == (0, 0, 0)
    operator.confirm("/bank-files/numbers", transmission="41", service="eft", generation="7")
    assert console.office.numbers() == (41, 7, 0)


def test_restored_ledger_is_recovered_and_resumed_and_pays_once(console):
    office = console.office
    operator = console.user("operator")
    office.queue(payment("P1"))
    office("backup", office.folder / "backup.db")
    office.exchange()
    console.app.state.bridge.close()
    office.restore(office.folder / "backup.db")
    page = operator.confirm(link(operator.get("/attention"), "Recover it"))
    assert "level with the archive" in text_of(page)
    assert "Lifted the halt" in text_of(operator.confirm(link(page, "Resume sending")))
    office.exchange()
    assert (office.statuses(), office.paid()) == ({"P1": "accepted"}, ["P1"])
