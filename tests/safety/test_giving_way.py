"""A long build or REPLY lets other writers in. Here it does so wherever it may."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

import pytest
from sqlalchemy import select, update

from absa_bridge.actors import SYSTEM
from absa_bridge.exchange import recovery
from absa_bridge.ledger import database, groups
from absa_bridge.ledger.database import Ledger
from absa_bridge.ledger.tables import events, payments, sets, transmissions
from absa_bridge.payments import seal
from tests.safety import scenarios
from tests.safety.crash_points import dying_after
from tests.safety.installation import World
from tests.safety.state_machine.runner import explore
from tests.support.office import payment, wait_until
from tests.support.trail import editing_events, keep_seals, rewrite_trail

WHY = ("--reason", "why")


class Died(BaseException):
    pass


def die():
    raise Died


@contextmanager
def giving_way(at=None, action=None, in_a_group=1):
    """`action` runs in the pause of that number. Gives a list with an entry for each pause."""
    pauses = []

    def stand_back(writers, seconds):
        pauses.append(None)
        if len(pauses) - 1 == at:
            pauses[-1] = action()

    with (
        patch.object(Ledger, "_keeps_others_waiting", lambda *_: True),
        patch.object(database._Writers, "stand_back", stand_back),
        patch.object(groups, "MOST_MEMBERS", in_a_group),
    ):
        yield pauses


def each_pause(world):
    """The number of each pause of the next run, with the world as it is now."""
    start = world.snapshot()
    with giving_way() as pauses:
        world.run()
    assert len(pauses) > 3
    for at in range(len(pauses)):
        world.rewind(start)
        yield at


def states(world, table):
    with world.bridge.ledger.read() as conn:
        return conn.scalars(select(table.c.state).order_by(table.c.pk)).all()


@pytest.mark.parametrize("process", ["same", "other"])
def test_a_writer_that_waits_goes_between_two_parts_of_long_work(office, monkeypatch, process):
    monkeypatch.setattr(database, "TURN_SECONDS", 0)
    ledger = office.bridge().ledger
    other = ledger if process == "same" else office.bridge().ledger

    def write():
        with other.write(SYSTEM) as tx:
            tx.record("test", {"text": "waited"})

    with ThreadPoolExecutor() as pool, ledger.write(SYSTEM) as tx:
        tx.record("test", {"text": "first"})
        assert not ledger.give_way(tx)
        waiting = pool.submit(write)
        wait_until(lambda: not ledger.give_way(tx) and waiting.done())
        tx.record("test", {"text": "last"})
    with ledger.read() as conn:
        texts = conn.scalars(select(events.c.data).filter_by(kind="test").order_by(events.c.pk)).all()
    assert [text.split('"')[3] for text in texts] == ["first", "waited", "last"]
    office("audit", "verify", exit=0)


def test_a_dry_run_stores_nothing_whoever_waits(sqlite_office):
    sqlite_office.queue(payment("A1"))
    with giving_way() as pauses:
        sqlite_office("run", "--dry-run", exit=0)
    assert (pauses, sqlite_office.statuses()) == ([], {"A1": "pending"})


def test_a_new_request_does_not_disturb_the_file(sqlite_office):
    world = World(sqlite_office)
    scene = scenarios.sending(world)
    for at in each_pause(world):
        with giving_way(at, lambda: sqlite_office.queue(payment("NEW"))):
            world.run()
        assert (states(world, transmissions), world.statuses()["NEW"]) == (["sent"], "pending")
        world.exchange()
        world.check_ended(scene.ending | {"NEW": "accepted"})


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (("cancel", "C1"), "cancelled"),
        pytest.param(("hold", "A1"), "held", marks=pytest.mark.slow),
        pytest.param(("reschedule", "--request=C", "--date=2027-03-01"), "pending", marks=pytest.mark.slow),
    ],
)
def test_what_a_person_stops_in_a_pause_does_not_go_or_they_are_told_so(sqlite_office, command, status):
    world = World(sqlite_office)
    scenarios.sending(world)
    id, outcomes = command[1].replace("--request=C", "C1"), set()
    for at in each_pause(world):
        with giving_way(at, lambda: world.office(*command, *WHY, exit=(0, 1)).exit_code == 0) as pauses:
            assert len(world.run()) == 1
        world.exchange()
        outcomes.add(stopped := pauses[at])
        assert world.statuses() == scenarios.ACCEPTED | ({id: status} if stopped else {})
        assert (id in world.office.paid()) != stopped
        world.check_audit()
    assert outcomes == {True, False}


@pytest.mark.parametrize("id", ["P0", "P5"])
def test_a_payment_cancelled_while_its_request_is_half_written_does_not_go(sqlite_office, monkeypatch, id):
    monkeypatch.setattr(seal, "BLOCK", 2)
    ids = [f"P{number}" for number in range(6)]
    sqlite_office.queue(*map(payment, ids))
    # The first pause is before the request, and the second after its first block.
    with giving_way(1, lambda: sqlite_office("cancel", id, *WHY, exit=0)):
        sqlite_office("run")
    sqlite_office.exchange()
    assert sqlite_office.paid() == [one for one in ids if one != id]


@pytest.mark.parametrize("command", ["cancel", "hold"])
def test_a_payment_stopped_after_its_group_was_read_does_not_go(sqlite_office, command):
    sqlite_office.queue(*(payment(id, request=id) for id in ("A", "B", "C")))
    with giving_way(1, lambda: sqlite_office(command, "C", *WHY, exit=(0, 3)), in_a_group=3):
        sqlite_office("run")
    sqlite_office.exchange()
    assert sqlite_office.paid() == ["A", "B"]


def hide_cancellation(office):
    with editing_events(office.bridge()) as conn:
        conn.execute(update(events).filter_by(kind="payment.cancelled").values(kind="hidden"))
        conn.execute(update(payments).filter_by(status="cancelled").values(status="pending"))


def put_cancellation_back(office):
    with editing_events(office.bridge()) as conn:
        assert conn.execute(update(events).filter_by(kind="hidden").values(kind="payment.cancelled")).rowcount


def test_an_event_that_is_edited_before_a_run_and_put_back_in_a_pause_sends_nothing_cancelled(office):
    office.queue(payment("A"), payment("C"))
    office("cancel", "C", *WHY)
    hide_cancellation(office)
    with giving_way(0, lambda: put_cancellation_back(office)):
        office("run", exit=3)
    office.exchange()
    assert (office.paid(), office.attention_kinds()) == (["A"], ["database_edited"])


def test_an_event_that_is_edited_after_it_was_checked_sends_nothing_cancelled(office):
    office.queue(payment("A", request="First"), payment("B", request="Last"), payment("C", request="Last"))
    office("cancel", "C", *WHY)
    with giving_way(1, lambda: hide_cancellation(office)):
        office("run", exit=3)
    put_cancellation_back(office)
    office.exchange()
    assert (office.paid(), office.attention_kinds()) == (["A", "B"], ["database_edited"])


def test_a_correction_that_is_undone_in_a_pause_does_not_send_the_old_amount(office):
    office.queue(payment("A", request="First"), payment("C", request="Last"))
    put_back = keep_seals(office.bridge())
    office("correct", "C", "--amount=7.77", *WHY, exit=0)

    def undo():
        rewrite_trail(office.bridge(), "kind = 'payment.corrected'", new_hashes=False)
        put_back()

    with giving_way(1, undo):
        office("run", exit=3)
    office.exchange()
    assert (office.paid(), office.attention_kinds()) == (["A"], ["seal_broken"])


def test_a_cancellation_that_is_made_and_hidden_in_one_pause_stops_the_file(sqlite_office):
    office = sqlite_office
    office.queue(payment("A"), payment("C"))

    def cancel_and_hide():
        office("cancel", "C", *WHY, exit=0)
        hide_cancellation(office)
        rewrite_trail(office.bridge(), "kind = 'hidden'", new_hashes=False)

    # The second pause comes after the file is written, and before its payments are marked.
    with giving_way(1, cancel_and_hide):
        assert "audit trail was changed" in office("run", exit=(1, 3)).output
    office.bank.process()
    assert office.paid() == []


def test_a_correction_in_a_pause_is_what_the_bank_gets(sqlite_office):
    world, office = World(sqlite_office), sqlite_office
    scenarios.sending(world)
    command = ("correct", "C1", "--amount=7.77", *WHY)
    for at in each_pause(world):
        with giving_way(at, lambda: office(*command, exit=(0, 1)).exit_code == 0) as pauses:
            office("run")
        office.exchange()
        (paid,) = (one for one in office.bank.paid if one.reference == "C1")
        assert (paid.amount_cents == 777) == pauses[at]
        world.check_audit()


@pytest.mark.slow
@pytest.mark.parametrize("stage", [scenarios.sending, scenarios.applying])
def test_a_run_that_dies_in_a_pause_is_finished_by_the_next(world, stage):
    scene, seen = stage(world), set()
    for at in each_pause(world):
        with giving_way(at, die), pytest.raises(Died):
            world.run()
        seen.update(states(world, sets))
        world.check_audit()
        world.exchange()
        world.check_ended(scene.ending)
    assert "planned" in seen


@pytest.mark.slow
@pytest.mark.parametrize("stage", [scenarios.sending, scenarios.applying])
def test_a_run_that_gives_way_may_die_at_any_point(sqlite_office, stage):
    world = World(sqlite_office)
    scene, start = stage(world), world.snapshot()
    for points in count():
        world.rewind(start)
        with giving_way(), dying_after(points) as passed:
            world.run()
        scenarios.carry_on(world)
        world.check_ended(scene.ending)
        if len(passed) <= points:
            break
    assert points > 30


@pytest.mark.parametrize(
    "stage", [scenarios.sending, pytest.param(scenarios.applying, marks=pytest.mark.slow)]
)
def test_a_backup_from_a_pause_is_recovered_without_paying_twice(sqlite_office, stage):
    world = World(sqlite_office)
    scene = stage(world)
    for at in each_pause(world):
        with giving_way(at, world.copy_ledger) as pauses:
            world.run()
        world.exchange()
        world.restore_ledger(pauses[at])
        recovery.recover(world.bridge, SYSTEM, "main", "Restored")
        sqlite_office("resume", *WHY)
        world.exchange()
        assert world.statuses() == scene.ending
        assert world.judge.executed() == dict.fromkeys(["A1", "B1", "C1", "D1"], 1)
        world.check_audit()


def test_a_file_whose_reply_is_partly_applied_cannot_be_given_up(sqlite_office):
    world, office = World(sqlite_office), sqlite_office
    office.queue(payment("A1", request="A"), payment("B1", request="B"))
    world.run()
    world.judge.serve()
    with giving_way(1, die), pytest.raises(Died):
        world.run()
    assert world.statuses() == {"A1": "accepted", "B1": "submitted"}
    assert office.refusal("in-flight", "lost", *WHY) == "reply_partly_applied"
    office("in-flight", "accepted", *WHY)
    world.exchange()
    world.check_ended({"A1": "accepted", "B1": "accepted"})


@pytest.mark.slow
@pytest.mark.parametrize("in_a_group", [1, 2])
def test_nothing_is_paid_twice_or_lost_in_seeded_stories_of_runs_that_give_way(sqlite_office, in_a_group):
    world = World(sqlite_office)
    with giving_way(in_a_group=in_a_group) as pauses:
        assert explore(world, examples=8, steps=25, seed_with=7)["payments paid"] > 0
    assert pauses
