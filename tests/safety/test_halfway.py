"""What people and other jobs meet while a file is half recorded, or its REPLY half applied."""

import json
from contextlib import nullcontext
from unittest.mock import patch

import pytest

from absa_bridge.ledger.tables import sets, transmissions
from absa_bridge.reconciliation.balances import efts_awaiting_statement
from tests.safety import scenarios
from tests.safety.installation import World
from tests.safety.test_giving_way import WHY, Died, die, giving_way, states
from tests.support.office import OWN_ACCOUNT, payment

# The pauses of a build of two requests: before each is written, and before each set is marked.
BEFORE_SECOND_REQUEST, BEFORE_SECOND_SET = 1, 3
BOTH = ("A1", "B1")


@pytest.fixture
def world(sqlite_office):
    world = World(sqlite_office)
    for id in BOTH:
        world.queue(payment(id, request="PAYROLL"))
    return world


def die_in_pause(world, at):
    with giving_way(at, die), pytest.raises(Died):
        world.run()


def bridge_of_report(office):
    path, day = office.folder / "report.json", office.now.date()
    office("report", "--from", day, "--to", day, "--out", path)
    (row,) = json.loads(path.read_text())["bridge"]
    return row


@pytest.mark.parametrize(
    ("command", "status"), [(("cancel", "--request=PAYROLL"), "cancelled"), (("hold", "--all"), "held")]
)
@pytest.mark.parametrize("crashed", [False, True])
def test_a_bulk_stop_takes_all_of_a_half_recorded_file(world, command, status, crashed):
    if crashed:
        die_in_pause(world, BEFORE_SECOND_SET)
        world.office(*command, *WHY)
    else:
        with giving_way(BEFORE_SECOND_SET, lambda: world.office(*command, *WHY)):
            world.run()
    world.exchange()
    assert (world.statuses(), world.office.paid()) == (dict.fromkeys(BOTH, status), [])
    world.check_audit()


def test_a_bulk_stop_does_not_void_a_restored_file_that_may_have_left(world):
    with giving_way(BEFORE_SECOND_SET, world.copy_ledger) as pauses:
        world.run()
    world.restore_ledger(pauses[BEFORE_SECOND_SET])
    world.office("hold", "--all", *WHY)
    assert states(world, transmissions) == ["built"]


def test_a_new_seal_key_in_a_pause_is_not_taken_for_an_edit(world):
    def replace_key():
        world.bridge.ledger.key_file.path.unlink()
        world.office("seal", "reset", *WHY)

    with giving_way(BEFORE_SECOND_REQUEST, replace_key):
        world.run()
    world.exchange()
    world.check_ended(dict.fromkeys(BOTH, "accepted"))


def test_the_payments_of_a_planned_set_are_counted_once(world):
    die_in_pause(world, BEFORE_SECOND_SET)
    assert states(world, sets) == ["submitted", "planned"]
    assert "2 (R39.98)" in world.office("status").stdout
    with world.bridge.ledger.read() as conn:
        assert efts_awaiting_statement(conn, OWN_ACCOUNT) == 1999
    row = bridge_of_report(world.office)
    assert (row["in_flight_cents"], row["rejected_upfront_cents"]) == (3998, 0)


def test_a_set_of_a_half_applied_reply_is_no_exception_in_the_report(world):
    world.run()
    world.judge.serve()
    die_in_pause(world, 1)
    row = bridge_of_report(world.office)
    assert (row["sets_awaited_cents"], row["exceptions_cents"]) == (-1999, 0)


def test_a_half_applied_reply_is_finished_before_the_rejection_of_a_second_copy(world):
    office = world.office
    world.run()
    office("in-flight", "resend", *WHY)
    office.bank.process()
    acceptance = min(office.inbox.iterdir(), key=lambda path: -path.stat().st_size)
    acceptance = acceptance.rename(office.folder / "REPLY")
    with patch("absa_bridge.exchange.inbox.apply_file", lambda *_: die()), pytest.raises(Died):
        office("run")
    with giving_way(1, die), pytest.raises(Died):
        office("apply", acceptance)
    office("run", exit=0)
    assert world.statuses() == dict.fromkeys(BOTH, "accepted")


def test_recovery_voids_a_half_recorded_file_that_never_left(world):
    def back_up_and_cancel():
        rows = world.copy_ledger()
        world.office("cancel", "B1", *WHY)
        return rows

    with giving_way(BEFORE_SECOND_SET, back_up_and_cancel) as pauses:
        world.run()
    world.exchange()
    world.restore_ledger(pauses[BEFORE_SECOND_SET])
    world.office("recover", *WHY)
    assert states(world, transmissions) == ["void", "accepted"]
    assert (world.statuses(), world.is_halted()) == ({"A1": "accepted", "B1": "pending"}, True)


def test_what_is_cancelled_again_after_a_restore_stays_cancelled(sqlite_office):
    world, office = World(sqlite_office), sqlite_office
    scenarios.sending(world)
    with giving_way(4, world.copy_ledger) as pauses:
        world.run()
    world.judge.serve()
    office.now = office.now.replace(hour=16, minute=30)
    world.run()
    office("cancel", "C1", *WHY)
    world.restore_ledger(pauses[4])
    assert set(states(world, sets)) == {"planned"}
    office("cancel", "C1", *WHY)
    office("recover", *WHY)
    office("resume", *WHY)
    world.next_morning()
    world.exchange()
    assert (world.statuses()["C1"], sorted(office.paid())) == ("cancelled", ["A1", "B1", "D1"])
    world.check_audit()


def test_a_late_acceptance_of_what_a_restored_ledger_has_planned_is_applied(world):
    office = world.office
    world.run()
    office.bank.process()
    (reply,) = office.inbox.iterdir()
    late = reply.rename(office.folder / "late")
    office("in-flight", "lost", *WHY)
    with giving_way(BEFORE_SECOND_SET, world.copy_ledger) as pauses:
        office("run")
    world.restore_ledger(pauses[BEFORE_SECOND_SET])
    late.rename(reply)
    office("run")
    office("recover", *WHY)
    assert world.statuses() == dict.fromkeys(BOTH, "accepted")


def test_a_hold_after_a_pause_does_not_join_an_item_that_was_closed_in_it(world):
    office = world.office
    office.settings["guards"] = {"payment_limit": "10.00"}

    def close_the_item():
        (item,) = office.attention()
        office("resolve", item["id"], *WHY)

    with giving_way(BEFORE_SECOND_REQUEST, close_the_item):
        office("run")
    assert [(item["kind"], item["count"]) for item in office.attention()] == [("held", 1)]


def test_a_job_that_lost_its_lock_uses_the_numbers_that_were_set_in_its_pause(world):
    with (
        patch("absa_bridge.exchange.job.try_profile_lock", lambda *_: nullcontext(True)),
        giving_way(BEFORE_SECOND_REQUEST, lambda: world.office("numbers", "set", "--transmission=7", *WHY)),
    ):
        world.office("run")
    assert [flight.number for flight in world.flights()] in ([], [8])
