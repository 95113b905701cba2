from datetime import date

import pytest

from absa_bridge.simulator.http import Drop
from absa_bridge.simulator.openg2p import bank_account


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

    office.restore(backup)
    office("recover", "--reason", "restored")
    office("numbers", "set", "--reason", "level")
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

    office.restore(backup)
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

    office.restore(backup)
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

    office.restore(backup)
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

    office.restore(backup)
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

    office.restore(backup)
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

    office.restore(backup)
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

    office.restore(backup)
    assert "Could not stop 1 (R100.00) with the status unknown" in scheme.operate("cancel", "E1").stdout
    scheme.operate("outcome", "E1", "paid")
    assert scheme.statuses("E1") == {"D1": "disbursed"}
