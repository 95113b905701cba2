"""A retry by reason and for a date, a request's new date, and a corrected amount."""

import pytest

from tests.approvals.helpers import EVERYTHING, approve
from tests.support.office import payment

WHY = ("--reason", "because")


def unpaid(office, *codes):
    """Debit orders D0, D1… of one request, each returned with its code."""
    rows = [payment(f"D{n}", kind="debit_order", account_number=f"6200000000{n}") for n in range(len(codes))]
    for row, code in zip(rows, codes, strict=True):
        office.bank.always_unpaid(row["account_number"], code)
    path = office.csv(*rows)
    office("import", path)
    office.exchange()
    office.bank.send_output()
    office.bank.send_statement(office.now.date())
    office("run")
    office.bank.paid.clear()
    return path


def test_retry_by_reason_waits_for_its_date_and_is_neither_late_nor_stale(office):
    path = unpaid(office, "002", "022", "002")
    office("retry", "--code", "002", "--date", "2027-02-25", *WHY)
    assert office.statuses() == {"D0": "pending", "D1": "rejected", "D2": "pending"}
    assert [(day["date"], day["in_cents"]) for day in office.json("forecast", "--days", 30)][-1] == (
        "2027-02-25",
        3998,
    )
    assert "The next debit order is for 2027-02-25" in office("run", "--dry-run").stdout
    office.at("2027-02-24 13:59")
    office.exchange()
    assert (office.paid(), office.attention()) == ([], [])
    assert "Skipped 3 row" in office("import", path).stdout
    office.at("2027-02-25 06:00")
    office.exchange()
    assert office.paid() == ["D0", "D2"]
    office("audit", "verify", exit=0)


def test_retry_with_a_date_moves_no_other_payment_of_its_request(office):
    unpaid(office, "002", "002", "002")
    office.settings["guards"] = {"daily_limit": "20"}
    office("retry", "D0", "--date", "2027-02-25", *WHY)
    office.at("2027-02-08 09:00")
    office("retry", "D1", *WHY)
    office("retry", "D2", "--date", "2027-02-10", *WHY)
    assert office.attention() == []
    for day, paid in (("08", ["D1"]), ("09", ["D1"]), ("10", ["D1", "D2"]), ("25", ["D1", "D2", "D0"])):
        office.at(f"2027-02-{day} 09:00")
        office.exchange()
        assert office.paid() == paid


def test_retry_that_misses_its_date_is_late(sqlite_office):
    office = sqlite_office
    unpaid(office, "002")
    office("retry", "D0", "--date", "2027-02-25", *WHY)
    office.at("2027-02-25 15:00")
    assert "unsent" in office.attention_kinds()


def test_retry_refuses_a_past_date_and_an_id_with_another_reason(sqlite_office):
    unpaid(sqlite_office, "022")
    assert sqlite_office.refusal("retry", "D0", "--date", "2027-02-02", *WHY) == "bad_date"
    assert sqlite_office.refusal("retry", "D0", "--code", "002", *WHY) == "outside_selection"


def test_mistyped_date_of_a_retry_can_be_changed_although_the_rest_was_paid(office):
    office.bank.always_unpaid("888", "002")
    office.pay(payment("P1", request="wages"), payment("P2", request="wages", account_number="888"))
    office.bank.send_output()
    office("run")
    office("retry", "--code", "002", "--date", "2027-12-10", *WHY)
    assert (
        "Moved 1 payment" in office("reschedule", "--request", "wages", "--date", "2027-02-10", *WHY).stdout
    )
    for day, paid in (("09", ["P1", "P2"]), ("10", ["P1", "P2", "P2"])):
        office.at(f"2027-02-{day} 09:00")
        office.exchange()
        assert (office.paid(), office.attention()) == (paid, [])
    office("audit", "verify", exit=0)


def test_request_that_is_partly_paid_keeps_its_date(sqlite_office):
    office = sqlite_office
    office.queue(payment("P1", request="wages"), payment("P2", request="wages"))
    office("hold", "P2", *WHY)
    office.exchange()
    assert office.refusal("reschedule", "--request", "wages", "--date", "2027-02-10", *WHY) == "already_sent"


