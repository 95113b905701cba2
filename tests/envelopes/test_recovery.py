import shutil
from datetime import date

import pytest

from absa_bridge.envelopes.call_journal import Note, Notes
from absa_bridge.simulator.http_server import Drop
from absa_bridge.simulator.openg2p import bank_account
from tests.support.office import payment


def recover(office, backup):
    office.restore(backup)
    office("recover", "--reason", "restored")
    office("numbers", "set", "--reason", "level")


@pytest.mark.parametrize("backed_up_after_adding", [True, False])
def test_a_restored_ledger_takes_over_the_recovered_efts_and_pays_only_the_rest(
    sqlite_scheme, backed_up_after_adding
):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.fund(200)
    scheme.mapper.addresses["B-D2"] = ""
    if backed_up_after_adding:
        scheme.envelope("E1", "D1", "D2")
    office("backup", backup)
    scheme.envelope("E1", "D1", "D2")
    office.exchange()
    office.wait(days=1)
    office.bank.send_statement(date(2027, 2, 3))
    office("run")

    recover(office, backup)
    scheme.envelope("E1", "D1", "D2")
    scheme.mapper.addresses |= {id: bank_account("4047123456", "632005") for id in ("B-D1", "B-D2")}
    office.exchange()
    assert (office.paid(), scheme.statuses("E1")) == (["D1", "D2"], {"D1": "settled", "D2": "accepted"})
    assert (scheme.show("E1")["reserved_cents"], office.attention()) == (0, [])


