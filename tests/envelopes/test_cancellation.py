import pytest

from absa_bridge.envelopes import jobs
from absa_bridge.settings.envelopes import JOBS
from absa_bridge.simulator.http_server import Drop, Late
from tests.support.office import wait_until


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("program", ["GRANT", "PENSION"])
def test_a_task_that_was_queued_before_the_cancellation_does_nothing(sqlite_scheme, program, job):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    scheme.fund(100)
    office("run")
    scheme.envelope("E1", "D1", program=program)
    bridge = office.bridge()
    for earlier in JOBS[: JOBS.index(job)]:
        jobs.run_step(bridge, earlier, *jobs.due(bridge, earlier))
    (queued,) = jobs.due(bridge, job)
    scheme.operate("cancel", "E1")
    before = scheme.show("E1")

    jobs.run_step(bridge, job, queued)
    office.exchange()
    assert scheme.show("E1") == before
    assert (before["cancellation"], before["reserved_cents"]) == ("CANCELLED", 0)
    assert office.paid() + scheme.sponsor_paid() == []


def test_a_cancelled_disbursement_keeps_its_place_and_needs_no_funds(scheme):
    scheme.fund(200)
    scheme.envelope("E1", "D1", "D2", "D3")
    assert scheme.refusal("cancel", "E1", "--disbursement", "D9") == "no_such_disbursement"
    scheme.operate("cancel", "E1", "--disbursement", "D2")
    assert "1 will not be paid" in scheme.add("E1", "D2").stdout
    scheme.add("E1", "D4", exit=1)
    scheme.office.exchange()
    assert scheme.office.paid() == ["D1", "D3"]


def test_one_cancelled_early_and_never_replaced_does_not_leave_the_envelope_incomplete(sqlite_scheme):
    sqlite_scheme.create("E1", 2, "200", program="PENSION")
    sqlite_scheme.add("E1", "D1")
    sqlite_scheme.operate("cancel", "E1", "--disbursement", "D1")
    sqlite_scheme.add("E1", "D2")
    sqlite_scheme.office("run", exit=0)
    assert (sqlite_scheme.sponsor_paid(), sqlite_scheme.sponsor.available) == (["D2"], 900)


def test_nothing_is_added_to_a_cancelled_envelope(sqlite_scheme):
    sqlite_scheme.create("E1", 2, "200")
    sqlite_scheme.operate("cancel", "E1")
    sqlite_scheme.operate("cancel", "E1")
    assert "is cancelled" in sqlite_scheme.add("E1", "D1", exit=1).stderr


def test_efts_that_are_queued_but_unsent_are_stopped(scheme):
    office = scheme.office
    office.at("2027-02-03 17:00")
    scheme.fund(400)
    scheme.envelope("E1", "D1", "D2")
    scheme.envelope("E2", "D3", "D4")
    office("run")
    office("hold", "env:D2", "--reason", "look")
    assert "Stopped 2 disbursements (R200.00)" in scheme.operate("cancel", "E1").stdout
    scheme.operate("cancel", "E2", "--disbursement", "D3")
    office.at("2027-02-04 09:00")
    office.exchange()
    assert (office.paid(), scheme.statuses("E2")) == (["D4"], {"D3": "cancelled", "D4": "accepted"})
    office("audit", "verify", exit=0)


@pytest.mark.both_databases
def test_submitted_efts_are_named_and_never_sent_again_after_a_rollback_or_a_retry(scheme):
    office = scheme.office
    scheme.fund(200)
    scheme.envelope("E1", "D1", "D2")
    office.bank.refuse_account("62000000001")
    office("run")
    assert scheme.refusal("cancel", "E1", "--disbursement", "D1") == "already_sent"
    assert "Could not stop 2 (R200.00) with the status submitted" in scheme.operate("cancel", "E1").stdout
    office.exchange()
    office.bank.clear_account("62000000001")
    assert "was cancelled" in office("retry", "env:D1", "--reason", "try", exit=1).stderr
    office.exchange()
    assert (office.paid(), scheme.statuses("E1")) == ([], {"D1": "rejected", "D2": "cancelled"})


def test_an_envelope_that_was_paid_cannot_be_cancelled(sqlite_scheme):
    sqlite_scheme.envelope("E1", "D1", program="PENSION")
    sqlite_scheme.office("run")
    assert sqlite_scheme.refusal("cancel", "E1") == "already_paid"


def test_a_cancellation_during_a_payment_stops_all_but_that_call(scheme):
    scheme.programs["PENSION"]["batch_size"] = 1
    scheme.sponsor.pay.faults.append(Late(60))
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    process = scheme.office.start("run")
    wait_until(lambda: scheme.sponsor.pay.requests)
    assert "Could not stop 1 (R100.00) with the status sending" in scheme.operate("cancel", "E1").stdout
    scheme.sponsor.pay.release()
    process.wait(60)
    assert (scheme.sponsor_paid(), scheme.statuses("E1")) == (["D1"], {"D1": "disbursed", "D2": "cancelled"})
    assert "will not use R100.00 of block BLOCK-1" in scheme.office.attention()[0]["text"]


def test_a_cancellation_during_a_block_pays_nothing_and_says_what_the_bank_must_release(scheme):
    scheme.sponsor.block.faults.append(Late(60))
    scheme.envelope("E1", "D1", program="PENSION")
    process = scheme.office.start("run")
    wait_until(lambda: scheme.sponsor.block.requests)
    scheme.operate("cancel", "E1")
    scheme.sponsor.block.release()
    process.wait(60)
    scheme.follow_advice("resolve")
    scheme.office("run", exit=0)
    assert scheme.sponsor_paid() == []


@pytest.mark.parametrize(("only", "paid"), [([], []), (["--disbursement", "D1"], ["D2"])])
def test_one_cancelled_while_unknown_is_not_sent_again(scheme, only, paid):
    scheme.sponsor.pay.faults.append(Drop(acted=False))
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    scheme.office("run")
    scheme.operate("cancel", "E1", *only)
    scheme.follow_advice("not-paid")
    scheme.office("run")
    assert (scheme.sponsor_paid(), scheme.statuses("E1")["D1"]) == (paid, "cancelled")
    assert scheme.office.attention_kinds() == ["envelope_unused_block"]
