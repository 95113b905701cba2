"""The verdict and the bridge. `report` itself checks that each one adds up."""

import json
from hashlib import sha256

import pytest

from tests.reconciliation.scenarios import (
    WHY,
    accept_twice,
    apply,
    close_day,
    movements,
    paid,
    report,
    statement,
    tamper,
    write_report,
)
from tests.support.office import OWN_ACCOUNT, payment, profile

WEDNESDAY, THURSDAY, FRIDAY = (("2027-02-0" + day,) * 2 for day in "345")


def figures(said, *names):
    (row,) = said["bridge"]
    return [row[f"{name}_cents"] for name in names]


def words_of(item):
    return {key: item[key] for key in ("id", "kind", "text")}


def unproven(said):
    assert said["verdict"]["state"] == "incomplete"
    return " ".join(said["verdict"]["notes"])


def test_a_payment_is_reconciled_only_once_its_statement_is_here(office):
    office.queue(payment("A"))
    assert report(office)["verdict"] == {
        "state": "empty",
        "text": "Nothing to reconcile",
        "notes": ["Waiting to be sent, or held: 1 payment."],
        "owed_cents": 0,
    }
    office("run")
    assert "R19.99 is in flight" in unproven(report(office, *WEDNESDAY))
    office.exchange()
    assert "R19.99 was accepted, and awaits its statement" in unproven(report(office, *WEDNESDAY))
    close_day(office)
    assert report(office, *WEDNESDAY)["verdict"] == {
        "state": "reconciled",
        "text": "Reconciled",
        "notes": [],
        "owed_cents": 0,
    }
    assert report(office)["verdict"]["text"] == "Reconciled so far"


def test_the_bridge_counts_each_attempt_and_agrees_with_the_balances(office):
    office.bank.open_account("632005", OWN_ACCOUNT, 100_000)
    office.bank.refuse_account("111")
    office.bank.always_unpaid("222", "012")
    office.pay(
        payment("BAD", account_number="111", amount="1"),
        payment("BACK", account_number="222", amount="20"),
        payment("GOOD", amount="300"),
        payment("RENT", kind="debit_order", amount="50"),
    )
    office("retry", "BAD", "--account-number", "333", *WHY)
    office.exchange()
    office.bank.book(OWN_ACCOUNT, -7, "FEE")
    office.bank.redirect(paid(office, "GOOD"), "470010", "444")
    close_day(office)

    said = report(office, *WEDNESDAY)
    steps = ("submitted", "rejected_upfront", "accepted", "returned", "statement", "difference")
    assert [[row[f"{step}_cents"] for step in steps] for row in said["bridge"]] == [
        [64_200, 32_100, 32_100, 2000, 30_100, 0],
        [5000, 0, 5000, 0, 5000, 0],
    ]
    steps = ("opening", "paid", "collected", "unpaids", "other", "closing")
    (account,) = said["balances"]
    assert [account[f"{step}_cents"] for step in steps] == [100_000, -32_100, 5000, 2000, -7, 74_893]
    assert said["returns_by_reason"] == [
        {"code": "012", "reason": "account closed", "kind": "eft", "payments": 1, "amount_cents": 2000}
    ]
    assert [(one["id"], one["new_account_number"]) for one in said["redirects"]] == [("GOOD", "444")]
    assert [one["since"] for one in said["rollbacks"]] == ["2 in transmission 2; 1 in transmission 3"]
    assert [(one["action"], one["reason"]) for one in said["actions"]] == [("retry", "because")]
    assert said["verdict"]["state"] == "reconciled"
    office("audit", "verify", "--head", said["audit_head"], exit=0)


def test_a_return_after_settling_belongs_to_its_own_day(office):
    office.pay(payment("A"))
    close_day(office)
    office.bank.return_payment(paid(office, "A"), "012")
    apply(office, office.bank.output())
    assert "R19.99 was returned, and no statement" in unproven(report(office, *THURSDAY))
    close_day(office)

    names = ("accepted", "returned", "returned_earlier", "statement")
    assert figures(report(office, *WEDNESDAY), *names) == [1999, 0, 0, 1999]
    assert figures(report(office, *THURSDAY), *names) == [0, 0, 1999, -1999]
    assert figures(report(office), *names) == [1999, 1999, 0, 0]


def test_a_line_on_the_next_days_statement_is_a_matter_of_timing(office):
    office.bank.open_account("632005", OWN_ACCOUNT)
    apply(office, statement(office, -1))
    office.pay(payment("A"))
    office.wait(days=1)
    close_day(office)

    assert figures(report(office, *WEDNESDAY), "difference", "timing") == [-1999, -1999]
    assert figures(report(office, *THURSDAY), "difference", "timing") == [1999, 1999]
    assert report(office, *WEDNESDAY)["verdict"]["state"] == "reconciled"


