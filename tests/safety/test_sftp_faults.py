"""The line to the bank fails in mid-send or mid-fetch, and cron simply runs again."""

import pytest

from absa_bridge.exchange.job import exchange
from absa_bridge.exchange.transport import TransportError
from tests.safety import scenarios
from tests.support.faulty_sftp import FaultySftpServer

SILENCES = {
    "silent at login": lambda server: server.go_silent("login"),
    "silent in mid-upload": lambda server: server.go_silent("write"),
    "silent instead of renaming": lambda server: server.go_silent("rename"),
    "renames and falls silent": lambda server: server.lose_rename_answer(silently=True),
}
FAULTS = SILENCES | {
    "drops in mid-download": lambda server: server.drop("read"),
    "drops instead of removing": lambda server: server.drop("remove"),
    "drops in mid-upload": lambda server: server.drop_mid_upload(),
    "drops instead of renaming": lambda server: server.drop("rename"),
    "renames and drops": lambda server: server.lose_rename_answer(),
    "has a full disk": lambda server: server.fill_disk(),
}


@pytest.fixture
def server(office):
    with FaultySftpServer(office.outbox.parent) as server:
        key_file, known_hosts = server.write_client_files(office.folder)
        office.profile["transport"] = {
            "kind": "sftp",
            **{name: getattr(server, name) for name in ("host", "port", "user")},
            **{"key_file": str(key_file), "known_hosts": str(known_hosts), "outbox": "in", "inbox": "out"},
        }
        yield server


def strike(world, server, fault):
    """One pass that the fault spoils. Only a silence has a short timeout, which load can trip too early."""
    start = world.snapshot()
    for seconds in (1, 4, 16) if fault in SILENCES else (60,):
        world.office.profile["transport"]["timeout"] = f"{seconds}s"
        FAULTS[fault](server)
        with pytest.raises(TransportError):
            exchange(world.office.bridge(), "main")
        if not server.armed:
            return
        world.rewind(start)
    pytest.fail("the fault never struck")


@pytest.mark.parametrize(
    "fault", [pytest.param(one, marks=[pytest.mark.slow] * (one in SILENCES)) for one in FAULTS]
)
def test_the_next_run_finishes_what_a_failed_line_left(server, world, fault):
    scene = scenarios.applying(world)
    strike(world, server, fault)
    world.judge.look()
    scenarios.carry_on_in_every_way(world, scene)
