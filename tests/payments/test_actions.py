import getpass

import pytest

from tests.support.office import payment

WHY = ("--reason", "because")


def test_held_payment_stays_behind_and_is_no_attention_item(office):
    office.queue(payment("P1"), payment("P2"), payment("P3"))
    office("hold", "P2", *WHY, exit=0)
    office.exchange()
    assert office.paid() == ["P1", "P3"]
    assert office.attention() == []
    held = office.payment("P2")
    assert held["reason"] == {"source": "operator", "code": None, "text": "because"}
    assert held["history"][-1]["actor"] == getpass.getuser()
    office("release", "--all", *WHY, exit=0)
    office.exchange()
    assert office.paid() == ["P1", "P3", "P2"]
    office("audit", "verify", exit=0)


@pytest.mark.parametrize("other", ["SENT", "UNKNOWN"])
def test_named_payments_are_acted_on_all_or_none(office, other):
    office.pay(payment("SENT"))
    office.queue(payment("P1"))
    assert other in office("cancel", "P1", other, *WHY, exit=1).stderr
    assert office.statuses() == {"SENT": "accepted", "P1": "pending"}


def test_request_picks_only_those_that_the_command_can_act_on(office):
    office.queue(payment("A1", request="A"), payment("A2", request="A"), payment("B1", request="B"))
    office("hold", "A2", *WHY)
    office.exchange()
    office("cancel", "--request", "A", *WHY, exit=0)
    assert office.statuses() == {"A1": "accepted", "A2": "cancelled", "B1": "accepted"}
    assert office.refusal("release", "A2", *WHY) == "wrong_status"
    assert office.refusal("retry", "A2", *WHY) == "wrong_status"
    assert office.refusal("hold", "--request", "C", *WHY) == "no_request"


@pytest.mark.parametrize(
    "words",
    [
        ["hold", "P1"],
        ["hold", "P1", "--reason", " "],
        ["hold", *WHY],
        ["cancel", "P1", "--all", *WHY],
        ["retry", "--all", "--branch-code", "250655", *WHY],
        ["numbers", "set", "--generation", "4", *WHY],
        ["numbers", "set", "--transmission", "10000", *WHY],
        ["list", "--status", "lost"],
    ],
)
def test_wrong_usage_exits_with_2(sqlite_office, words):
    sqlite_office(*words, exit=2)


def test_retry_corrects_one_payment_and_the_callers_file_still_imports(office):
    office.bank.refuse_account("666")
    row = payment("P1", account_number="666")
    office.pay(row)
    assert "P1 was skipped, but it is rejected" in office.queue(row).stdout
    assert office.refusal("retry", "P1", "--account-number", "6.2E+10", *WHY) == "bad_value"
    corrections = ["--account-number", "77 88-99", "--branch-code", "51001", "--account-type", "Savings"]
    office("retry", "P1", *corrections, *WHY, exit=0)
    office.exchange()
    assert [(one.branch_code, one.account_number) for one in office.bank.paid] == [("051001", "778899")]
    assert "Skipped 1 row" in office.queue(row).stdout
    assert office.refusal("retry", "P1", *WHY) == "wrong_status"
    office("audit", "verify", exit=0)


def test_retry_of_a_name_that_several_days_used_asks_which(office):
    office.bank.refuse_account("666")
    office.pay(payment("JAN", request="wages", account_number="666"))
    office.wait(days=28)
    office.pay(payment("FEB", request="wages", account_number="666"))
    assert office.refusal("retry", "--request", "wages", *WHY) == "several_requests"
    assert "--received" in office("retry", "--request", "wages", *WHY, exit=1).stderr
    office("retry", "--request", "wages", "--received", "2027-03-03", *WHY, exit=0)
    assert office.statuses() == {"JAN": "rejected", "FEB": "pending"}


def test_payment_from_an_account_that_left_the_settings_is_held(office):
    office.profile["accounts"]["trust"] = {"branch_code": "632005", "account_number": "4000000002"}
    office.queue(payment("P1", from_account="Trust"), payment("P2"))
    del office.profile["accounts"]["trust"]
    office.exchange()
    assert office.statuses() == {"P1": "held", "P2": "accepted"}
