"""A ledger restored from a backup never pays a payout again."""

import shutil

import pytest

from absa_bridge.payouts.jobs import run_now
from absa_bridge.simulator.http_server import Reply
from tests.payouts.helpers import payout
from tests.safety.crash_points import dying_after
from tests.support.office import payment


@pytest.fixture
def desk(sqlite_desk):
    return sqlite_desk


def back_up(desk):
    desk.office("backup", desk.office.folder / "backup.db")


def restore(desk):
    desk.office.settings["database"] = "sqlite:///backup.db"
    desk.office("recover", "--reason", "restored")


def send_and_forget(desk):
    back_up(desk)
    desk.queue("A")
    desk.run()
    restore(desk)
    assert desk.payouts() == {}


def test_a_payout_imported_again_has_its_old_key_and_gets_its_old_id(desk):
    send_and_forget(desk)
    desk.office.wait(days=5)
    desk.queue("new", "A")
    desk.run()
    assert desk.paid() == ["A", "new"]
    assert desk.payouts()["A"]["bank_ref"] == desk.bank.created[0].id


def test_a_payout_whose_key_the_bank_may_have_forgotten_is_withheld(desk):
    send_and_forget(desk)
    desk.office.wait(days=8)
    desk.queue("A", "new")
    desk.run(exit=1)
    assert desk.paid() == ["A", "new"]
    assert "forgotten its key" in desk.item()
    assert "Ask the bank first" in desk.item()
    desk.run(exit=0)
    desk.office("payouts", "paid", "A", "--bank-ref", "po_000001", "--reason", "asked", exit=0)
    assert desk.office.attention() == []


def test_an_old_id_with_other_values_is_withheld_and_not_marked_with_the_old_answer(desk):
    send_and_forget(desk)
    desk.queue(payout("A", amount_cents=5))
    desk.run(exit=1)
    assert desk.statuses() == {"A": "pending"}
    assert "other values" in desk.item()


def test_a_payout_that_was_pending_in_the_backup_is_not_called_unpaid(desk):
    desk.queue("A")
    desk.bank.faults.append(Reply(503))
    desk.run(exit=1)
    back_up(desk)
    desk.run()
    restore(desk)
    desk.office.wait(days=2)
    assert "may have paid it" in desk.item()


def test_a_lost_attempt_stays_in_doubt_when_the_next_is_refused(desk):
    send_and_forget(desk)
    desk.queue("A")
    desk.bank.faults.append(Reply(503))
    desk.run(exit=1)
    assert desk.payouts()["A"]["unanswered"]


def test_an_operators_word_outlives_the_restore(desk):
    desk.queue("A")
    back_up(desk)
    desk.office("payouts", "paid", "A", "--bank-ref", "X1", "--reason", "paid by hand", exit=0)
    restore(desk)
    desk.run(exit=1)
    assert desk.paid() == []
    assert "recorded it as paid" in desk.item()


def test_a_damaged_note_withholds_its_payout_alone_and_leaves_a_way_out(desk):
    send_and_forget(desk)
    (note,) = desk.office.folder.glob("archive/payout-notes/*/*.json")
    note.write_text("{")
    desk.queue("A", "B")
    desk.run(exit=1)
    assert (desk.paid(), len(desk.keys())) == (["A", "B"], 2)
    desk.office("payouts", "paid", "A", "--bank-ref", "po_000001", "--reason", "asked", exit=0)


def test_nothing_is_sent_while_its_note_cannot_be_written(desk):
    desk.queue("A")
    shutil.rmtree(desk.office.folder / "archive")
    (desk.office.folder / "archive").write_text("not a folder")
    desk.run(exit=1)
    assert (desk.keys(), desk.payouts()["A"]["attempts"]) == ([], 0)


def test_another_ledgers_payout_with_the_same_id_has_another_key(desk):
    for database in ("one", "two"):
        desk.office.settings["database"] = f"sqlite:///{database}.db"
        desk.queue("A")
        desk.run()
    assert desk.paid() == ["A", "A"]


def test_a_note_that_cannot_be_opened_stops_no_other_payout(sqlite_desk):
    desk = sqlite_desk
    desk.queue("A")
    desk.bank.faults.append(Reply(500))
    desk.run(exit=1)
    (note,) = desk.office.folder.glob("archive/payout-notes/*/*")
    note.unlink()
    note.mkdir()
    desk.queue("B")
    desk.run(exit=1)
    assert (desk.paid(), str(note) in desk.payouts()["A"]["last_error"]) == (["B"], True)
    note.rmdir()
    desk.run()
    assert desk.paid() == ["B", "A"]


@pytest.mark.parametrize("journal", [True, False])
def test_a_ledger_that_forgot_a_payout_sends_nothing_until_it_is_recovered(desk, journal):
    office = desk.office
    office.settings["profiles"] = {"main": office.profile}
    back_up(desk)
    desk.queue("A")
    desk.run()
    office.settings["database"] = "sqlite:///backup.db"
    if not journal:
        shutil.rmtree(office.folder / "archive" / ".journal")
    desk.queue("B")
    office.queue(payment("P1"), exit=(0, 3))
    office("run", exit=3)
    assert "recover" in desk.run(exit=1).stderr
    assert (desk.paid(), list(office.outbox.iterdir())) == (["A"], [])
    restore(desk)
    office("numbers", "set", "--reason", "level")
    office.exchange()
    assert (desk.paid(), office.paid()) == (["A", "B"], ["P1"])


def test_a_crash_at_any_step_of_a_payout_is_not_taken_for_a_restore(desk):
    desk.queue("A")
    desk.run()
    for count in range(8):
        desk.queue(f"B{count}")
        with dying_after(count):
            run_now(desk.office.bridge())
        assert "restored" not in desk.office.attention_kinds()
