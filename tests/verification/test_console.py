import pytest

from tests.support.console import link, refusal, text_of
from tests.verification.helpers import ID_NUMBER, answer, ask, enquiries, enquiry


@pytest.fixture
def office(sqlite_office):
    sqlite_office.profile["services"]["verification"] = {"hours": {"weekday": "06:00-20:00"}}
    return sqlite_office


def test_clerk_asks_and_reads_the_answer(office, console):
    clerk = console.user("clerk")
    assert refusal(clerk.confirm("/verification/ask", **enquiry("V1", id_number="123456"))) == "bad_value"
    assert "Queued 1 enquiry" in text_of(clerk.confirm("/verification/ask", **enquiry("V1")))
    content = office.csv(enquiry("V2", account_number="2")).read_bytes()
    clerk.confirm(clerk.post("/verification/upload", files={"file": ("suppliers.csv", content)}))
    office.bank.answer_enquiries("2")
    answer(office)
    assert enquiries(office) == {"V1": "passed", "V2": "failed"}
    page = clerk.text("/verification?status=failed")
    assert ("The ID number does not match" in page, "V1" in page, ID_NUMBER in page) == (True, False, False)


def test_clerk_stops_waiting_for_one_enquiry(office, console):
    ask(office, enquiry("V1"), enquiry("V2"))
    clerk = console.user("clerk")
    clerk.confirm(link(clerk.get("/verification"), "Stop waiting"))
    assert enquiries(office) == {"V1": "pending", "V2": "rejected"}


@pytest.mark.slow
def test_page_is_accessible(office, browser):
    office.bank.answer_enquiries("2")
    ask(office, enquiry("V1"), enquiry("V2", account_number="2"))
    answer(office)
    ask(office, enquiry("V3"))
    page = browser.user("clerk")
    page.goto(page.url.rstrip("/") + "/verification")
    browser.check(page, "verification")
