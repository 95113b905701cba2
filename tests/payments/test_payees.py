import json

import pytest
from sqlalchemy import event
from sqlalchemy.engine import Engine

from absa_bridge.actors import shell_user
from absa_bridge.intake.request_import import read_submission, store
from tests.support.office import payment, profile
from tests.support.payroll import ANELE, BEN, importing, save_layout

CAPITEC = {"branch_code": "470010", "account_number": "1300007888"}


def salary(id, **changes):
    return payment(id, **{"payee": "E1", "account_number": "62000006701", "amount": "100"} | changes)


def reason(office, id):
    one = office.payment(id)
    return one["reason"]["text"] if one["status"] == "held" else None


def test_changed_account_is_held_with_both_sides_until_it_is_released(office):
    office.pay(salary("P1"))
    office.wait(days=28)
    office.pay(salary("P2", account_number="0062000006701"))
    office.pay(salary("P3", amount="501", **CAPITEC))
    assert "FNB ****6701 since February, now Capitec ****7888" in reason(office, "P3")
    assert "R501.00 is more than 5 times the recent largest, R100.00" in reason(office, "P3")
    office("release", "P3", "--reason", "Confirmed")
    office.exchange()
    office.pay(salary("P4", **CAPITEC))
    assert office.paid() == ["P1", "P2", "P3", "P4"]


def test_change_that_was_cancelled_is_held_again(sqlite_office):
    office = sqlite_office
    office.pay(salary("P1"))
    office.pay(salary("P2", **CAPITEC))
    office("cancel", "P2", "--reason", "Fraud")
    office.pay(salary("P3", **CAPITEC))
    assert office.paid() == ["P1"]


def test_change_is_held_although_both_came_before_either_was_paid(sqlite_office):
    office = sqlite_office
    office.pay(salary("P1"), salary("P2", date="2027-03-03", **CAPITEC))
    office.wait(days=28)
    office.exchange()
    assert office.paid() == ["P1"]


def test_release_from_another_guard_does_not_excuse_a_changed_account(sqlite_office):
    office = sqlite_office
    office.settings["guards"] = {"payment_limit": "150"}
    office.pay(salary("P1"))
    office.pay(salary("P2", amount="200", **CAPITEC))
    office("release", "P2", "--reason", "A bonus")
    assert "now Capitec" in reason(office, "P2")


def test_pay_that_is_split_over_two_accounts_is_no_change(sqlite_office):
    sqlite_office.pay(salary("P1"), salary("P2", **CAPITEC))
    sqlite_office.pay(salary("P3"), salary("P4", **CAPITEC))
    assert len(sqlite_office.paid()) == 4


def test_payee_of_another_kind_or_profile_is_another_payee(sqlite_office):
    office = sqlite_office
    office.pay(salary("P1"))
    office.queue(salary("D1", kind="debit_order", **CAPITEC))
    office.settings["profiles"]["other"] = profile("07002", "other")
    office("import", office.csv(salary("P2", **CAPITEC)), "--profile", "other")
    assert "held" not in office.statuses().values()


@pytest.mark.parametrize(
    ("multiple", "amount", "held"), [(5, "1500", False), (5, "1500.01", True), (0, "9999", False)]
)
def test_amount_is_compared_with_the_largest_and_not_the_last(sqlite_office, multiple, amount, held):
    office = sqlite_office
    office.settings["guards"] = {"payee_multiple": multiple}
    office.pay(salary("P1", amount="300"))
    office.pay(salary("P2"))
    office.queue(salary("P3", amount=amount))
    assert bool(reason(office, "P3")) == held


@pytest.mark.parametrize(("code", "held"), [("012", True), ("002", False)])
def test_account_that_came_back_is_held_unless_it_only_lacked_funds(sqlite_office, code, held):
    office = sqlite_office
    office.pay(salary("P1"))
    office.bank.return_payment(office.bank.paid[0], code)
    office.bank.send_output()
    office("run")
    office.queue(salary("P2"))
    assert ("the bank refused FNB ****6701" in (reason(office, "P2") or "")) == held


def test_account_that_a_reply_refused_is_held_until_a_payment_reaches_it(sqlite_office):
    office = sqlite_office
    office.bank.refuse_account("62000006701")
    office.pay(salary("P1"))
    office.bank.clear_account("62000006701")
    office.pay(salary("P2"))
    assert "the bank refused" in reason(office, "P2")
    office("release", "P2", "--reason", "Opened again")
    office.exchange()
    office.pay(salary("P3"))
    assert office.paid() == ["P2", "P3"]


def test_redirected_account_is_held(office):
    office.pay(salary("P1"))
    office.bank.redirect(office.bank.paid[0], *CAPITEC.values())
    office.bank.send_output()
    office("run")
    office.queue(salary("P2"))
    assert "redirected FNB ****6701 to Capitec ****7888" in reason(office, "P2")


