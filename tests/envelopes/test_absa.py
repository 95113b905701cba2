from datetime import date

from absa_bridge.envelopes.report import report_sections
from absa_bridge.simulator.openg2p import bank_account
from tests.envelopes.helpers import disbursement, progress
from tests.support.office import payment, wait_until

DAY = date(2027, 2, 3)


def test_one_pass_sends_an_envelope_and_its_status_and_report_follow_the_efts(scheme):
    office = scheme.office
    scheme.fund(200)
    scheme.envelope("E1", "D1", "D2")
    office.bank.always_unpaid("62000000002", "012")
    office("run", exit=0)
    shown = scheme.show("E1")
    assert scheme.statuses("E1") == {"D1": "submitted", "D2": "submitted"}
    assert (shown["status"], shown["reserved_cents"]) == ("disbursed", 0)
    assert progress(shown["block"]) == ("FUNDS_BLOCK_SUCCESS", 1, None)
    assert progress(shown["batches"][0]["disbursement"]) == ("PROCESSED", 1, None)

    office.exchange()
    office.wait(days=1)
    office.bank.send_output()
    office.bank.send_statement(DAY)
    office("run", exit=0)
    assert scheme.statuses("E1") == {"D1": "settled", "D2": "rejected"}
    with office.bridge().ledger.read() as conn:
        (section,) = report_sections(conn, DAY, DAY)
        (row,) = section.rows
    assert (row["status"], row["settled_cents"], row["rejected_cents"], row["open_cents"]) == (
        "settled",
        10000,
        10000,
        0,
    )
    office("audit", "verify", exit=0)


def test_with_no_statement_there_are_no_funds_and_the_error_says_why(scheme):
    scheme.envelope("E1", "D1")
    assert "has no statement" in scheme.office("run").stderr
    assert progress(scheme.show("E1")["funds"]) == ("FUNDS_NOT_AVAILABLE", 1, "no_statement")
    scheme.office.wait(hours=1)
    scheme.fund(100)
    scheme.office.exchange()
    assert progress(scheme.show("E1")["funds"]) == ("FUNDS_AVAILABLE", 2, None)
    assert scheme.office.paid() == ["D1"]


def test_two_envelopes_cannot_both_reserve_one_balance(scheme):
    scheme.fund(150)
    scheme.envelope("E1", "D1")
    scheme.envelope("E2", "D2")
    scheme.office.exchange()
    second = scheme.show("E2")
    assert (second["funds"]["status"], second["block"]["reference"]) == ("FUNDS_AVAILABLE", None)
    assert progress(second["block"]) == ("FUNDS_BLOCK_FAILURE", 1, "insufficient_funds")
    assert scheme.office.paid() == ["D1"]

    scheme.office.wait(days=1)
    scheme.fund(50)
    scheme.office.exchange()
    assert progress(scheme.show("E2")["block"]) == ("FUNDS_BLOCK_SUCCESS", 2, None)
    assert scheme.office.paid() == ["D1", "D2"]


def test_money_is_counted_once_at_every_stage_from_reservation_to_statement(scheme):
    office = scheme.office
    office.at("2027-02-03 17:00")
    scheme.fund(1000)
    scheme.settings["attempts"] = 100
    scheme.envelope("E1", "D1")
    scheme.create("BIG", 1, "5000")
    scheme.add("BIG", disbursement("D2", amount="5000"))

    def stage():
        office("run")
        scheme.operate("reset", "BIG")
        office("run")
        assert "has R900.00 of" in scheme.show("BIG")["funds"]["error"]["text"]
        return scheme.statuses("E1")["D1"]

    scheme.mapper.limit = 0
    assert stage() == "unresolved"
    scheme.mapper.limit = None
    office.wait(hours=1)
    assert stage() == "pending"
    office("hold", "env:D1", "--reason", "look")
    assert stage() == "held"
    office("release", "env:D1", "--reason", "fine")
    office.at("2027-02-04 09:00")
    assert stage() == "submitted"
    office.bank.process()
    assert stage() == "accepted"
    office.wait(days=1)
    office.bank.send_statement(date(2027, 2, 4))
    assert stage() == "settled"


def test_other_unsent_efts_count_but_debit_orders_do_not(sqlite_scheme):
    later = {"date": "2027-02-10", "amount": "50.01"}
    sqlite_scheme.fund(150)
    sqlite_scheme.office.queue(payment("P1", **later), payment("P2", kind="debit_order", **later))
    sqlite_scheme.envelope("E1", "D1")
    assert "has R99.99 of the R100.00 needed" in sqlite_scheme.office("run").stderr


def test_what_is_unused_is_released_and_a_late_disbursement_needs_funds_of_its_own(scheme):
    office = scheme.office
    scheme.fund(200)
    scheme.mapper.addresses["B-D2"] = ""
    scheme.envelope("E1", "D1", "D2")
    office.exchange()
    scheme.envelope("E2", "D3")
    office.exchange()
    scheme.mapper.addresses["B-D2"] = bank_account("4047123456", "632005")
    scheme.operate("resolve-again", "E1")
    office.exchange()
    assert office.paid() == ["D1", "D3"]
    assert progress(scheme.show("E1")["batches"][1]["disbursement"]) == ("PENDING", 1, "insufficient_funds")

    office.wait(days=1)
    scheme.fund(100)
    office.exchange()
    assert office.paid() == ["D1", "D3", "D2"]


def test_an_id_taken_by_another_payment_is_not_taken_for_paid_and_blocks_no_others(scheme):
    scheme.fund(1000)
    scheme.envelope("E1", "D1", "D2", date="2027-02-04")
    scheme.office("run")
    scheme.office.pay(payment("env:D1", amount="100.00", reference="OTHER", request="env:E1"))
    scheme.office.wait(days=1)
    scheme.office.exchange()
    assert scheme.statuses("E1") == {"D1": "unpayable", "D2": "accepted"}
    assert "Another payment has its id" in scheme.office.attention()[0]["text"]


def test_the_longest_ids_make_payment_ids_that_fit_and_differ(sqlite_scheme):
    sqlite_scheme.fund(200)
    sqlite_scheme.envelope("E" * 64, *(disbursement("D" * 63 + end, beneficiary_id="B") for end in "12"))
    sqlite_scheme.office.exchange()
    payments = sqlite_scheme.office.json("list")
    assert [(len(one["id"]), len(one["request"]), one["status"]) for one in payments] == [
        (64, 64, "accepted")
    ] * 2


def test_watch_takes_an_envelope_all_the_way(sqlite_scheme):
    office = sqlite_scheme.office
    sqlite_scheme.fund(100)
    office("run")
    office.start("watch")
    sqlite_scheme.envelope("E1", "D1")
    wait_until(office.bank.process)
    assert office.paid() == ["D1"]
