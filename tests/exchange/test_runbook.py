"""Each bad day, put right with the commands that the manual gives."""

import shutil
import subprocess

import pytest

from tests.support import manual
from tests.support.answers import take_input
from tests.support.office import OWN_ACCOUNT, OWN_BRANCH, Office, payment
from tests.support.servers import find_program

NO_REPLY = "operators/attention/replies.md#reply_overdue"
TAKEN_TWICE = "operators/attention/halts.md#the-bank-took-one-file-twice"
RESTORED = "administrators/restoring.md"
MOVING = "administrators/moving-from-another-system.md"
WHY = ("--reason", "because")


def follow(office, section, block=0, **blanks):
    if section == NO_REPLY:
        sent = [file for file in office.json("files") if file["type"] == "input"]
        blanks["REFERENCE"] = sent[-1]["name"].split(".")[-1]
    manual.follow(office, section, block, **blanks)


def item(office, kind=None):
    (id,) = [one["id"] for one in office.attention() if kind in (None, one["kind"])]
    return id


def ends_well(office, *paid):
    office.pay(payment("NEXT"))
    assert office.paid() == [*paid, "NEXT"]
    assert office.attention() == []
    office("audit", "verify", exit=0)


def send(office, *rows):
    office.queue(*rows)
    office("run")


@pytest.mark.parametrize(("block", "hours"), [(0, 1), (1, 24)])
def test_file_that_never_reached_the_bank(office, block, hours):
    send(office, payment("P1"))
    take_input(office)
    office.wait(minutes=59)
    assert office.attention() == []
    office.wait(hours=hours)
    assert item(office, "reply_overdue")
    follow(office, NO_REPLY, block)
    office.exchange()
    ends_well(office, "P1")


def test_reply_that_was_lost(office):
    send(office, payment("P1"))
    office.bank.replies()
    follow(office, NO_REPLY, 2)
    ends_well(office, "P1")


def test_corrupt_reply(office):
    send(office, payment("P1"))
    (reply,) = office.bank.replies()
    office.bank.deliver(reply.replace(b"K101-0", b"K101-X"))
    office("run", exit=3)
    copy = office.folder / "copy"
    copy.write_bytes(reply)
    follow(office, "operators/attention/bank-files.md#bank_file", COPY=copy, ITEM=item(office, "bank_file"))
    ends_well(office, "P1")


@pytest.mark.parametrize("rejection_first", [False, True])
def test_file_taken_twice(office, rejection_first):
    send(office, payment("P1"))
    (path,) = office.outbox.iterdir()
    shutil.copy(path, office.outbox / "INPUT.again")
    for reply in office.bank.replies()[:: -1 if rejection_first else 1]:
        office.bank.deliver(reply)
        office("run")
    assert bool(office.state()["halted"]) == rejection_first
    follow(office, TAKEN_TWICE)
    ends_well(office, "P1")


@pytest.mark.both_databases
def test_resent_file_whose_first_copy_was_paid(office):
    send(office, payment("P1"))
    office.bank.replies()
    follow(office, NO_REPLY, 0)
    office.exchange()
    assert office.statuses() == {"P1": "held"}
    follow(office, NO_REPLY, 2)
    follow(office, TAKEN_TWICE)
    ends_well(office, "P1")


def test_numbers_out_of_step(office):
    office.bank.set_transmission(350)
    office.bank.set_generation("K101", 6354, sequence=34)
    office.pay(payment("P1"))
    follow(
        office,
        "operators/attention/halts.md#the-numbers-are-out-of-step",
        T=350,
        G=6354,
        Q=34,
        ITEM=item(office, "held"),
    )
    office.exchange()
    ends_well(office, "P1")


def test_our_own_branch_was_wrong(office):
    office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT)
    office.profile["accounts"]["operating"]["branch_code"] = "632006"
    office.pay(payment("P1", request="A"), payment("P2", request="B"))
    office.profile["accounts"]["operating"]["branch_code"] = OWN_BRANCH
    follow(
        office, "operators/attention/payments.md#your-own-branch-code-was-wrong", ITEM=item(office, "held")
    )
    office.exchange()
    ends_well(office, "P1", "P2")