@pytest.mark.both_databases
def test_two_payees_with_one_account_get_a_warning_and_are_paid(office):
    assert "same account" not in office.queue(salary("P1"), salary("P2")).stderr
    warned = office.queue(salary("P3", payee="E2", account_number="062000006701")).stderr
    assert "Payees E1 and E2 have the same account, FNB ****6701" in warned
    assert set(office.statuses().values()) == {"pending"}


@pytest.mark.parametrize("days", [0, 5])
def test_mistyped_value_is_held_as_a_duplicate(office, days):
    save_layout(office)
    office(*importing(office, "2027-02", ANELE, BEN), "--date", "2027-02-03")
    office.exchange()
    office.wait(days=days)
    office(*importing(office, "2027-20", ANELE, BEN), "--date", "2027-02-03")
    office.exchange()
    assert "PAY-2027-02-E1 has the same payee, account and amount" in reason(office, "PAY-2027-20-E1")
    assert len(office.paid()) == 2


def test_check_gives_the_reason_of_a_hold_that_status_cannot_show(sqlite_office):
    office = sqlite_office
    office.pay(salary("P1"))
    said = office("import", office.csv(salary("P2", **CAPITEC)), "--check").stdout
    assert "now Capitec ****7888" in said
    assert "absa-bridge status" not in said


def test_retry_is_held_if_the_export_has_come_again_under_other_ids(office):
    save_layout(office)
    office.bank.refuse_account("62000006701")
    office(*importing(office, "2027-02", ANELE), "--date", "2027-02-03")
    office.exchange()
    office.wait(days=7)
    office(*importing(office, "2027-02b", ANELE.replace("6701", "6702")), "--date", "2027-02-10")
    office.exchange()
    office("retry", "PAY-2027-02-E1", "--account-number", "62000006702", "--reason", "a bank letter")
    office.exchange()
    assert office.paid() == ["SALARY 2027-02B"]
    assert "PAY-2027-02b-E1 has the same payee" in reason(office, "PAY-2027-02-E1")


def test_next_months_import_does_not_hold_this_months_retry(sqlite_office):
    office = sqlite_office
    save_layout(office)
    office.bank.always_unpaid("62000006701", "002")
    office(*importing(office, "2027-02", ANELE), "--date", "2027-02-03")
    office.exchange()
    office.bank.send_output()
    office("run")
    office(*importing(office, "2027-03", ANELE), "--date", "2027-03-03")
    office("retry", "--code", "002", "--date", "2027-02-25", "--reason", "payday")
    assert list(office.statuses().values()) == ["pending"] * 2


def test_next_month_and_a_second_invoice_are_no_duplicates(sqlite_office):
    office = sqlite_office
    save_layout(office)
    columns = office.settings["import"]["layouts"]["payroll"]["columns"]
    columns |= {"payee": "{Employee Name}", "reference": "{Emp Code} {period}"}
    for month in ("02", "03"):
        office(*importing(office, month, ANELE, ANELE.replace("E1", "E2")), "--date", f"2027-{month}-25")
    assert list(office.statuses().values()) == ["pending"] * 4


def test_json_request_carries_payee_and_ledger_code_to_the_guards(sqlite_office):
    office = sqlite_office
    office.pay(salary("P1"))
    row = salary("P2", ledger_code="4400", **CAPITEC)
    body = json.dumps({"id": "R1", "kind": row.pop("kind"), "payments": [row]}).encode()
    bridge = office.bridge()
    with bridge.ledger.write(shell_user()) as tx:
        store(tx, bridge.settings, read_submission(bridge.settings, body), "rest")
    one = office.payment("P2")
    assert (one["payee"], one["ledger_code"], one["status"]) == ("E1", "4400", "held")


def test_row_that_gains_a_payee_is_still_the_same_payment(sqlite_office):
    sqlite_office.queue(salary("P1", payee=""))
    assert "Skipped 1 row" in sqlite_office.queue(salary("P1")).stdout


def test_statements_do_not_grow_with_the_payees(sqlite_office):
    office = sqlite_office

    def rows(month, count):
        return [salary(f"{month}{n}", payee=f"E{n}", account_number=str(n + 1)) for n in range(count)]

    office.pay(*rows("A", 200))
    counts = []

    def count(*_):
        counts[-1] += 1

    for month, size in (("B", 2), ("C", 200)):
        counts.append(0)
        event.listen(Engine, "before_cursor_execute", count)
        try:
            office.queue(*rows(month, size))
        finally:
            event.remove(Engine, "before_cursor_execute", count)
    assert 0 < counts[1] <= counts[0] + 2
