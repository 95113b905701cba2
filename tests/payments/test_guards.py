import pytest

from tests.support.office import payment

WHY = ("--reason", "checked")


def twin(id, **changes):
    return payment(id, **({"reference": "RENT"} | changes))


@pytest.mark.both_databases
def test_later_look_alike_is_held_and_its_release_is_final(office):
    office.bank.reject_next()
    assert (
        "A guard held 1 payment" in office.queue(twin("P1"), twin("P2", account_number="062000000001")).stdout
    )
    assert office.statuses() == {"P1": "pending", "P2": "held"}
    reason = office.payment("P2")["reason"]
    assert reason["source"] == "guard"
    assert "P1" in reason["text"]
    (item,) = office.attention()
    office("release", "--item", item["id"], *WHY)
    assert office.attention() == []
    office.exchange()
    assert office.paid() == ["RENT", "RENT"]


@pytest.mark.parametrize(
    "change",
    [
        {"kind": "debit_order"},
        {"branch_code": "632005"},
        {"account_number": "7"},
        {"amount": "20"},
        {"reference": "X"},
    ],
)
def test_one_difference_makes_it_another_payment(office, change):
    office.queue(twin("P1"), twin("P2", **change))
    assert office.statuses()["P2"] == "pending"


@pytest.mark.parametrize(("hours", "status"), [(71, "held"), (73, "pending")])
def test_look_alike_counts_for_three_days(office, hours, status):
    office.pay(twin("P1"))
    office.wait(hours=hours)
    office.queue(twin("P2"))
    assert office.statuses()["P2"] == status


def test_cancelled_or_rejected_look_alike_holds_nothing_but_its_retry_is_held(office):
    office.queue(twin("P1"))
    office("cancel", "P1", *WHY)
    office.bank.refuse_account("62000000001")
    office.pay(twin("P2"))
    office.bank.clear_account("62000000001")
    office.pay(twin("P3"))
    office("retry", "P2", *WHY)
    office.exchange()
    assert office.statuses() == {"P1": "cancelled", "P2": "held", "P3": "accepted"}


def test_date_long_past_gets_a_warning_and_is_held(sqlite_office):
    assert sqlite_office.queue(payment("LATE", date="2027-01-27")).stderr == ""
    warning = sqlite_office.queue(payment("TYPO", date="2026-02-25")).stderr
    assert "1 payment is more than 7 days ago, as early as 2026-02-25" in warning
    sqlite_office.exchange()
    assert sqlite_office.statuses() == {"LATE": "accepted", "TYPO": "held"}
    sqlite_office("release", "TYPO", *WHY)
    sqlite_office.exchange()
    assert sqlite_office.paid() == ["LATE", "TYPO"]


@pytest.mark.both_databases
def test_release_from_another_guard_does_not_excuse_a_date_long_past(office):
    office.settings["guards"] = {"payment_limit": "100"}
    office.queue(payment("TYPO", amount="5000", date="2026-02-25"))
    office("release", "TYPO", *WHY)
    office.exchange()
    assert office.paid() == []
    assert "Due for more than 7 days" in office.payment("TYPO")["reason"]["text"]
    office("release", "TYPO", *WHY)
    office.exchange()
    assert office.paid() == ["TYPO"]


def test_payment_due_for_over_seven_days_is_held(office):
    office.queue(payment("OLD"), payment("DATED", date="2027-02-04"), payment("KEPT"))
    office("hold", "KEPT", *WHY)
    office.wait(days=8)
    office("release", "KEPT", *WHY)
    office.exchange()
    assert office.statuses() == {"OLD": "held", "KEPT": "accepted", "DATED": "accepted"}
    office("release", "OLD", *WHY)
    office.wait(days=8)
    office.exchange()
    assert office.statuses()["OLD"] == "accepted"


