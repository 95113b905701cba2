"""A real process gets SIGKILL before and after each durable step. Then the command is run again."""

import signal
from itertools import count

import pytest
from sqlalchemy import inspect

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import Refused
from absa_bridge.exchange import recovery
from absa_bridge.ledger.backends import open_database
from absa_bridge.operations import in_flight
from absa_bridge.operations.numbers import set_numbers
from tests.safety import scenarios
from tests.safety.crash_points import dying_after
from tests.safety.installation import World
from tests.safety.scenarios import carry_on
from tests.safety.stepped_process import Process, points_of
from tests.support.office import payment
from tests.verification.helpers import ID_NUMBER, answer, enquiries

pytestmark = pytest.mark.timeout(900)


def each_kill(world, command, stride=1):
    """Leaves the world as a kill at each point leaves it, and gives the point."""
    start = world.snapshot()
    points = points_of(world.office, *command)
    print(f"{len(points)} kills:", *points, sep="\n  ")
    for index, point in list(enumerate(points))[stride // 2 :: stride]:
        world.rewind(start)
        if world.office.settings["database"].startswith("sqlite"):
            # With no connection of ours open, SQLite has to recover its log as it would after any crash.
            world.bridge.close()
        with Process(world.office, *command) as process:
            assert process.advance(index) == point
            assert process.kill() == -signal.SIGKILL
        print(f"Killed at point {index}, {point}")
        world.wait_for_the_turn()
        yield point


@pytest.mark.parametrize("stage", [scenarios.sending, scenarios.applying, scenarios.reconciling])
def test_a_killed_run_is_finished_by_the_next_with_no_help(world, stage, stride):
    scene = stage(world)
    for point in each_kill(world, scene.command, stride):
        world.judge.look()
        # A kill before a step leaves what one after the last step left, but for an upload's empty file.
        is_new = point.when == "after" or point.step.startswith("fill")
        scenarios.carry_on_in_every_way(world, scene, vary=is_new and stage is not scenarios.reconciling)


@pytest.mark.slow
def test_a_run_killed_while_voiding_asks_a_person_only_if_it_cannot_know(world):
    scene = scenarios.voiding(world)
    asked = []
    for point in each_kill(world, scene.command):
        carry_on(world, after_closing=True)
        if world.flights():
            # The temporary file is gone, and nothing says whether it was removed or renamed.
            assert world.attention_kinds() == ["reply_overdue"]
            assert world.judge.offers == []
            asked.append(str(point))
            in_flight.give_up(world.bridge, SYSTEM, "main", "The bank never had it")
            world.exchange()
        world.check_ended(scene.ending)
    assert asked == ["after remove INPUT.part in the outbox", "before commit the ledger"]


@pytest.mark.slow
def test_a_killed_import_stores_all_or_nothing_and_can_be_repeated(world):
    world.bank.refuse_account(scenarios.BAD_ACCOUNT)
    stored = set()
    for _ in each_kill(world, ("import", world.office.csv(*scenarios.ROWS))):
        stored.add(len(world.payments()))
        world.exchange()
        world.queue(*scenarios.ROWS)
        world.exchange()
        world.check_ended(scenarios.ACCEPTED)
    assert stored == {0, len(scenarios.ROWS)}


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["asking", "answered"])
def test_a_run_killed_over_enquiries_asks_once_and_pays_only_what_passed(sqlite_office, stage):
    office = sqlite_office
    office.profile["services"]["verification"] = {"hours": {"weekday": "06:00-20:00"}}
    office.settings["guards"] = {"verify_accounts": True}
    world = World(office)
    world.bank.answer_enquiries("888")
    world.queue(
        payment("GOOD", id_number=ID_NUMBER), payment("BAD", id_number=ID_NUMBER, account_number="888")
    )
    if stage == "answered":
        office("run")
        assert world.bank.process()
        assert world.bank.send_answers()
    for _ in each_kill(world, ("run",)):
        answer(office)
        assert sorted(enquiries(office).values()) == ["failed", "passed"]
        assert (world.statuses(), office.paid()) == ({"GOOD": "accepted", "BAD": "held"}, ["GOOD"])
        assert (world.bank.state.enquiry_generation, world.bank.state.transmission) == (1, 2)
        assert (world.attention_kinds(), world.flights(), world.at_the_bank()) == (["held"], [], [])
        world.check_audit()


def test_a_killed_resend_is_never_finished_without_the_operator(world, stride):
    scene = scenarios.sending(world)
    (vanished,) = world.run()
    world.judge.lose(vanished)
    for _ in each_kill(world, ("in-flight", "resend", "--reason", "The bank never had it"), stride):
        went = world.judge.look(resent=True)
        assert world.run() == []
        if not went:
            in_flight.resend(world.bridge, SYSTEM, "main", "The bank still has nothing")
            world.judge.look(resent=True)
        world.exchange()
        assert world.statuses() == scene.ending
        assert world.judge.executed() == dict.fromkeys(["A1", "B1", "C1", "D1"], 1)


@pytest.mark.slow
def test_setting_the_numbers_of_a_restored_ledger_may_die_at_any_point(sqlite_office):
    world, office = World(sqlite_office), sqlite_office
    office.queue(payment("P1"), payment("CANCELLED", date="2027-02-04"))
    backup = world.copy_ledger()
    office.wait(minutes=1)
    office("cancel", "CANCELLED", "--reason", "Not owed")
    office.pay(payment("P2"))
    office.pay(payment("P3"))
    world.restore_ledger(backup)
    office.wait(days=1)
    start = world.snapshot()
    for points in count():
        world.rewind(start)
        with dying_after(points) as passed:
            set_numbers(world.bridge, SYSTEM, "main", "The bank's", transmission=2)
        office.exchange()
        try:
            set_numbers(world.bridge, SYSTEM, "main", "The bank's", transmission=2)
        except Refused:
            recovery.recover(world.bridge, SYSTEM, "main", "Again")
            set_numbers(world.bridge, SYSTEM, "main", "Level")
        office.pay(payment("P2"), payment("P3"), payment("NEW"))
        assert office.paid() == ["P1", "P2", "P3", "NEW"]
        assert world.statuses()["CANCELLED"] == "held"
        if len(passed) <= points:
            break
    assert points > 20


@pytest.mark.unmigrated
def test_a_killed_migration_leaves_nothing_half_done(office, database):
    with Process(office, "status") as first:
        first.advance_to("before commit the ledger")
        assert first.writing
        assert first.kill() == -signal.SIGKILL
    engine = open_database(database.replace("sqlite:///", f"sqlite:///{office.folder}/")).engine
    tables = inspect(engine).get_table_names()
    engine.dispose()

    assert tables == []
    office.pay(payment("P1"))
    assert office.paid() == ["P1"]


def test_the_points_that_are_found_include_every_kind_of_step(sqlite_office):
    world = World(sqlite_office)
    points = points_of(sqlite_office, *scenarios.applying(world).command)

    assert {point.step for point in points if point.when == "before"} >= {
        "commit the ledger",
        "name REPLY in the archive",
        "remove REPLY in the inbox",
        "name INPUT in the archive",
        "name INPUT.ids in the archive",
        "fill INPUT.part in the outbox",
        "name INPUT in the outbox",
    }
