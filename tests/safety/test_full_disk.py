"""The disk fills at each point of a run. The kernel itself refuses the writes, through RLIMIT_FSIZE."""

import os
import subprocess
import sys
from functools import partial

import pytest
from sqlalchemy import text

from absa_bridge.errors import Unavailable
from tests.safety import scenarios
from tests.safety.installation import World
from tests.safety.stepped_process import Process, points_of
from tests.support.office import ROOT, Office, payment, wait_until
from tests.support.servers import PostgresServer, find_program

LOG_WRITER = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"
WRITERS = f"{LOG_WRITER} OR backend_xid IS NOT NULL"


@pytest.mark.slow
def test_a_run_on_a_full_disk_says_so_and_the_next_one_finishes(world):
    scene = scenarios.applying(world)
    start = world.snapshot()
    points = points_of(world.office, "run")
    complaints = []
    for index, point in enumerate(points):
        world.rewind(start)
        with Process(world.office, "run") as run:
            run.advance(index)
            run.fill_disk()
            status, errors = run.finish()
        print(f"Full {point}: {errors}")
        assert (status, bool(errors)) in [(3, False), (1, True)], "a payee is owed, or it failed"
        assert "Unexpected" not in errors
        assert "disk I/O error" not in errors
        assert not errors or str(world.office.folder) in errors, "it does not say what is full"
        complaints.append(errors)
        scenarios.carry_on(world, bank_first=True)
        world.check_ended(scene.ending)

    assert any("INPUT" in errors and ".part" in errors for errors in complaints), "the outbox never filled"
    assert any(str(world.bridge.archive.root / ".scratch") in errors for errors in complaints), (
        "nor the archive"
    )
    on_this_disk = world.office.settings["database"].startswith("sqlite")
    assert (
        any("ledger.db cannot be used: the disk is full" in errors for errors in complaints) == on_this_disk
    )


@pytest.mark.slow
def test_a_postgres_server_that_cannot_write_its_log_loses_nothing(tmp_path):
    """It stops at once, at each commit of a send in turn, and then recovers as from a crash."""
    prlimit = find_program("prlimit", "util-linux")
    with PostgresServer() as server, Office(tmp_path, server.create_database()) as office:
        world = World(office)
        scene = scenarios.sending(world)
        start = world.snapshot()
        commits = writing_commits(world)
        print(len(commits), "commits")
        assert len(commits) >= 6
        for index in commits:
            world.rewind(start)
            with Process(office, "run") as run:
                run.advance(index)
                pids = process_ids(world, WRITERS)
                for pid in pids:
                    limiting = server.spawn([prlimit, "--pid", pid, "--fsize=100"], subprocess.DEVNULL)
                    limiting.wait()
                status, errors = run.finish()
            assert status == 1
            assert "cannot be used" in errors
            wait_until(partial(has_restarted, world, pids))
            scenarios.carry_on(world, bank_first=True)
            world.check_ended(scene.ending)


def writing_commits(world):
    """By their place among a run's points. A transaction that only keeps other writers out needs no log."""
    found = []
    with Process(world.office, "run") as run:
        while run.advance():
            if run.point == ("before", "commit the ledger") and len(process_ids(world, WRITERS)) > 1:
                found.append(len(run.points) - 1)
    return found


def process_ids(world, query):
    with world.bridge.ledger.read() as conn:
        return set(conn.scalars(text(query)))


def has_restarted(world, old_pids):
    """It may still answer for a moment after one of its processes has failed."""
    try:
        return bool(process_ids(world, LOG_WRITER) - old_pids)
    except Unavailable:
        return False


REALLY_FULL = """
mount -t tmpfs -o size=20m none disk || exit 77
"$@" status > /dev/null
rm -f disk/ledger.db-shm
cat /dev/zero > disk/filler 2> /dev/null
for command in status "import payments-1.csv" "keys create k --role read"; do "$@" $command 2>&1; done
rm disk/filler
"$@" import payments-1.csv
"""


@pytest.mark.slow
def test_a_disk_that_is_really_full_is_called_that(sqlite_office):
    """A small disk of its own, which only this process sees."""
    office, unshare = sqlite_office, [find_program("unshare", "util-linux"), "--map-root-user", "--mount"]
    (office.folder / "disk").mkdir()
    office.settings |= {"database": "sqlite:///disk/ledger.db", "archive": "disk/archive"}
    office.csv(payment("P1"))
    command = [*unshare, "sh", "-c", REALLY_FULL, "sh", sys.executable, ROOT / "cli.py"]
    environment = os.environ | office.environment()
    done = subprocess.run(command, cwd=office.folder, env=environment, capture_output=True, text=True)
    if done.returncode == 77 or done.stderr.startswith("unshare:"):
        pytest.skip("this user may not mount a disk")
    assert ["the disk is full" in line for line in done.stdout.splitlines()[:3]] == [True] * 3, done.stdout
    assert done.returncode == 0, done.stderr
