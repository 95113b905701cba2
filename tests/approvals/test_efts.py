import re

import pytest

from absa_bridge.exchange.input_builder import is_anything_due
from absa_bridge.operations import approvals
from tests.approvals.helpers import EVERYTHING, approve, decline, person, sql, states
from tests.support.office import Office, payment
from tests.support.serving import serving

WHY = ("--reason", "checked")


@pytest.fixture
def ruled(sqlite_office):
    sqlite_office.settings["approvals"] = EVERYTHING
    return sqlite_office


def test_without_rules_nothing_waits_and_nothing_is_recorded(sqlite_office):
    sqlite_office.pay(payment("P1", request="March"))
    (listed,) = sqlite_office.json("requests")
    assert (listed["name"], listed["leaves_on"], listed["approval"]) == ("March", "2027-02-03", None)
    assert sql(sqlite_office, "SELECT * FROM approvals") == []
    assert approve(sqlite_office, 1, "19.99") == "not_waiting"


def test_a_request_stays_pending_until_a_second_person_gives_its_total(office):
    office.settings["approvals"] = [{"above": "100", "approvers": 1}]
    thandi, lerato = office.add_user("thandi", "clerk", "approver"), office.add_user("lerato", "approver")
    thandi.queue(payment("BIG", amount="1250.00"), exit=(0, 3))
    office.queue(payment("SMALL"), exit=(0, 3))
    office.exchange()
    assert office.statuses() == {"BIG": "pending", "SMALL": "accepted"}
    assert office.attention_kinds() == ["approval_waiting"]
    assert "R1,250.00" in lerato("requests", "show", 1).stdout
    assert "user:thandi" in lerato("requests", "--waiting").stdout
    assert office.refusal("approve", 1, "--total", "1250") == "role_needed"
    assert thandi.refusal("approve", 1, "--total", "1250") == "own_request"
    assert lerato.refusal("approve", 1, "--total", "1250.01") == "total_differs"
    lerato("approve", 1, "--total", "R1,250.00", exit=0)
    office.exchange()
    assert office.paid() == ["SMALL", "BIG"]
    assert (states(office), office.attention()) == ({2: None, 1: "approved"}, [])
    office("audit", "verify", exit=0)


def test_nobody_counts_twice_or_approves_for_another_profile(ruled):
    ruled.settings["approvals"] = [{"above": 0, "approvers": 2}]
    ruled.queue(payment("P1"))
    assert approve(ruled, 1, "19.99", person("x", profiles=frozenset(["other"]))) == "no_request"
    assert [approve(ruled, 1, "19.99") for _ in range(2)] == ["waiting", "approved_already"]
    ruled.exchange()
    assert ruled.paid() == []
    assert approve(ruled, 1, "19.99", "sipho") == "approved"
    ruled.exchange()
    assert ruled.paid() == ["P1"]


def test_declining_cancels(ruled):
    ruled.queue(payment("P1"), payment("P2"))
    ruled("hold", "P2", *WHY)
    assert decline(ruled, 1)["approval"] == "declined"
    assert (set(ruled.statuses().values()), ruled.attention()) == ({"cancelled"}, [])


def test_what_one_submitter_sent_that_day_without_approval_counts(ruled):
    ruled.settings["approvals"] = [{"above": "50", "approvers": 1}]
    for id in "ABC":
        ruled.queue(payment(id))
    ruled.wait(days=1)
    ruled.queue(payment("D"))
    assert states(ruled) == {1: None, 2: None, 3: "waiting", 4: None}


def test_a_retry_needs_approval_again_and_a_rollback_does_not(ruled):
    ruled.bank.refuse_account("666")
    ruled.queue(payment("BAD", account_number="666", amount="5.00"), payment("GOOD"))
    approve(ruled, 1, "24.99")
    ruled("run")
    ruled.bank.process()
    ruled.at("2027-02-03T17:00")
    ruled("run")
    ruled("retry", "BAD", "--account-number", "62000000009", *WHY)
    ruled.at("2027-02-04T09:00")
    ruled.exchange()
    assert ruled.statuses() == {"BAD": "pending", "GOOD": "accepted"}
    assert [approve(ruled, 1, total) for total in ("24.99", "5")] == ["total_differs", "approved"]
    ruled.exchange()
    assert ruled.paid() == ["GOOD", "BAD"]


def test_an_approved_retry_for_later_and_an_unapproved_one_for_now_keep_watch_idle(ruled):
    ruled.bank.refuse_account("666")
    ruled.queue(*(payment(id, account_number="666", amount=id[1], request="R") for id in ("P5", "P7")))
    approve(ruled, 1, "12")
    ruled.exchange()
    ruled("retry", "P5", "--date", "2027-02-10", *WHY)
    assert approve(ruled, 1, "5") == "approved"
    ruled("retry", "P7", *WHY)
    ruled("run")
    assert set(ruled.statuses().values()) == {"pending"}
    # `watch` logs in to the bank at every tick for as long as anything is due.
    assert not is_anything_due(ruled.bridge(), "main")
    ruled.at("2027-02-10T09:00")
    ruled("run")
    assert ruled.statuses() == {"P5": "submitted", "P7": "pending"}


def test_a_corrected_amount_is_judged_anew_and_a_new_date_needs_approval_again(ruled):
    ruled.settings["approvals"] = [{"above": "100", "approvers": 1}]
    ruled.queue(payment("P1", request="R"), payment("P2", request="R"))
    ruled("correct", "P1", "--amount", "5000", *WHY)
    assert approve(ruled, 1, "5000") == "approved"
    ruled("reschedule", "--request", "R", "--date", "2027-02-04", *WHY)
    ruled.wait(days=1)
    ruled.exchange()
    assert (ruled.paid(), approve(ruled, 1, "5019.99")) == ([], "approved")