def test_a_restored_ledger_repeats_no_call_to_the_reference_bank(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.mapper.addresses["B-D2"] = ""
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    office("backup", backup)
    office("run")

    recover(office, backup)
    scheme.mapper.addresses["B-D2"] = bank_account("4047123456", "632005")
    scheme.run_hourly(2)
    assert office.attention_kinds() == ["envelope_unknown"] * 2
    scheme.operate("outcome", "E1", "blocked", "--reference", "BLOCK-1")
    scheme.operate("outcome", "E1", "paid")
    office("run", exit=0)
    assert (scheme.sponsor.blocks, scheme.sponsor_paid()) == ({"BLOCK-1": 0}, ["D1", "D2"])


@pytest.mark.parametrize("backed_up_while_unknown", [True, False])
def test_an_answer_about_one_call_never_stands_for_a_later_one_that_was_forgotten(
    sqlite_scheme, backed_up_while_unknown
):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.sponsor.pay.faults.append(Drop(acted=False))
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    if backed_up_while_unknown:
        office("run")
    office("backup", backup)
    office("run")
    scheme.operate("cancel", "E1", "--disbursement", "D2")
    scheme.operate("outcome", "E1", "not-paid")
    office("run")

    recover(office, backup)
    scheme.operate("cancel", "E1", "--disbursement", "D2")
    if not backed_up_while_unknown:
        scheme.operate("outcome", "E1", "blocked", "--reference", "BLOCK-1")
    scheme.operate("outcome", "E1", "not-paid")
    office("run")
    assert scheme.sponsor_paid() == ["D1"]
    scheme.follow_advice(" paid ")
    office("run")
    assert (scheme.sponsor_paid(), scheme.statuses("E1")) == (["D1"], {"D1": "disbursed", "D2": "cancelled"})
    assert office.attention_kinds() == ["envelope_unused_block"]


def test_what_a_forgotten_call_paid_is_not_taken_for_cancelled(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.sponsor.pay.faults.append(Drop(acted=False))
    scheme.envelope("E1", "D1", program="PENSION")
    office("run")
    office("backup", backup)
    scheme.operate("outcome", "E1", "not-paid")
    office("run")

    recover(office, backup)
    scheme.operate("cancel", "E1")
    assert "forgot when it was restored" in scheme.operate("outcome", "E1", "not-paid").stdout
    scheme.operate("outcome", "E1", "paid")
    assert (scheme.statuses("E1"), office.attention()) == ({"D1": "disbursed"}, [])


def test_a_forgotten_call_that_waits_its_turn_is_not_repeated_from_another_batch(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    office("backup", backup)
    scheme.programs["PENSION"]["batch_size"] = 1
    scheme.sponsor.pay.faults.append(Drop(acted=False))
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    office("run")
    scheme.operate("outcome", "E1", "not-paid")
    scheme.programs["PENSION"]["batch_size"] = 2
    office("run")

    recover(office, backup)
    scheme.create("E1", 2, "200", program="PENSION")
    scheme.add("E1", "D1")
    scheme.add("E1", "D2")
    office("run")
    scheme.operate("outcome", "E1", "blocked", "--reference", "BLOCK-1")
    requests = len(scheme.sponsor.pay.requests)
    office("run")
    scheme.operate("outcome", "E1", "not-paid")
    assert scheme.statuses("E1") == {"D1": "unknown", "D2": "unknown"}
    assert len(scheme.sponsor.pay.requests) == requests


def test_a_forgotten_block_is_asked_about_until_one_is_known_to_stand(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.sponsor.block.faults.extend([Drop(acted=False), Drop(acted=False), Drop()])
    scheme.envelope("E1", "D1", program="PENSION")
    office("backup", backup)
    for _ in range(2):
        office("run")
        scheme.operate("outcome", "E1", "not-blocked")
    office("run")

    recover(office, backup)
    office("run")
    scheme.operate("outcome", "E1", "not-blocked")
    office("run")
    assert list(scheme.sponsor.blocks) == ["BLOCK-1"]
    scheme.operate("outcome", "E1", "blocked", "--reference", "BLOCK-1")
    office("run", exit=0)
    assert (list(scheme.sponsor.blocks), scheme.sponsor_paid()) == (["BLOCK-1"], ["D1"])


def test_a_forgotten_call_never_joins_a_question_that_has_been_asked(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.programs["PENSION"]["batch_size"] = 1
    scheme.sponsor.pay.faults.append(Drop(acted=False))
    scheme.envelope("E1", "D1", "D2", "D3", program="PENSION")
    office("run")
    office("backup", backup)
    scheme.operate("cancel", "E1", "--disbursement", "D1")
    scheme.operate("outcome", "E1", "not-paid")
    office("run")

    recover(office, backup)
    assert "paid the 1 disbursement " in office.attention()[0]["text"]
    assert "still to be asked about" in scheme.operate("cancel", "E1", "--disbursement", "D1").stdout
    answer = scheme.operate("outcome", "E1", "not-paid", "--batch", "1")
    office("run")
    assert scheme.sponsor_paid() == ["D2", "D3"]
    assert "paid the 2 disbursements " in answer.stdout
    scheme.follow_advice(" paid ")
    assert scheme.statuses("E1") == {"D1": "cancelled", "D2": "disbursed", "D3": "disbursed"}


def test_cancelling_an_envelope_that_a_restore_left_incomplete_does_not_call_the_paid_stopped(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.create("E1", 2, "200", program="PENSION")
    scheme.add("E1", "D1")
    office("backup", backup)
    scheme.add("E1", "D2")
    office("run")

    recover(office, backup)
    assert "Could not stop 1 (R100.00) with the status unknown" in scheme.operate("cancel", "E1").stdout
    scheme.operate("outcome", "E1", "paid")
    assert scheme.statuses("E1") == {"D1": "disbursed"}


def lose_a_paid_envelope(scheme):
    backup = scheme.office.folder / "backup.db"
    scheme.office("backup", backup)
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.office("run", exit=0)
    return backup


@pytest.mark.parametrize("journal", [True, False])
def test_a_ledger_that_forgot_a_call_sends_nothing_until_it_is_recovered(sqlite_scheme, journal):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    office.restore(lose_a_paid_envelope(scheme))
    if not journal:
        shutil.rmtree(office.folder / "archive" / ".journal")
    office.queue(payment("P1"), exit=(0, 3))
    scheme.envelope("E2", "D2", program="PENSION")
    office("run", exit=3)
    assert (office.attention_kinds(), list(office.outbox.iterdir())) == (["restored"], [])
    assert (list(scheme.sponsor.blocks), scheme.sponsor_paid()) == (["BLOCK-1"], ["D1"])


@pytest.mark.parametrize("envelope", ["E1", "NEW"])
def test_a_lost_envelope_that_returns_under_new_ids_waits_for_a_person(sqlite_scheme, envelope):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    recover(office, lose_a_paid_envelope(scheme))
    scheme.envelope(envelope, "NEW-D1", program="PENSION")
    office("run", exit=3)
    if envelope == "E1":
        scheme.operate("outcome", "E1", "blocked", "--reference", "BLOCK-1")
    scheme.fund(100)
    scheme.envelope("OTHER", "G1")
    office.exchange()
    assert (scheme.sponsor_paid(), office.paid()) == (["D1"], ["G1"])
    assert office.attention_kinds() == ["envelope_forgotten"]

    scheme.sponsor.blocks["BLOCK-1"] += 100
    scheme.follow_advice("resolve")
    office("run")
    assert scheme.sponsor_paid() == ["D1", "NEW-D1"]


def test_a_lost_envelope_that_returns_under_its_own_ids_holds_up_no_other(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    recover(office, lose_a_paid_envelope(scheme))
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.envelope("E2", "D2", program="PENSION")
    office("run")
    assert (scheme.sponsor_paid(), office.attention_kinds()) == (["D1", "D2"], ["envelope_unknown"] * 2)


@pytest.mark.parametrize(("paid", "kinds"), [("D1", []), ("GONE", ["envelope_forgotten"])])
def test_a_call_is_lost_only_if_the_ledger_lacks_what_it_paid(scheme, paid, kinds):
    scheme.envelope("E1", "D1", program="PENSION")
    block = {"connector": "openg2p", "account": "1", "block_cents": 10000}
    Notes(scheme.office.bridge().archive, "E1").write("call", Note("E1", "2027-02-03 09:00", block, [paid]))
    assert scheme.office.attention_kinds() == ["restored"]
    scheme.office("recover", "--reason", "restored")
    assert scheme.office.attention_kinds() == [*kinds, "halt"]