def test_request_goes_on_its_new_date_and_its_file_is_still_skipped(office):
    path = office.csv(payment("P1", request="wages", date="2027-02-04"))
    office("import", path)
    for day in ("2027-02-05", "2027-02-19"):
        office("reschedule", "--request", "wages", "--date", day, *WHY)
    assert "Skipped 1 row" in office("import", path).stdout
    office.at("2027-02-18 09:00")
    office.exchange()
    assert (office.paid(), office.attention()) == ([], [])
    office.at("2027-02-19 09:00")
    office.exchange()
    assert office.paid() == ["P1"]
    assert "from 2027-02-05 to 2027-02-19: because" in office("show", "P1").stdout
    assert office.refusal("reschedule", "--request", "wages", "--date", "2027-02-22", *WHY) == "already_sent"
    office("audit", "verify", exit=0)


def test_new_date_beside_a_look_alike_is_held(sqlite_office):
    office = sqlite_office
    for month in (3, 4):
        office.queue(payment(f"M{month}", request="rent", reference="RENT", date=f"2027-0{month}-01"))
    moving = ("reschedule", "--request", "rent", "--date", "2027-03-01", *WHY)
    assert office.refusal(*moving) == "several_dates"
    office(*moving, "--was", "2027-04-01")
    assert office.statuses() == {"M3": "pending", "M4": "held"}


def test_corrected_amount_is_paid_once_and_its_file_is_still_skipped(office):
    path = office.csv(payment("P1"))
    office("import", path)
    office("correct", "P1", "--amount", "R1,250.50", *WHY)
    assert (
        office.json("forecast")[0]["out_cents"] == office.json("status")["amounts_cents"]["pending"] == 125050
    )
    office.bank.refuse_account("62000000001")
    office.exchange()
    office("retry", "P1", "--account-number", "62000000002", *WHY)
    assert office.refusal("correct", "P1", "--amount", "5", *WHY) == "already_sent"
    assert "Skipped 1 row" in office("import", path).stdout
    office.exchange()
    assert [one.amount_cents for one in office.bank.paid] == [125050]
    assert "amount from R19.99 to R1,250.50" in office("show", "P1").stdout
    assert office.refusal("correct", "P1", "--amount", "5", *WHY) == "wrong_status"
    office("audit", "verify", exit=0)


def test_guards_see_the_new_amount_and_a_hold_stays(sqlite_office):
    office = sqlite_office
    office.settings["guards"] = {"payment_limit": "100"}
    office.queue(payment("P1"), payment("P2"), payment("P3", amount="500"), exit=(0, 3))
    office("hold", "P2", *WHY)
    for id, amount in (("P1", "200"), ("P2", "30"), ("P3", "50")):
        office("correct", id, "--amount", amount, *WHY)
    office.exchange()
    assert set(office.statuses().values()) == {"held"}
    assert sorted(one["amount_cents"] for one in office.attention() if one["kind"] == "held") == [5000, 20000]
    assert office.payment("P2")["reason"] == {"source": "operator", "code": None, "text": "because"}
    office("audit", "verify", exit=0)


def test_payment_that_was_written_off_is_retried_only_by_name(sqlite_office):
    office = sqlite_office
    office.bank.refuse_account("62000000001")
    office.pay(payment("P1"))
    office("resolve", office.attention()[0]["id"], "--reason", "paid in cash")
    office("retry", "--all", *WHY)
    assert office.statuses() == {"P1": "rejected"}
    office("retry", "P1", *WHY)
    assert office.statuses() == {"P1": "pending"}


@pytest.mark.parametrize(
    ("change", "total"),
    [
        (("reschedule", "--request", "wages", "--date", "2027-02-03"), "19.99"),
        (("correct", "P1", "--amount", "25"), "25"),
    ],
)
def test_change_needs_approval_again(sqlite_office, change, total):
    office = sqlite_office
    office.settings["approvals"] = EVERYTHING
    office.queue(payment("P1", request="wages", date="2027-02-04"))
    assert approve(office, 1, "19.99") == "approved"
    office(*change, *WHY)
    office.at("2027-02-04 09:00")
    office.exchange()
    assert office.paid() == []
    assert approve(office, 1, total) == "approved"
    office.exchange()
    assert office.paid() == ["P1"]
