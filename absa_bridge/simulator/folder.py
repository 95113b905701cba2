"""A simulated bank that lives in one folder: `in`, `out`, its state and its keys."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from absa_bridge.formats.common import Mode
from absa_bridge.simulator.bank import Bank
from absa_bridge.simulator.sftp_server import SftpServer


def bank_in(
    folder: Path, client_code: str, client_name: str, mode: Mode, *, now: Callable[[], datetime]
) -> Bank:
    for name in ("in", "out"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    return Bank(
        folder / "in",
        folder / "out",
        client_code=client_code,
        client_name=client_name,
        mode=mode,
        now=now,
        state_file=folder / "state.json",
    )


@contextmanager
def serving(folder: Path, port: int = 0) -> Iterator[SftpServer]:
    """Serves the folder on loopback, and writes `client_key` and `known_hosts` there for the client."""
    with SftpServer(folder, port=port, host_key_file=folder / "host_key") as server:
        server.write_client_files(folder)
        yield server