def test_payees_details_were_wrong(office):
    office.bank.refuse_account("666")
    office.pay(payment("P1", account_number="666"))
    follow(office, "operators/changing-payments.md#send-a-rejected-payment-again", ID="P1", NUMBER="667")
    office.exchange()
    ends_well(office, "P1")


def test_payroll_came_back_for_lack_of_our_funds(office):
    office.pay(payment("P1"), payment("P2"), payment("CLOSED"))
    office.bank.return_payment(office.bank.paid[2], "012")
    office.bank.return_set(office.bank.paid[0])
    office.bank.send_output()
    office.exchange()
    assert set(office.statuses().values()) == {"rejected"}
    follow(office, "operators/attention/payments.md#own_funds", ITEM=item(office, "own_funds"))
    office.exchange()
    assert [one.reference for one in office.bank.paid if not one.returned] == ["P1", "P2"]
    follow(office, "operators/attention/payments.md#owed", 1, ITEM=item(office, "owed"))
    ends_well(office, "P1", "P2", "CLOSED", "P1", "P2")


@pytest.fixture
def restore(office, request):
    """Makes a backup when called, and returns the function that goes back to it."""
    backup = office.folder / "backup"

    def go_back():
        if office.settings["database"].startswith("sqlite"):
            office.restore(backup)
        else:
            url = office.settings["database"] = request.getfixturevalue("postgres_server").create_database()
            program = find_program("pg_restore", "postgresql-client")
            subprocess.run([program, "--no-owner", f"--dbname={url}", backup], check=True)

    def make():
        follow(office, "administrators/backups.md", FILE=backup)
        assert backup.stat().st_mode & 0o077 == 0
        return go_back

    return make


@pytest.mark.parametrize("cron_ran_first", [False, True])
def test_ledger_restored_from_a_backup(office, restore, cron_ran_first):
    office.bank.refuse_account("666")
    office.pay(payment("OLD"))
    office.queue(payment("P1"), payment("BAD", account_number="666"), payment("LATER", date="2027-02-04"))
    go_back = restore()
    since = office.csv(
        payment("P2", account_name="Zoë", account_number="007"), payment("P3", date="2027-02-04")
    )
    office("import", since)
    office.exchange()
    office.bank.return_payment(office.bank.paid[0], "012")
    office.bank.send_output()
    office("run")
    office("retry", "BAD", "--account-number", "667", *WHY)
    office("retry", "OLD", *WHY)
    office.exchange()
    before = office.statuses()

    go_back()
    if cron_ran_first:
        office.exchange()
    assert office.refusal("numbers", "set", *WHY) == "restored"
    follow(office, RESTORED, 0)
    follow(office, RESTORED, 0)
    follow(office, RESTORED, 1, PAYMENTS=since)
    assert office.statuses() == before
    office.wait(days=1)
    office.exchange()
    ends_well(office, "OLD", "P1", "P2", "OLD", "BAD", "LATER", "P3")


@pytest.mark.parametrize("cron_ran_first", [False, True])
def test_setting_the_numbers_of_a_restored_ledger_recovers_it_first(office, restore, cron_ran_first):
    office.queue(payment("P1"), payment("CANCELLED", date="2027-02-04"))
    go_back = restore()
    office.wait(minutes=1)
    office("cancel", "CANCELLED", *WHY)
    office.pay(payment("P2"))

    go_back()
    office.wait(days=1)
    if cron_ran_first:
        office.exchange()
    office.queue(payment("P2"), payment("NEW"))
    assert "restored" in office("numbers", "set", "--transmission", 1, *WHY, exit=0).stderr
    office.exchange()
    assert office.paid() == ["P1", "P2", "NEW"]
    assert office.statuses() == {"P1": "accepted", "CANCELLED": "held", "P2": "accepted", "NEW": "accepted"}
    office("cancel", "CANCELLED", *WHY)
    ends_well(office, "P1", "P2", "NEW")