def test_what_waits_for_approval_is_warned_of_before_the_cut_off(ruled):
    ruled.queue(payment("P1"))
    ruled.at("2027-02-03T15:30")
    ruled("run")
    assert ruled.attention_kinds() == ["approval_waiting", "cut_off_near"]


def test_a_lost_file_needs_approval_again_and_its_old_approval_cannot_be_put_back(ruled):
    ruled.queue(payment("P1"))
    approve(ruled, 1, "19.99")
    ((content, digest),) = sql(ruled, "SELECT content, digest FROM approvals")
    ruled("run")
    next(ruled.outbox.iterdir()).unlink()
    ruled("in-flight", "lost", *WHY)
    assert states(ruled) == {1: "waiting"}
    sql(ruled, "UPDATE approvals SET content = :content, digest = :digest", content=content, digest=digest)
    ruled.exchange()
    assert ruled.paid() == []
    approve(ruled, 1, "19.99")
    ruled.exchange()
    assert ruled.paid() == ["P1"]


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM approvals WHERE number = 2",
        """UPDATE approvals SET content = replace(content, '"approved":[]', '"approved":[[1,99999999]]')""",
        "UPDATE approvals SET (content, digest) = (SELECT content, digest FROM approvals WHERE number = 1)",
    ],
)
def test_no_edit_of_its_record_lets_a_request_go(ruled, edit):
    ruled.settings["approvals"] = [{"above": "30", "approvers": 1}]
    ruled.queue(payment("P1"))
    ruled.queue(payment("P2"))
    sql(ruled, edit.replace(":", r"\:"))
    ruled.exchange()
    assert ruled.paid() == ["P1"]


def test_an_approval_covers_only_what_the_approver_was_shown(ruled):
    ruled.queue(payment("SEEN"), payment("HIDDEN"))
    sql(ruled, "UPDATE payments SET status = 'cancelled' WHERE id = 'HIDDEN'")
    assert approve(ruled, 1, "19.99") == "approved"
    sql(ruled, "UPDATE payments SET status = 'pending'")
    ruled.exchange()
    assert (ruled.paid(), states(ruled)) == (["SEEN"], {1: "waiting"})


def test_a_request_that_was_edited_or_changed_since_it_was_shown_is_not_approved(ruled):
    ruled.queue(payment("P1"), payment("P2"))
    shown = approvals.show_request(ruled.bridge(), person("lerato"), 1)["version"]
    ruled("cancel", "P2", *WHY)
    assert approve(ruled, 1, "19.99", version=shown) == "request_changed"
    sql(ruled, "UPDATE payments SET account_number = '62000000002'")
    assert approve(ruled, 1, "19.99") == "seal_broken"


def test_new_rules_apply_to_what_is_queued_already(sqlite_office):
    sqlite_office.queue(payment("BIG", amount="500", request="A"), payment("SMALL", request="B"))
    sqlite_office.settings["approvals"] = [{"above": "100", "approvers": 1}]
    sqlite_office.exchange()
    assert sqlite_office.paid() == ["SMALL"]
    assert approve(sqlite_office, 1, "500") == "approved"


def test_an_adopted_payment_needs_approval_when_it_is_released(ruled, tmp_path):
    (tmp_path / "other").mkdir()
    with Office(tmp_path / "other") as other:
        other.queue(payment("P1"))
        other("run")
        ruled("adopt", next(other.outbox.iterdir()))
    ruled("in-flight", "lost", *WHY)
    assert states(ruled) == {1: None}
    ruled("release", *ruled.statuses(), *WHY)
    ruled.exchange()
    assert (ruled.paid(), states(ruled)) == ([], {1: "waiting"})


def test_the_list_is_paged(ruled):
    ruled.queue(*(payment(id, request=id) for id in "ABC"))
    first = approvals.list_requests(ruled.bridge(), person("lerato"), limit=2)
    rest = approvals.list_requests(ruled.bridge(), person("lerato"), before=first.before)
    assert ([one["name"] for one in first.requests + rest.requests], rest.before) == (["C", "B", "A"], None)


def test_rest_shows_the_state(ruled):
    row = {name: value for name, value in payment("P1").items() if name != "kind"}
    with serving(ruled) as api:
        answer = api.post("/v1/requests", json={"id": "R1", "kind": "eft", "payments": [row]}).json()
        assert (answer["number"], answer["approval"]) == (1, "waiting")
        approve(ruled, 1, "19.99")
        assert api.get("/v1/requests/R1").json()["approval"] == "approved"
    published = sql(ruled, "SELECT kind FROM events WHERE data LIKE '%publish%' ORDER BY pk")
    assert published == [("request.waiting",), ("request.approved",)]


def test_the_oldest_that_wait_have_an_item_each_and_the_rest_share_one(ruled, monkeypatch):
    monkeypatch.setattr("absa_bridge.approvals.MOST_ITEMS", 2)
    ruled.queue(*(payment(id, request=id) for id in "ABCDEF"))
    approve(ruled, 1, "19.99")
    numbers = [re.search(r"\d+", item["text"])[0] for item in ruled.attention()]
    assert numbers == ["2", "3", "4"]
    assert len(ruled.json("requests", "--waiting")) == 5
