"""A folder with settings, a simulated bank behind real SFTP, and a clock that the demo sets."""

import io
import json
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stdout
from datetime import datetime
from pathlib import Path
from typing import Any

import typer
import yaml
from rich.console import Console
from rich.text import Text

from absa_bridge.clock import VARIABLE, ZONE
from absa_bridge.errors import BridgeError, Refused
from absa_bridge.settings.loader import FILE_NAME, TEMPLATE
from absa_bridge.simulator.bank import Bank
from absa_bridge.simulator.folder import bank_in, serving
from absa_bridge.simulator.sftp_server import SftpServer

MARKER = ".demo"


class Installation:
    """Change `settings` at will: each command reads them anew."""

    def __init__(self, commands: Any, folder: Path, shown_as: Path) -> None:
        self._commands = commands
        self._console = Console(highlight=False, soft_wrap=True)
        self.folder = folder
        self.shown_as = shown_as
        self.now = datetime(2027, 2, 3, 9, 0, tzinfo=ZONE)
        self.settings: dict[str, Any] = {"rehearsal": True} | yaml.safe_load(TEMPLATE.read_text())
        self.profile: dict[str, Any] = self.settings["profiles"]["main"]
        # In test mode the bank would not check the transmission number.
        self.profile["mode"] = "live"
        identity = (self.profile[name] for name in ("client_code", "client_name", "mode"))
        self.bank: Bank = bank_in(folder / "bank", *identity, now=lambda: self.now)

    def at(self, moment: str) -> None:
        self.now = datetime.fromisoformat(moment).replace(tzinfo=ZONE)

    def say(self, text: str) -> None:
        self._console.print()
        self._console.print(Text(f"{self.now:%a %d %b %H:%M}  {text}", style="bold"))

    def run(self, *arguments: object) -> None:
        """Shows a command, and runs it through the code that the real one runs."""
        words = list(map(str, arguments))
        self._console.print(Text(f"$ absa-bridge {shlex.join(words)}", style="cyan"))
        self._invoke(words)

    def ask(self, *arguments: str) -> Any:
        """A command's JSON, with nothing shown."""
        with redirect_stdout(io.StringIO()) as printed:
            self._invoke([*arguments, "--json"])
        return json.loads(printed.getvalue())

    def write_settings(self) -> None:
        (self.folder / FILE_NAME).write_text(yaml.safe_dump(self.settings, sort_keys=False))

    def _invoke(self, words: list[str]) -> None:
        self.write_settings()
        with environment({VARIABLE: self.now.isoformat()}), chdir(self.folder):
            status = self._commands.main(
                ["--config", FILE_NAME, *words], "absa-bridge", standalone_mode=False
            )
        if status not in (None, 0, 3):
            raise BridgeError(f"The demo stopped, because `{words[0]}` failed.")


@contextmanager
def installed(ctx: typer.Context, folder: Path) -> Iterator[Installation]:
    clear(folder)
    site = Installation(ctx.find_root().command, folder.absolute(), folder)
    on_disk = site.profile["transport"]
    with serving(site.folder / "bank") as server:
        site.profile["transport"] = _over_sftp(server)
        try:
            yield site
        finally:
            # The server ends with the demo. Its folders stay, so the settings go on working without it.
            site.profile["transport"] = on_disk
            site.write_settings()


def _over_sftp(server: SftpServer) -> dict[str, object]:
    login = {"host": server.host, "port": server.port, "user": server.user}
    files = {"key_file": "bank/client_key", "known_hosts": "bank/known_hosts"}
    return {"kind": "sftp", **login, **files, "outbox": "in", "inbox": "out"}


def clear(folder: Path) -> None:
    """Only a folder that a demo made is ever emptied."""
    if (folder / MARKER).exists():
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    elif folder.exists() and any(folder.iterdir()):
        raise Refused(
            f"{folder} is not empty, and is not an earlier demo. Name another folder with --dir.",
            code="folder_not_empty",
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).write_text("The next `absa-bridge demo` in this folder empties it.\n")


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = os.environ.copy()
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