def test_a_period_is_not_reconciled_beyond_its_statements(office):
    office.pay(payment("A"))
    close_day(office)
    thursday = statement(office)
    office.wait(days=1)
    period = WEDNESDAY[0], THURSDAY[0]
    assert "reach 2027-02-03, and not yet 2027-02-04" in unproven(report(office, *period))
    close_day(office)
    said = report(office, *period)
    assert said["exceptions"] == [], "the gap is dated Friday"
    assert "not yet 2027-02-04" in unproven(said)
    office("resolve", office.attention()[0]["id"], *WHY)
    assert "not yet 2027-02-04" in unproven(report(office, *period))

    apply(office, thursday)
    assert report(office, *period)["verdict"]["text"] == "Reconciled"
    office.at("2027-02-08T09:00")
    weekend = report(office, WEDNESDAY[0], "2027-02-07")
    assert weekend["verdict"]["text"] == "Reconciled, with 1 exception resolved by an operator"


def test_a_day_for_which_the_bank_issued_no_statement_is_covered_by_the_next(office):
    office.pay(payment("A"))
    close_day(office)
    office.wait(days=1)
    close_day(office)
    assert report(office, WEDNESDAY[0], THURSDAY[0])["verdict"]["text"] == "Reconciled"


def test_exceptions_are_the_open_ones_dated_up_to_the_last_day(office):
    office.pay(payment("A"))
    close_day(office)
    office.bank.plant.unexpected_contra(OWN_ACCOUNT, -500, "KAROO RENT")
    close_day(office)
    close_day(office)
    (item,) = office.attention()

    assert report(office, *WEDNESDAY)["exceptions"] == []
    for period in (THURSDAY, FRIDAY):
        said = report(office, *period)
        (one,) = said["exceptions"]
        assert one.items() >= (words_of(item) | {"amount_cents": 500, "age_days": 2}).items()
        assert said["verdict"]["text"] == "1 exception worth R5.00"
    command = ("report", "--from", WEDNESDAY[0], "--to", WEDNESDAY[0], "--out", office.folder / "r.json")
    office(*command, exit=3)

    assert "absa-bridge" not in item["text"]
    assert f"absa-bridge resolve {item['id']}" in write_report(office, "html").read_text()
    office("resolve", item["id"], "--reason", "the old system's")
    office(*command, exit=0)
    said = report(office, *THURSDAY)
    assert said["verdict"]["text"] == "Reconciled, with 1 exception resolved by an operator"
    assert [(one["id"], one["resolution"]) for one in said["resolved"]] == [(item["id"], "the old system's")]
    html = write_report(office, "html", *THURSDAY).read_text()
    assert "the old system&#39;s" in html
    assert "absa-bridge resolve" not in html


def test_a_line_whose_exception_is_dated_later_is_not_reconciled(office):
    office.pay(payment("A"))
    office.bank.plant.other_unpaid_amount(paid(office, "A"), 100)
    apply(office, statement(office))
    office.wait(days=1)
    close_day(office)

    assert "R20.99 on the statements belongs to open exceptions" in unproven(report(office, *WEDNESDAY))
    said = report(office)
    assert (said["verdict"]["text"], figures(said, "difference")) == ("1 exception worth R20.99", [-2099])


def test_a_resolved_exception_is_in_the_report_of_each_day_that_it_explains(office):
    office.pay(payment("A"))
    office.bank.plant.other_contra_amount(paid(office, "A"), 100)
    office.wait(days=1)
    close_day(office)
    (item,) = office.attention()
    office("resolve", item["id"], *WHY)

    said = report(office, *THURSDAY)
    assert figures(said, "difference", "exceptions") == [2099, 2099]
    assert [(one["id"], one["date"]) for one in said["resolved"]] == [(item["id"], WEDNESDAY[0])]
    assert said["verdict"]["text"] == "Reconciled, with 1 exception resolved by an operator"


def test_a_return_that_no_statement_shows_is_carried_forward(office):
    office.pay(payment("A"))
    office.bank.return_payment(paid(office, "A"), "012")
    movements(office).pop()
    close_day(office)

    assert report(office, *THURSDAY)["verdict"]["notes"] == [
        "R19.99 was returned before this period, and no statement shows that yet."
    ]


