"""A simulated bank that lives in one folder: `in`, `out`, its state and its keys."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.common import Mode
from absa_bridge.simulator.bank import Bank
from absa_bridge.simulator.sftp_server import Quirk, SftpServer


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
def serving(folder: Path, port: int = 0, quirks: Iterable[Quirk] = ()) -> Iterator[SftpServer]:
    """Serves the folder on loopback, and writes `client_key` and `known_hosts` there for the client."""
    with SftpServer(folder, port=port, host_key_file=folder / "host_key", quirks=quirks) as server:
        server.write_client_files(folder)
        yield server


def quirks_named(names: Iterable[str]) -> list[Quirk]:
    try:
        return [Quirk(name) for name in names]
    except ValueError:
        text = f"The simulated server's behaviours are: {', '.join(Quirk)}."
        raise InvalidInput(text, code="no_such_behaviour") from None


def collect(server: SftpServer, bank: Bank) -> list[Path]:
    """Answers what was taken or is waiting, but not during an upload, which may be under its final name."""
    with server.changing:
        if server.uploads:
            return []
        for taken in server.root.glob("taken/*"):
            # An empty one is `doctor`'s.
            if taken.stat().st_size:
                taken.replace(bank.inbox / f"INPUT.taken.{taken.name}")
        return bank.process()