@pytest.mark.parametrize(("reason", "status"), [("034", "held"), ("018", "held"), ("002", "accepted")])
def test_debit_order_on_a_stopped_account_is_held_even_if_it_was_queued_before(office, reason, status):
    office.pay(payment("D1", kind="debit_order"), payment("D2", kind="debit_order", date="2027-02-04"))
    office.bank.return_payment(office.bank.paid[0], reason)
    office.bank.send_output()
    office.wait(days=1)
    office.pay(payment("REFUND"))
    assert office.statuses() == {"D1": "rejected", "D2": status, "REFUND": "accepted"}


def test_limits_hold_what_is_over_them_each_in_turn(office):
    office.settings["guards"] = {"payment_limit": "100", "daily_limit": "150.00"}
    office.pay(payment("P1", amount="100"), payment("BIG", amount="100.01"))
    office.pay(payment("P2", amount="60"), payment("P3", amount="50"))
    assert office.paid() == ["P1", "P3"]
    office("release", "--all", *WHY)
    office.exchange()
    assert office.paid() == ["P1", "P3", "P2"]
    assert "a day" in office.payment("BIG")["reason"]["text"]


def test_guards_can_be_turned_off(office):
    office.settings["guards"] = {"duplicate_days": "0", "stale_days": "0"}
    office.queue(twin("P1"), twin("P2"))
    office.wait(days=8)
    office.exchange()
    assert len(office.paid()) == 2


def test_salary_imported_again_while_the_first_waits_for_its_date_is_held(office):
    office.queue(twin("P1", date="2027-02-25"))
    office.wait(days=4)
    office.queue(twin("P2", date="2027-02-25"))
    assert office.statuses() == {"P1": "pending", "P2": "held"}


def test_look_alike_of_one_that_came_long_ago_and_has_just_gone_is_held(office):
    office.queue(twin("P1", date="2027-02-25"))
    office.at("2027-02-25 09:00")
    office.exchange()
    office.wait(days=1)
    office.queue(twin("P2", date="2027-02-25"), twin("P3", date="2027-03-25"))
    assert office.statuses() == {"P1": "accepted", "P2": "held", "P3": "pending"}


def test_rent_for_three_months_passes_and_a_month_given_twice_is_held(office):
    office.queue(*(twin(f"M{month}", date=f"2027-0{month}-01") for month in (3, 4, 5)))
    office.queue(twin("AGAIN", date="2027-03-02"))
    assert office.statuses() == {"M3": "pending", "M4": "pending", "M5": "pending", "AGAIN": "held"}
    assert "M3" in office.payment("AGAIN")["reason"]["text"]


def test_retry_passes_next_months_rent_but_not_a_replacement_however_old(office):
    office.bank.refuse_account("62000000001")
    office.pay(twin("FEB", date="2027-02-03"), twin("MAR", date="2027-03-03"))
    office("retry", "FEB", *WHY)
    assert office.statuses()["FEB"] == "pending"
    office.exchange()
    office.bank.clear_account("62000000001")
    office.wait(days=1)
    office.pay(twin("REPLACEMENT", date="2027-02-04"))
    office.wait(days=12)
    office("retry", "FEB", *WHY)
    assert office.statuses() == {"FEB": "held", "MAR": "pending", "REPLACEMENT": "accepted"}


def test_release_is_held_once_if_it_would_leave_with_a_dated_look_alike(office):
    office.queue(twin("P1", date="2027-02-03"))
    office("hold", "P1", *WHY)
    office.queue(twin("P2", date="2027-02-09"))
    office.wait(days=6)
    office.exchange()
    office("release", "P1", *WHY)
    assert office.statuses() == {"P1": "held", "P2": "accepted"}
    office("release", "P1", *WHY)
    assert office.statuses()["P1"] == "pending"


def test_release_passes_the_look_alike_that_is_held_because_of_it(office):
    office.queue(twin("P1", date="2027-02-03"), twin("P2", date="2027-02-03"))
    office("hold", "P1", *WHY)
    office("release", "P1", *WHY)
    assert office.statuses() == {"P1": "pending", "P2": "held"}