def test_a_repeated_return_keeps_its_first_day_whichever_file_came_first(office):
    office.pay(payment("A"))
    office.bank.plant.other_unpaid_amount(paid(office, "A"), 100)
    wednesday = office.bank.output()
    office.wait(days=1)
    apply(office, wednesday.replace(b"L20270203", b"L20270204", 1))
    assert report(office, *WEDNESDAY)["exceptions"] == []
    apply(office, wednesday)

    said = report(office, *WEDNESDAY)
    assert [one["sha256"] for one in (*said["returns"], *said["exceptions"])] == [
        sha256(wednesday).hexdigest()
    ] * 2
    assert report(office, *THURSDAY)["returns"] == []


def test_a_duplicate_cites_both_lines_and_the_contra(office):
    office.pay(payment("A"))
    office.bank.plant.duplicate_contra(paid(office, "A"))
    close_day(office)

    (one,) = report(office)["exceptions"]
    assert [(part["file"][:4], part["line"]) for part in one["evidence"]] == [
        ("bank", 4),
        ("bank", 3),
        ("INPU", 4),
    ]


def test_an_exception_of_another_profile_leaves_a_shared_account_unproven(office):
    other = office.settings["profiles"]["other"] = profile("07002", "second")
    other["short_name"] = "OTHER"
    second = office.add_bank("07002", "second")
    for name in ("main", "other"):
        office("import", office.csv(payment(name)), "--profile", name)
    office("run")
    second.process()
    office.exchange()
    office.bank.plant.contra_without_reference(paid(office, "MAIN"))
    office.bank.book(OWN_ACCOUNT, -1999, "ACB DEBIT")
    close_day(office)

    assert report(office, *WEDNESDAY, "--profile", "main")["verdict"]["state"] == "exceptions"
    assert "exceptions of another profile" in unproven(report(office, *WEDNESDAY, "--profile", "other"))


def test_a_provisional_match_is_labelled(office):
    office.pay(payment("A"))
    office.bank.plant.contra_without_reference(paid(office, "A"))
    close_day(office)

    said = report(office, *WEDNESDAY)
    assert said["verdict"]["text"] == "Provisionally reconciled"
    assert [one["match"] for one in said["sets"]] == ["provisional"]


def test_a_bank_file_that_was_not_applied_leaves_the_period_unproven(office):
    office.pay(payment("A"))
    close_day(office)
    office.bank.return_payment(paid(office, "A"), "012")
    office.bank.deliver(office.bank.output().replace(b"1999", b"1998", 1), "OUTPUT")
    office("run")

    said = report(office, *WEDNESDAY)
    assert "bank_file" in unproven(said)
    ((shown,), (item,)) = said["attention"], office.attention()
    assert words_of(shown) == words_of(item)
    assert all(action["command"] in shown["next_step"] for action in item["actions"])


def test_a_payment_made_twice_is_unreconciled_until_one_comes_back(office):
    apply(office, accept_twice(office))
    office("numbers", "set", *WHY)
    close_day(office)
    assert office.attention() == []
    assert "R19.99 was accepted in two sets" in unproven(report(office))

    office.bank.return_payment(paid(office, "A"), "028")
    close_day(office)
    assert report(office)["verdict"]["state"] == "reconciled"


def test_an_edited_amount_shows_as_unexplained(office):
    office.pay(payment("A"))
    close_day(office)
    tamper(office, "UPDATE contras SET amount_cents = amount_cents + 1")

    said = json.loads(write_report(office, "json").read_text())
    assert "R0.01 of the totals is unexplained" in unproven(said)


def test_a_profiles_report_leaves_the_others_out(office):
    other = office.settings["profiles"]["other"] = profile("07002", "second")
    other["accounts"]["operating"]["account_number"] = "0012345678"
    office.add_bank("07002", "second")
    office("import", office.csv(payment("A")), "--profile", "main")
    office("import", office.csv(payment("B", amount="5")), "--profile", "other")
    office.exchange()
    close_day(office)

    assert report(office, *WEDNESDAY, "--profile", "main")["verdict"]["text"] == "Reconciled"
    said = report(office, *WEDNESDAY, "--profile", "other")
    assert [(row["own_account"], row["in_flight_cents"]) for row in said["bridge"]] == [("0012345678", 500)]
    assert said["balances"] == []
    assert len(report(office, *WEDNESDAY)["bridge"]) == 2


@pytest.mark.parametrize(
    ("first", "out", "status", "words"),
    [
        ("2027-02-03", "report.pdf", 2, "must end in"),
        ("2027-02-04", "report.html", 2, "before --from"),
        ("2027-02-03", "absent/report.xlsx", 1, "cannot be written"),
    ],
)
def test_a_wrong_request_is_refused(sqlite_office, first, out, status, words):
    arguments = ("--from", first, "--to", "2027-02-03", "--out", sqlite_office.folder / out)
    assert words in sqlite_office("report", *arguments, exit=status).stderr
