"""A race in which the overlap is arranged, and not left to luck."""

import copy
from contextlib import nullcontext

from absa_bridge.exchange.job import exchange
from tests.safety import scenarios
from tests.safety.crash_points import Point
from tests.safety.stepped_process import TURN_REFUSED, TURN_TAKEN, Process
from tests.support.office import Office

BOOKKEEPING = {Point("before", "commit the ledger"), Point("after", "commit the ledger")}


def another_host(office, archive="archive"):
    """It shares the database and the bank, and has a folder of its own."""
    host = Office(office.folder / "another-host")
    host.settings = copy.deepcopy(office.settings) | {"archive": str(archive)}
    host.settings["profiles"]["main"]["transport"] |= {
        "outbox": str(office.outbox),
        "inbox": str(office.inbox),
    }
    return host


def race(world, first_command, rivals_command, *, rivals_office=None, sabotage=nullcontext, stride=1):
    """The first applies a REPLY and sends a file. At each of its points, a rival must do nothing."""
    scene = scenarios.applying(world)
    overlaps = 0
    with Process(world.office, first_command, sabotage=sabotage) as first:
        first.advance_to(str(TURN_TAKEN))
        while not (world.judge.waiting() and first.point == ("after", "commit the ledger")):
            before = world.at_the_bank(), world.statuses(), world.flights()
            if first.writing or overlaps % stride:
                # Only the rival's exchange. During a write, a whole command would queue for its bookkeeping.
                assert not exchange(world.bridge, "main"), "the rival took the profile"
            else:
                _try(world, rivals_office or world.office, rivals_command, sabotage)
            assert (world.at_the_bank(), world.statuses(), world.flights()) == before, "the rival interfered"
            overlaps += 1
            first.advance()
            world.judge.look()
        _let_end(world, first, first_command)
    print(overlaps, "overlaps")
    scenarios.carry_on(world)
    world.check_ended(scene.ending)


def _try(world, office, command, sabotage):
    with Process(office, command, sabotage=sabotage) as rival:
        assert rival.advance() in (TURN_TAKEN, TURN_REFUSED)
        rival.advance()
        assert rival.point in {TURN_REFUSED, *BOOKKEEPING}, f"the rival interfered: {rival.point}"
        _let_end(world, rival, command)


def _let_end(world, process, command):
    if command == "watch":
        process.terminate()
    process.let_go()
    ended = process.result()
    # Once the REPLY is applied, the rejected payment's payee is owed, and `run` says so.
    is_owed = "rejected" in world.statuses().values()
    assert ended == (3 if is_owed and command == "run" else 0, "")
