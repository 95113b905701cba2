"""Nothing is sent by a ledger that forgot what the archive remembers, or whose clock went back."""

import shutil
from unittest.mock import patch

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import Unavailable
from absa_bridge.exchange import adoption, input_builder, recovery, restored
from absa_bridge.exchange.job import exchange
from tests.safety.crash_points import dying_after
from tests.support.office import Office, payment, profile

WHY = ("--reason", "asked the bank")


@pytest.fixture
def office(tmp_path):
    with Office(tmp_path) as office:
        yield office


def pay_and_forget(office):
    office("backup", office.folder / "backup.db")
    office.exchange()
    office.restore(office.folder / "backup.db")


def inputs(office):
    return sorted(path.name for path in office.folder.glob("archive/main/*/INPUT.*"))


@pytest.mark.parametrize("journal", ["kept", "missing", "damaged"])
def test_a_restored_ledger_fetches_but_sends_nothing_until_it_is_recovered(office, journal):
    office.queue(payment("P1"))
    pay_and_forget(office)
    (entry,) = office.folder.glob("archive/.journal/*")
    if journal == "missing":
        entry.unlink()
    elif journal == "damaged":
        entry.write_text("{")
    (item,) = office.attention()
    assert item["kind"] == "restored"
    office("resolve", item["id"], *WHY, exit=1)
    office.bank.send_output()
    office("run", exit=3)
    assert (list(office.outbox.iterdir()), list(office.inbox.iterdir())) == ([], [])
    for command in (["run", "--dry-run"], ["doctor"], ["audit", "verify"]):
        assert "recover the ledger" in office(*command, exit=(1, 3)).output

    office("recover", *WHY)
    office("numbers", "set", *WHY)
    office.pay(payment("P2"))
    assert (office.paid(), office.attention()) == (["P1", "P2"], [])


@pytest.mark.slow
def test_a_backup_of_any_moment_of_a_send_never_sends_the_file_again(tmp_path):
    for count in range(0, 30, 3):
        with Office(tmp_path / str(count)) as office:
            office.queue(payment("P1"))
            bridge = office.bridge()
            with dying_after(count):
                exchange(bridge, "main")
            bridge.close()
            assert office.attention() == [], "a mere crash calls for `recover`"
            pay_and_forget(office)
            office("run")
            assert (office.paid(), list(office.outbox.iterdir())) == (["P1"], [])
            office("recover", *WHY)
            assert (office.statuses(), office.attention_kinds()) == ({"P1": "accepted"}, ["halt"])


def test_a_send_by_another_process_since_the_snapshot_began_is_no_restore(office):
    office.queue(payment("P1"))
    bridge = office.bridge()
    with bridge.ledger.read() as conn:
        assert restored.forgotten(bridge, conn) is None
        office("run")
        assert restored.forgotten(bridge, conn, thorough=True) is None


def test_the_notes_of_an_archive_without_a_journal_are_read_once(office):
    office.pay(payment("P1"))
    shutil.rmtree(office.folder / "archive" / ".journal")
    office("run", exit=0)
    with patch.object(restored, "unknown_manifests", side_effect=AssertionError):
        office.pay(payment("P2"))
        office("run", exit=0)
    assert office.paid() == ["P1", "P2"]


def test_a_recover_that_died_asks_to_be_run_again(office):
    office.queue(payment("P1"))
    pay_and_forget(office)
    with dying_after(10):
        recovery.recover(office.bridge(), SYSTEM, "main", "restored")
    assert "recovery has not finished" in office("status").stdout
    office("numbers", "set", *WHY, exit=1)
    office("recover", *WHY)
    office("numbers", "set", *WHY)
    assert (office.statuses(), office.attention()) == ({"P1": "accepted"}, [])


def test_nothing_goes_until_every_profile_that_lost_a_file_is_recovered(office):
    office.settings["profiles"]["other"] = profile("07002", "other")
    other = office.add_bank("07002", "other")
    office("import", office.csv(payment("P1")), "--profile", "main")
    pay_and_forget(office)
    assert "for main too" in office("recover", "--profile", "other", *WHY).stdout
    office("numbers", "set", "--profile", "other", *WHY)
    office("import", office.csv(payment("P2")), "--profile", "other")
    office("run", exit=3)
    assert list(other.inbox.iterdir()) == []
    office("recover", *WHY)
    assert office.attention_kinds() == ["halt", "halt"]


@pytest.mark.parametrize("command", [["recover"], ["numbers", "set", "--transmission", "1"]])
def test_recovering_one_profile_does_not_let_another_send_what_was_cancelled(office, command):
    office.settings["profiles"]["other"] = profile("07002", "other")
    other = office.add_bank("07002", "other")
    office("import", office.csv(payment("P1")), "--profile", "main")
    office("import", office.csv(payment("P2")), "--profile", "other")
    office("backup", office.folder / "backup.db")
    office("cancel", "P2", *WHY)
    office.exchange()
    office.restore(office.folder / "backup.db")
    assert "other: halted" in office(*command, "--profile", "main", *WHY).output
    office("run", exit=3)
    assert list(other.inbox.iterdir()) == []