def test_giving_up_a_file_that_the_bank_has_not_collected_warns(office):
    send(office, payment("P1"))
    (sent,) = office.outbox.iterdir()
    assert f"{sent.name} is still in the outbox" in office("in-flight", "lost", *WHY, exit=0).stderr
    office("run")
    shutil.rmtree(office.outbox)
    assert office("in-flight", "lost", *WHY, exit=0).stderr == ""


def test_recovery_stops_at_a_file_that_has_no_reply(office, restore):
    rows = payment("P1"), payment("P2", date="2027-02-04")
    office.queue(*rows)
    go_back = restore()
    office("run")
    office.bank.replies()
    follow(office, NO_REPLY, 2)
    office.wait(days=1)
    office.exchange()

    go_back()
    assert office.refusal("recover", *WHY) == "reply_missing"
    follow(office, NO_REPLY, 2)
    office("run", exit=3)
    follow(office, RESTORED, 0)
    follow(office, RESTORED, 1, PAYMENTS=office.csv(*rows))
    ends_well(office, "P1", "P2")


def test_adopting_only_the_last_lost_file_does_not_let_the_others_go_again(office, restore):
    office.queue(payment("P1"))
    go_back = restore()
    office.exchange()
    office.pay(payment("P2"))
    paths = [office.folder / "archive" / one["path"] for one in office.json("files")]

    go_back()
    follow(office, MOVING, INPUT=paths[2], REPLY=paths[3])
    office.exchange()
    assert office.paid() == ["P1", "P2"]
    follow(office, MOVING, INPUT=paths[0], REPLY=paths[1])
    ends_well(office, "P1", "P2")


def test_client_moves_over_in_the_middle_of_a_day(office):
    office.bank.refuse_account("666")
    with Office(office.folder / "other system") as other:
        send(other, payment("X1", request="A"), payment("X2", request="A"),
             payment("BAD", request="B", account_number="666"), payment("X3", request="C"))  # fmt: skip
        (sent,) = other.outbox.iterdir()
    reply = office.folder / "reply"
    reply.write_bytes(office.bank.answer(sent.read_bytes()))

    office.queue(payment("OURS-1", reference="X1"))
    follow(office, MOVING, INPUT=sent, REPLY=reply)
    assert "nothing changed" in office("adopt", sent, exit=0).stdout
    office.pay(payment("OURS-2", reference="X2"), payment("P1"))
    held = office.json("list", "--status", "held")
    assert [one["reference"] for one in held] == ["X1", "X3", "X2"]
    office("release", held[1]["id"], *WHY)
    office("cancel", "OURS-1", "OURS-2", *WHY)
    office.exchange()
    ends_well(office, "X1", "X2", "P1", "X3")


def test_file_that_went_while_the_operator_asked_is_not_the_one_settled(office):
    send(office, payment("P1"))
    asked_about = office.json("files")[0]["name"].split(".")[-1]
    office.bank.process()
    send(office, payment("P2"))
    assert office.refusal("in-flight", "accepted", "--reference", asked_about, *WHY) == "other_reference"
    assert office.statuses()["P2"] == "submitted"


def test_overdue_reply_comes_back_the_day_after_it_is_resolved(office):
    send(office, payment("P1"))
    office.wait(hours=2)
    office("resolve", item(office), *WHY, exit=0)
    assert office.attention() == []
    office.wait(days=1)
    assert office.attention_kinds() == ["reply_overdue"]


def test_another_copy_of_a_reply_leaves_a_way_out_of_recovery(office, restore):
    send(office, payment("P1"))
    go_back = restore()
    (reply,) = office.bank.replies()
    office.bank.deliver(reply)
    office("run")
    go_back()
    office.bank.deliver(reply.replace(b"\r\n", b"\n"))
    office("run")
    office("numbers", "set", *WHY, exit=0)
    ends_well(office, "P1")
