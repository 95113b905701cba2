from copy import deepcopy
from dataclasses import replace
from datetime import date

import pytest

from absa_bridge.reconciliation.balances import efts_awaiting_statement, latest_balance
from tests.reconciliation.scenarios import apply, close_day, movements, paid, statement
from tests.support.office import OWN_ACCOUNT, payment


def test_a_contra_settles_and_other_activity_is_no_exception(office):
    office.pay(payment("A"), payment("D", kind="debit_order"))
    office.bank.book(OWN_ACCOUNT, -500, "ADMIN CHARGE")
    office.bank.book(OWN_ACCOUNT, 700, "CASH DEPOSIT", "UNPAID RENT")
    content = statement(office)
    apply(office, content)

    assert office.statuses() == {"A": "settled", "D": "settled"}
    assert office.attention() == []
    line = office.payment("A")["history"][-1]["file"]["line"]
    assert b"-000000000001999" in content.splitlines()[line - 1]
    office("audit", "verify", exit=0)


def test_a_set_is_missing_only_once_the_next_business_days_statement_is_here(office):
    office.at("2027-02-05T09:00")
    office.pay(payment("A"))
    late = movements(office).pop()
    for _ in ("Friday", "Saturday", "Sunday"):
        close_day(office)
    assert office.attention() == []
    close_day(office)
    assert office.attention_kinds() == ["missing_on_statement"]

    movements(office).append(replace(late, day=office.now.date()))
    close_day(office)
    assert office.attention() == []
    assert office.statuses() == {"A": "settled"}


@pytest.mark.parametrize("more_cents", [1, -2 * 1999], ids=["a cent more", "the wrong direction"])
def test_a_line_with_another_amount_settles_nothing(office, more_cents):
    office.pay(payment("A"))
    office.bank.plant.other_contra_amount(paid(office, "A"), more_cents)
    close_day(office)
    close_day(office)

    assert office.attention_kinds() == ["amount_differs"]
    assert office.statuses() == {"A": "accepted"}


def test_two_identical_lines_are_both_real(office):
    office.pay(payment("A"))
    office.bank.plant.duplicate_contra(paid(office, "A"))
    close_day(office)

    assert office.attention_kinds() == ["duplicate_on_statement"]
    assert office.statuses() == {"A": "settled"}


def test_a_resolved_duplicate_stays_resolved_when_an_earlier_line_proves_to_be_the_first(office):
    office.pay(payment("A"))
    contra = movements(office)[0]
    files = []
    for day in range(3):
        movements(office)[:] = [replace(contra)]
        files.append(statement(office, day))
    apply(office, files[1])
    apply(office, files[2])
    office("resolve", office.attention()[0]["id"], "--reason", "the bank reversed it")
    apply(office, files[0])

    assert office.attention_kinds() == ["duplicate_on_statement"], "three lines, of which one is explained"


def test_a_reference_on_the_wrong_account_settles_nothing(office):
    office.pay(payment("A"))
    movements(office, "555666777").append(movements(office).pop())
    close_day(office)

    (item,) = office.attention()
    assert item["kind"] == "unexpected_contra"
    assert "belongs on account ****6661" in item["text"]
    assert office.statuses() == {"A": "accepted"}


def test_another_sets_reference_is_never_taken_for_a_missing_one(office):
    office.pay(payment("A"))
    office.bank.plant.missing_contra(paid(office, "A"))
    office.bank.plant.unexpected_contra(OWN_ACCOUNT, -1999, "KAROO RENT")
    close_day(office)

    assert office.attention_kinds() == ["unexpected_contra"]
    assert office.statuses() == {"A": "accepted"}


@pytest.mark.parametrize("kept", [0, 20], ids=["no reference", "a cut reference"])
def test_the_single_candidate_settles_provisionally(office, kept):
    office.pay(payment("A"))
    movements(office)[0].reference = movements(office)[0].reference[:kept]
    close_day(office)

    assert office.statuses() == {"A": "settled"}
    assert "Provisional" in office.payment("A")["history"][-1]["text"]
    assert office.attention() == []


