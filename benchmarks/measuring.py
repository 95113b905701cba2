"""A temporary installation whose commands run as real processes, timed and weighed."""

import os
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from absa_bridge.clock import VARIABLE, ZONE
from absa_bridge.settings.loader import FILE_NAME, TEMPLATE
from absa_bridge.simulator.bank import Bank

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "cli.py")]

# A child's peak memory starts at its parent's, so a small process stands between us and the command.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(time.perf_counter() - start, megabytes, used.ru_utime + used.ru_stime)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


class Site:
    """Change `settings` and `now` at will. `bank` answers through folders when it is told to."""

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="absa-bridge-bench-")
        self.folder = Path(self._temporary.name)
        self.now = datetime(2027, 2, 3, 9, 0, tzinfo=ZONE)
        self.settings: dict[str, Any] = yaml.safe_load(TEMPLATE.read_text()) | {"rehearsal": True}
        profile = self.settings["profiles"]["main"]
        profile["mode"] = "live"
        folders = [self.folder / profile["transport"][name] for name in ("outbox", "inbox")]
        for folder in folders:
            folder.mkdir(parents=True)
        identity = {name: profile[name] for name in ("client_code", "client_name", "mode")}
        self.bank = Bank(*folders, **identity, now=lambda: self.now, keep_paid=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def environment(self) -> dict[str, str]:
        (self.folder / FILE_NAME).write_text(yaml.safe_dump(self.settings))
        return os.environ | {
            "ABSA_BRIDGE_CONFIG": str(self.folder / FILE_NAME),
            VARIABLE: self.now.isoformat(),
        }

    def time(self, *arguments: object) -> Cost:
        return self.time_process([*COMMAND, *map(str, arguments)])

    def time_process(self, command: list[str]) -> Cost:
        return Cost(*map(float, self._run([sys.executable, "-c", METER, *command]).split()))

    def output(self, *arguments: object) -> str:
        return self._run([*COMMAND, *map(str, arguments)])

    def _run(self, command: list[str]) -> str:
        done = subprocess.run(command, env=self.environment(), capture_output=True, text=True, check=False)
        if done.returncode not in (0, 3):
            raise RuntimeError(f"{command[-3:]} failed: {done.stderr}")
        return done.stdout