def test_profiles_that_are_recovered_and_resumed_one_by_one_stay_resumed(office):
    office.settings["profiles"]["other"] = profile("07002", "other")
    office.add_bank("07002", "other")
    for name in office.settings["profiles"]:
        rows = payment(name), payment(f"{name}-later", date="2027-03-01")
        office("import", office.csv(*rows), "--profile", name)
    pay_and_forget(office)
    for name in office.settings["profiles"]:
        office("recover", "--profile", name, *WHY)
        if name == "main":
            office("numbers", "set", "--profile", name, *WHY)
    assert [item["profile"] for item in office.attention() if item["kind"] == "halt"] == ["other"]


def test_a_lost_input_is_named_and_the_banks_copy_finishes_the_recovery(office):
    office.queue(payment("P1"))
    pay_and_forget(office)
    (path,) = [one for one in office.folder.glob("archive/main/*/INPUT.*") if one.suffix != ".ids"]
    copy = path.rename(office.folder / "from-the-bank")
    assert office.refusal("recover", *WHY) == "input_missing"
    office("adopt", copy)
    office("recover", *WHY)
    office("numbers", "set", *WHY)
    assert (office.statuses(), office.attention()) == ({"P1": "accepted"}, [])


def restore_to_before_a_cancellation(office):
    """Returns the INPUT and the REPLY that the ledger has forgotten."""
    office.queue(payment("P1"), payment("P2"))
    office("backup", office.folder / "backup.db")
    office("cancel", "P2", *WHY)
    office.exchange()
    sent, reply = (office.folder / "archive" / one["path"] for one in office.json("files"))
    office.restore(office.folder / "backup.db")
    return sent, reply


def test_adopting_the_lost_file_by_hand_does_not_send_what_was_cancelled_since(office):
    sent, reply = restore_to_before_a_cancellation(office)
    office("adopt", sent)
    office("apply", reply)
    office.exchange()
    assert (office.paid(), office.attention_kinds()) == (["P1"], ["halt"])


@pytest.mark.parametrize("journal", ["kept", "missing"])
def test_an_adopt_that_dies_once_it_has_adopted_does_not_send_what_was_cancelled_since(office, journal):
    sent, reply = restore_to_before_a_cancellation(office)
    if journal == "missing":
        shutil.rmtree(office.folder / "archive" / ".journal")
    with patch.object(adoption, "record_manifest", side_effect=Unavailable("The ledger is gone.")):
        office("adopt", sent, exit=1)
    office("apply", reply)
    office.exchange()
    assert office.paid() == ["P1"]
    office("recover", *WHY)
    assert (office.statuses(), office.attention_kinds()) == ({"P1": "accepted", "P2": "pending"}, ["halt"])


def test_recovering_from_an_archive_that_lacks_a_profile_says_so(office):
    office.pay(payment("P1"))
    office.queue(payment("P2"))
    pay_and_forget(office)
    shutil.rmtree(office.folder / "archive" / "main")
    office("recover", *WHY)
    assert sorted(office.attention_kinds()) == ["archive_gap", "halt"]


def test_nothing_goes_while_the_clock_is_before_the_last_accepted_file(office):
    office.pay(payment("P1"))
    office.wait(days=-1)
    office.queue(payment("P2"), exit=(0, 3))
    office("run", exit=3)
    assert (office.attention_kinds(), list(office.outbox.iterdir())) == (["clock_behind"], [])
    office.wait(days=1)
    office.exchange()
    assert (office.paid(), office.attention()) == (["P1", "P2"], [])


def test_the_banks_sequence_number_is_the_way_out_if_the_earlier_clock_was_wrong(office):
    office.pay(payment("P1"))
    office.wait(days=-1)
    office.queue(payment("P2"), exit=(0, 3))
    office("numbers", "set", *WHY)
    assert "--service KIND --sequence" in office.attention()[0]["actions"][0]["command"]
    office("numbers", "set", "--service", "eft", "--sequence", 0, *WHY)
    office.exchange()
    assert (office.paid(), office.attention()) == (["P1", "P2"], [])

    # The day that the wrong clock showed comes, and some of its sequence numbers are used.
    office.wait(days=1)
    office.pay(payment("P3"))
    assert (office.paid(), office.attention()) == (["P1", "P2", "P3"], [])


def test_inputs_that_the_ledger_could_not_record_do_not_pile_up(office):
    office.pay(payment("P1"))
    sent = inputs(office)
    office.queue(payment("P2"))
    with patch.object(input_builder, "submit_planned", side_effect=Unavailable("The ledger is full.")):
        for _ in range(3):
            office("run", exit=1)
    assert len(inputs(office)) == len(sent) + 1
    office.wait(days=1)
    office.exchange()
    assert (len(inputs(office)), office.paid()) == (2 * len(sent), ["P1", "P2"])
    office("audit", "verify", exit=0)
