import pytest

from absa_bridge.operations import browsing, reviews
from tests.console.payroll import NEW_ACCOUNT, check_february, pay_january, press, submit, verify
from tests.support.console import link, refusal, text_of
from tests.support.office import payment


@pytest.fixture
def clerk(console):
    pay_january(console.office)
    clerk = console.user("clerk", "approver")
    submit(clerk, check_february(clerk))
    return clerk


def test_changed_accounts_then_new_payees_then_large_amounts_come_before_the_decision(console, clerk):
    approver = console.user("approver")
    text = approver.text(link(approver.get("/approvals"), "Review"))
    order = [
        "Changed accounts: 1",
        "was Standard Bank ****5678",
        "New payees: 1",
        "Thandeka",
        "Largest amounts",
        "Approve Decline",
    ]
    assert sorted(order, key=text.index) == order
    assert "1400009999" not in text


def test_approval_needs_the_right_total_and_lets_the_request_go(console, clerk):
    approver = console.user("approver")
    address = link(approver.get("/approvals/2"), "Approve")
    assert refusal(approver.confirm(address, total="70650")) == "total_differs"
    assert "Nothing waits for approval" in text_of(approver.confirm(address, total="R70,650.50"))
    console.office.exchange()
    # A guard still holds the changed account.
    statuses = console.office.statuses()
    assert [statuses[f"PAY-2027-02-E100{n}"] for n in (1, 2, 4)] == ["accepted", "held", "accepted"]


@pytest.mark.parametrize("decision", ["Approve", "Decline"])
def test_a_request_that_changed_since_it_was_read_is_not_decided(console, clerk, decision):
    approver = console.user("approver")
    address = link(approver.get("/approvals/2"), decision)
    page = approver.get(address)
    clerk.confirm("/requests/2/date", day="2027-02-26")
    assert refusal(approver.get(address)) == "request_changed"
    assert refusal(approver.confirm(page, total="70650.50")) == "request_changed"
    assert console.office.json("requests", "show", 2)["approval"] == "waiting"


def test_submitter_is_told_why_there_is_no_approve_button(clerk):
    page = clerk.get("/approvals/2")
    assert "someone else must approve it" in text_of(page)
    assert "/approve?" not in page.text


def test_attention_item_leads_to_declining_which_cancels(console, clerk):
    approver = console.user("approver")
    assert "cancelled 3 payments" in text_of(approver.confirm(link(approver.get("/attention"), "Decline it")))
    assert console.office.payment("PAY-2027-02-E1001")["status"] == "cancelled"


def test_large_request_is_reviewed_as_long_work_and_listed_with_its_corrected_total(
    console, clerk, monkeypatch
):
    monkeypatch.setattr(browsing, "LARGE", 2)
    monkeypatch.setattr(reviews, "LARGE", 2)
    clerk.confirm("/change/amount?id=PAY-2027-02-E1001", amount="18000")
    approver = console.user("approver")
    listing = approver.get("/approvals")
    assert "R70,400.50" in listing.text
    assert "Changed accounts" not in approver.text("/approvals/2")
    reviewed = press(approver, listing, "Review")
    assert "You approved" in text_of(approver.confirm(link(reviewed, "Approve"), total="70400.50"))


def test_the_bank_s_check_stands_beside_a_changed_account(console, clerk):
    office = console.office
    office.bank.answer_enquiries("1400009999")
    verify(office, "8001015009087")
    text = clerk.text("/approvals/2")
    assert "was Standard Bank ****5678 Failed Asked on 2027-02-03 about O Brien: the ID number" in text


def test_a_pass_for_another_id_number_does_not_vouch_for_a_changed_account(console):
    office = console.office
    office.pay(payment("JAN", payee="S1"))
    assert verify(office, "2001/123456/07") == "passed"
    office.settings["approvals"] = [{"above": 0, "approvers": 1}]
    office.queue(payment("FEB", payee="S1", id_number="8001015009087", **NEW_ACCOUNT), exit=(0, 3))
    text = console.user("approver").text("/approvals/2")
    assert "for ID number ****9087: not asked" in text
    assert "Passed" not in text
