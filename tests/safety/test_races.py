"""Two real processes want one profile. One waits at each of its steps in turn while the other tries."""

import itertools
from contextlib import ExitStack

import pytest
from sqlalchemy import text

from absa_bridge.actors import SYSTEM
from absa_bridge.exchange.job import exchange
from absa_bridge.operations import in_flight
from tests.safety import scenarios
from tests.safety.crash_points import dying_after
from tests.safety.installation import World
from tests.safety.races import another_host, race
from tests.safety.stepped_process import TURN_TAKEN, Process, points_of
from tests.support.office import Office, payment, wait_until


@pytest.fixture
def shared(tmp_path, postgres_ledger):
    with Office(tmp_path, postgres_ledger) as office:
        yield World(office)


def test_a_run_leaves_the_profile_to_a_run_that_is_at_work(world, stride):
    race(world, "run", "run", stride=stride)


def test_a_run_leaves_the_profile_to_a_watcher_that_is_at_work(world, stride):
    race(world, "watch", "run", stride=stride)


def test_a_watcher_leaves_the_profile_to_a_run_that_is_at_work(world, stride):
    race(world, "run", "watch", stride=stride)


@pytest.mark.slow
def test_two_hosts_on_one_database_never_send_for_one_profile_at_once(shared, stride):
    race(shared, "run", "run", rivals_office=another_host(shared.office), stride=stride)


def test_a_watcher_and_runs_at_full_speed_pay_each_payment_once(world):
    world.bank.refuse_account(scenarios.BAD_ACCOUNT)
    ending = {}
    with Process(world.office, "watch") as watcher:
        watcher.let_go()
        for round in range(4):
            with ExitStack() as stack:
                runs = [stack.enter_context(Process(world.office, "run")) for _ in range(3)]
                for run in runs:
                    run.let_go()
                world.judge.serve()
                bad = payment(f"BAD{round}", account_number=scenarios.BAD_ACCOUNT)
                world.queue(bad, payment(f"GOOD{round}"))
                ending |= {f"BAD{round}": "rejected", f"GOOD{round}": "accepted"}
                # 3 once a payee is owed. `check_ended` allows no other item.
                assert {run.result() for run in runs} <= {(0, ""), (3, "")}
        wait_until(lambda: not world.judge.serve() and world.statuses() == ending)
        watcher.terminate()
        assert watcher.result() == (0, "")
    world.check_ended(ending)


def cut_off(world):
    """The server drops the sessions that hold locks, as it does when their host stops answering."""
    holders = (
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' "
        "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    )
    with world.bridge.ledger.read() as conn:
        assert conn.execute(text(holders)).all()
    world.wait_for_the_turn()


def points_in_turn(world):
    """Where a run is between taking its turn and recording that its file is sent."""
    with Process(world.office, "run") as run:
        run.advance_to(str(TURN_TAKEN))
        first = len(run.points) - 1
        run.advance_to("after name INPUT in the outbox")
        run.advance_to("after commit the ledger")
        return range(first, len(run.points) - 1)


@pytest.mark.slow
def test_a_host_that_loses_its_lock_in_mid_send_does_no_harm_when_it_goes_on(shared, stride):
    scene = scenarios.sending(shared)
    host, start = another_host(shared.office, archive=shared.bridge.archive.root), shared.snapshot()
    points = points_in_turn(shared)
    for index in points[::stride]:
        shared.wait_for_the_turn()
        shared.rewind(start)
        with Process(host, "run") as stale:
            print("Cut off", stale.advance(index))
            cut_off(shared)
            # Inside the rename it also has the outbox's own lock, for which the other host would wait.
            if stale.point.step != "name INPUT in the outbox":
                shared.run()
                shared.judge.serve()
            assert "Unexpected" not in stale.finish().errors
        scenarios.carry_on(shared)
        shared.check_ended(scene.ending)


@pytest.mark.slow
@pytest.mark.parametrize("opened", [False, True], ids=["before opening", "before filling"])
def test_a_cut_off_hosts_upload_is_not_taken_for_that_of_the_host_that_took_over(shared, opened):
    """The second host dies at each of its own points, and only then does the first upload its copy."""
    scene = scenarios.sending(shared)
    host, start = another_host(shared.office, archive=shared.bridge.archive.root), shared.snapshot()
    its_points = points_of(host, "run")
    last_before_upload = its_points.index(("before", "fill INPUT.part in the outbox")) - 1
    if not opened:
        # Two commits later: the ids are recorded, and so is the start of an upload.
        last_before_upload = its_points.index(("after", "name INPUT.ids in the archive")) + 4
    asked = {}
    for count in itertools.count():
        shared.rewind(start)
        with Process(host, "run") as stale:
            stale.advance(last_before_upload)
            (flight,) = shared.flights()
            assert (flight.uploads, len(shared.at_the_bank())) == (1, opened)
            cut_off(shared)
            with dying_after(count) as points:
                exchange(shared.bridge, "main")
            print("The second host came to", points[-1])
            for offer in shared.judge.look():
                shared.judge.answer(offer)
            stale.finish()
        shared.judge.look()
        aftermath = shared.snapshot()
        for hour in (9, 16):
            shared.rewind(aftermath)
            run_before_the_reply_comes(shared, hour)
            scenarios.carry_on(shared, after_closing=hour == 16)
            if shared.flights():
                give_up_what_never_went(shared)
                asked[count] = str(points[-1])
            shared.check_ended(scene.ending)
        if len(points) <= count:
            break
    # It removed the other's temporary file and died before saying so, which looks just like a rename.
    assert (
        list(asked.values()) == ["after remove INPUT.part in the outbox", "before commit the ledger"] * opened
    )


def give_up_what_never_went(world):
    world.office.wait(hours=1)
    assert "reply_overdue" in world.attention_kinds()
    assert world.judge.offers == []
    in_flight.give_up(world.bridge, SYSTEM, "main", "The bank never had it")
    world.exchange()


def run_before_the_reply_comes(world, hour):
    """So the run has only the outbox to go by."""
    world.office.now = world.office.now.replace(hour=hour)
    world.run()
    assert all(world.statuses()[id] == "submitted" for id in world.judge.used_up())
    for offer in world.judge.answered:
        world.judge.deliver_reply(offer)


def test_a_host_without_the_archive_sends_nothing_of_a_file_that_another_built(shared):
    scene = scenarios.sending(shared)
    with Process(shared.office, "run") as run:
        run.advance_to("before name INPUT.ids in the archive")
    shared.wait_for_the_turn()

    host = another_host(shared.office)
    assert "seal key" in host("run", exit=1).stderr
    host.settings["seal_key_file"] = str(shared.bridge.archive.root / ".seal-key")
    assert "missing from the archive" in host("run", exit=1).stderr
    assert shared.at_the_bank() == []
    scenarios.carry_on(shared)
    shared.check_ended(scene.ending)