def test_a_second_candidate_overturns_a_provisional_match_and_its_reference_restores_it(office):
    office.pay(payment("A"))
    office.bank.plant.contra_without_reference(paid(office, "A"))
    apply(office, statement(office))
    office.pay(payment("B"))
    assert office.statuses() == {"A": "accepted", "B": "accepted"}
    assert office.attention_kinds() == ["ambiguous_match"]

    apply(office, statement(office))
    assert office.statuses() == {"A": "settled", "B": "settled"}
    assert office.attention() == []
    assert office.paid() == ["A", "B"]
    office("audit", "verify", exit=0)


def test_two_lines_without_references_for_two_equal_sets_are_ambiguous_but_not_missing(office):
    office.pay(payment("A", request="X"), payment("B", request="Y"))
    for reference in "AB":
        office.bank.plant.contra_without_reference(paid(office, reference))
    close_day(office)
    close_day(office)

    assert office.attention_kinds() == ["ambiguous_match"] * 2


def test_a_statement_repeated_in_another_file_counts_once(office):
    office.pay(payment("A"))
    accounts = deepcopy(office.bank.state.accounts)
    apply(office, statement(office))
    office.bank.state.accounts = accounts
    office.wait(days=1)

    assert "Known already: 1 statement" in apply(office, statement(office, -1)).stdout
    assert office.attention() == []


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_of_two_versions_of_a_statement_the_later_counts_and_a_person_is_told(office, order):
    office.pay(payment("A"))
    accounts = deepcopy(office.bank.state.accounts)
    versions = [statement(office)]
    office.bank.state.accounts = accounts
    office.bank.plant.missing_contra(paid(office, "A"))
    office.wait(days=1)
    versions.append(statement(office, -1))
    for index in order:
        apply(office, versions[index])

    (item,) = office.attention()
    assert item["kind"] == "statement_gap"
    assert "two versions" in item["text"]
    assert office.statuses() == {"A": "accepted"}


@pytest.mark.parametrize("start", [0, 99_997], ids=["plain", "rollover"])
@pytest.mark.parametrize("days", [(0, 1, 2), (0, 0, 0)], ids=["daily", "on one day"])
def test_a_gap_closes_when_the_missing_statement_comes(office, start, days):
    office.bank.state.account(OWN_ACCOUNT).statement_number = start
    first, second, third = (statement(office, day) for day in days)
    apply(office, third)
    apply(office, first)
    assert office.attention_kinds() == ["statement_gap"]

    apply(office, second)
    assert office.attention() == []


def test_a_balance_that_jumps_is_a_gap_and_stays_resolved(office):
    office.bank.book(OWN_ACCOUNT, 100, "DEPOSIT")
    close_day(office)
    office.bank.plant.gap_in_balance(OWN_ACCOUNT, 5)
    apply(office, statement(office))
    (item,) = office.attention()
    assert "opens at R1.05, while statement 1 closed at R1.00" in item["text"]

    office("resolve", item["id"], "--reason", "interest")
    apply(office, statement(office))
    assert office.attention() == []


def test_efts_are_awaited_from_their_sending_until_a_statement_shows_them(office):
    bridge = office.bridge()

    def funds():
        with bridge.ledger.read() as conn:
            return latest_balance(conn, f"0{OWN_ACCOUNT}"), efts_awaiting_statement(conn, OWN_ACCOUNT)

    office.bank.book(OWN_ACCOUNT, 10_000, "DEPOSIT")
    office.pay(payment("A"), payment("D", kind="debit_order", amount="1"))
    office.queue(payment("B", amount="5"))
    office("run")
    assert funds() == (None, 2499)
    apply(office, statement(office))
    assert funds() == ((date(2027, 2, 3), 8101), 500)

    (reply,) = office.bank.replies()
    apply(office, statement(office, 1))
    assert funds() == ((date(2027, 2, 4), 7601), 0)
    apply(office, reply)
    assert funds() == ((date(2027, 2, 4), 7601), 0)
