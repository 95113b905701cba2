"""An unpaid that no statement shows becomes an exception, which a person can accept."""

from dataclasses import replace

import pytest

from tests.reconciliation.scenarios import (
    apply,
    close_day,
    movements,
    paid,
    report,
    report_rows,
    statement,
    tamper,
)
from tests.support.office import payment

WEDNESDAY = ("2027-02-03", "2027-02-03")


def return_without_a_line(office, id="A", kind="debit_order", **terms):
    office.pay(payment(id, kind=kind, **terms))
    office.bank.return_payment(paid(office, id), "002")
    return movements(office).pop()


@pytest.mark.parametrize("kind", ["debit_order", "eft"])
def test_a_person_accepts_a_return_without_a_line_and_the_report_says_who_and_why(office, kind):
    return_without_a_line(office, kind=kind)
    close_day(office)
    if kind == "eft":
        (owed,) = office.attention()
        office("resolve", owed["id"], "--reason", "paid in cash")
    assert office.attention() == []
    assert report(office, *WEDNESDAY)["verdict"]["state"] == "incomplete"
    close_day(office)
    (item,) = office.attention()
    assert item["kind"] == "missing_on_statement"
    assert report(office, *WEDNESDAY)["verdict"]["text"] == "1 exception worth R19.99"

    office("resolve", item["id"], "--reason", "in the day's lump sum, case 4471")
    close_day(office)
    said = report(office, *WEDNESDAY)
    assert said["verdict"]["text"] == "Reconciled, with 1 exception resolved by an operator"
    (accepted,) = said["resolved"]
    assert accepted["text"].startswith("Payment A of R19.99 came back unpaid on 2027-02-03")
    assert accepted["resolution"] == "in the day's lump sum, case 4471"
    assert accepted["resolved_by"] == report(office)["actions"][-1]["actor"]
    assert [one["exception"] for one in said["returns"]] == [item["id"]]
    assert report(office, "2027-02-05", "2027-02-05")["verdict"]["notes"] == [
        "An operator resolved 1 exception worth R19.99."
    ]
    assert office.statuses() == {"A": "rejected"}
    assert office.attention() == []


def test_the_line_is_due_on_the_next_business_day_and_a_late_one_closes_the_exception(office):
    office.at("2027-02-05T09:00")
    late = return_without_a_line(office)
    for _ in ("Friday", "Saturday", "Sunday"):
        close_day(office)
    assert office.attention() == []
    close_day(office)
    assert office.attention_kinds() == ["missing_on_statement"]

    movements(office).append(replace(late, day=office.now.date()))
    close_day(office)
    said = report(office)
    assert (said["verdict"]["state"], said["returns"][0]["exception"]) == ("reconciled", None)


def test_no_line_is_due_before_the_payments_date(office):
    return_without_a_line(office)
    tamper(office, "UPDATE contras SET action_date = '2027-02-05'")
    for _ in range(3):
        close_day(office)
    assert office.statuses() == {"A": "rejected"}
    assert office.attention() == []

    apply(office, statement(office, 2))
    assert office.attention_kinds() == ["missing_on_statement"]


@pytest.mark.parametrize("last", range(3), ids=["REPLY", "OUTPUT", "STATEMENT"])
def test_the_exception_opens_whichever_file_comes_last(office, last):
    office.queue(payment("A", kind="debit_order"))
    office("run")
    (reply,) = office.bank.replies()
    office.bank.return_payment(paid(office, "A"), "002")
    movements(office).pop()
    files = [reply, office.bank.output(), statement(office, 1)]
    files.append(files.pop(last))
    for content in files:
        apply(office, content)

    assert office.attention_kinds() == ["missing_on_statement"]


def test_many_are_one_exception_and_accepting_it_does_not_silence_the_next(office):
    office.pay(*(payment(f"P{n}", kind="debit_order") for n in range(60)))
    office.bank.return_set(paid(office, "P0"), "002")
    late = movements(office)[-1]
    del movements(office)[1:]
    close_day(office)
    close_day(office)
    assert [one["text"][:10] for one in office.attention()] == ["60 unpaids"]
    movements(office).append(replace(late, day=office.now.date()))
    apply(office, statement(office))
    (item,) = office.attention()
    assert item["text"].startswith("59 unpaids of 2027-02-03 are on no statement")
    assert sum(row["exception"] == item["id"] for row in report_rows(office)) == 59

    office("resolve", item["id"], "--reason", "one lump sum")
    return_without_a_line(office, "NEXT", account_number="62000000002")
    for _ in range(4):
        close_day(office)
    assert [one["text"][:12] for one in office.attention()] == ["Payment NEXT"]
