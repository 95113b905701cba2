import getpass

import pytest
from sqlalchemy import text

from absa_bridge.exchange.input_builder import build
from tests.reconciliation.scenarios import WHY, apply, paid
from tests.support.office import payment

ACCOUNT = "62000000001"


def debit(id, **changes):
    return payment(id, kind="debit_order", **changes)


def come_back(office, **reasons):
    for reference, reason in reasons.items():
        office.bank.return_payment(paid(office, reference), reason)
    apply(office, office.bank.output())


def collect(office, id, reason=None, **changes):
    office.pay(debit(id, **changes))
    if reason:
        come_back(office, **{id: reason})
    office.wait(days=7)


def stopped(office):
    return {stop["account_number"]: stop["code"] for stop in office.json("stops", "list")}


def test_unpaids_that_end_a_mandate_stop_the_next_debit_order_and_others_do_not(office):
    ending = ["004", "012", "018", "026", "030", "032", "034", "036"]
    codes = [*ending, "002", "006"]
    office.pay(*(debit(f"FEB{code}", account_number=f"7{code}") for code in codes))
    come_back(office, **{f"FEB{code}": code for code in codes})
    assert stopped(office) == {f"7{code}": code for code in ending}
    office.wait(days=28)
    office.pay(*(debit(f"MAR{code}", account_number=f"007{code}") for code in codes))
    office.pay(payment("REFUND", account_number="7004"))
    assert office.paid()[len(codes) :] == ["MAR002", "MAR006", "REFUND"]
    office("audit", "verify", exit=0)


def test_neither_retry_nor_release_collects_from_a_stopped_account(office):
    collect(office, "D1", "004", request="FEB")
    assert "A guard then held 1" in office("retry", "--request", "FEB", *WHY).stdout
    assert "A guard then held 1" in office("release", "D1", *WHY).stdout
    office.exchange()
    assert office.paid() == ["D1"]
    assert "Still held: 1 debit order (D1)" in office("stops", "remove", ACCOUNT, *WHY, exit=0).stdout
    office("release", "D1", *WHY)
    office.exchange()
    assert office.paid() == ["D1", "D1"]
    come_back(office, D1="030")
    office("retry", "D1", *WHY)
    assert office.statuses() == {"D1": "held"}


@pytest.mark.parametrize(
    ("reasons", "stops"), [(["002", "002"], {ACCOUNT: "002"}), (["002", None, "002"], {})], ids=str
)
def test_lack_of_funds_stops_an_account_only_twice_running(office, reasons, stops):
    for month, reason in enumerate(reasons):
        collect(office, f"D{month}", reason)
    assert stopped(office) == stops


def test_retry_that_lacks_funds_again_is_the_second_running(office):
    collect(office, "D1", "002")
    office("retry", "D1", *WHY)
    office.exchange()
    come_back(office, D1="002")
    assert stopped(office) == {ACCOUNT: "002"}


def test_two_running_are_found_in_either_order_and_a_new_mandate_starts_the_count_again(office):
    collect(office, "D1")
    collect(office, "D2", "002")
    assert stopped(office) == {}
    come_back(office, D1="002")
    assert stopped(office) == {ACCOUNT: "002"}
    office("stops", "remove", ACCOUNT, *WHY, exit=0)
    collect(office, "D3", "002")
    assert stopped(office) == {}
    collect(office, "D4", "002")
    assert stopped(office) == {ACCOUNT: "002"}


def test_output_that_comes_again_does_not_bring_back_a_lifted_stop(office):
    office.pay(debit("D1"))
    office.bank.return_payment(paid(office, "D1"), "004")
    output = office.bank.output()
    apply(office, output)
    office("stops", "remove", ACCOUNT, *WHY, exit=0)
    apply(office, output)
    assert stopped(office) == {}


def test_corrected_account_is_not_stopped_for_the_wrong_one(office):
    collect(office, "D1", "026")
    office("retry", "D1", "--account-number", "555", *WHY)
    office.exchange()
    assert office.statuses() == {"D1": "accepted"}


def test_another_branch_code_gets_round_a_stop_only_if_the_account_was_not_found(office):
    collect(office, "STOPPED", "004")
    collect(office, "MISTYPED", "026", account_number="555")
    assert office.refusal("retry", "STOPPED", "--branch-code", "250656", *WHY) == "account_stopped"
    office("retry", "MISTYPED", "--branch-code", "250656", *WHY)
    office.exchange()
    assert office.statuses() == {"STOPPED": "rejected", "MISTYPED": "accepted"}


@pytest.mark.both_databases
def test_added_stop_holds_what_is_queued_and_what_is_rolled_back(office):
    office.bank.reject_next()
    office.queue(debit("SENT"))
    office("run")
    office.queue(debit("QUEUED", branch_code="632005"), debit("PAUSED"), debit("OTHER", account_number="9"))
    office("hold", "PAUSED", *WHY)
    said = office("stops", "add", "0620 0000 0001", "--reason", "She phoned", exit=0)
    assert "Held: 2 debit orders (PAUSED, QUEUED)" in said.stdout
    assert "for the bank already: 1 debit order (SENT)" in said.stderr
    assert "stop list" in office("in-flight", "resend", *WHY, exit=1).stderr
    office("release", "PAUSED", *WHY)
    office.exchange()
    assert office.paid() == ["OTHER"]
    (stop,) = office.json("stops", "list")
    assert (stop["branch_code"], stop["reason"], stop["actor"]) == (None, "She phoned", getpass.getuser())
    assert ACCOUNT not in office("stops", "list").stdout
    with office.bridge().ledger.read() as conn:
        assert "She phoned" in conn.scalar(text("SELECT data FROM events WHERE data LIKE '%stops add%'"))
    office("audit", "verify", exit=0)


@pytest.mark.both_databases
def test_file_that_has_not_left_is_built_again_without_the_stopped_account(office):
    office.queue(debit("D1"), debit("OTHER", account_number="9"))
    build(office.bridge(), "main")
    office("stops", "add", ACCOUNT, *WHY, exit=0)
    office.exchange()
    assert office.statuses() == {"D1": "held", "OTHER": "accepted"}
    assert office.paid() == ["OTHER"]


def test_doubtful_changes_to_the_list_are_refused(sqlite_office):
    office = sqlite_office
    assert "spreadsheet" in office("stops", "add", "6.2E+10", *WHY, exit=1).stderr
    assert "not on the stop list" in office("stops", "remove", ACCOUNT, *WHY, exit=1).stderr
    for branch in ("250655", "51001"):
        office("stops", "add", ACCOUNT, "--branch-code", branch, *WHY, exit=0)
    assert "already" in office("stops", "add", ACCOUNT, "--branch-code", "051001", *WHY, exit=1).stderr
    assert "--branch-code" in office("stops", "remove", ACCOUNT, *WHY, exit=1).stderr
    office("stops", "remove", ACCOUNT, "--branch-code", "250655", *WHY, exit=0)
    assert [stop["branch_code"] for stop in office.json("stops", "list")] == ["051001"]


@pytest.mark.both_databases
def test_a_stops_reason_is_stored_as_it_was_given(office):
    reason = "She said \\N, \\t and \\. on the 'phone"
    office("stops", "add", "62000000001", "--reason", reason, exit=0)
    with office.bridge().ledger.read() as conn:
        assert conn.exec_driver_sql("SELECT note, code FROM stopped_accounts").all() == [(reason, None)]
