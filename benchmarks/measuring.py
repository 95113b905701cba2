"""A temporary installation whose commands run as real processes, timed and weighed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from argparse import Namespace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import yaml

from absa_bridge.clock import VARIABLE, ZONE
from absa_bridge.settings.loader import FILE_NAME, TEMPLATE
from absa_bridge.simulator.bank import Bank

COMMAND = [sys.executable, str(Path(__file__).parents[1] / "cli.py")]
OPTIONS = Namespace(size=1.0, against=None)
"""From the command line."""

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
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU), {self.megabytes:.0f} MB"


def scaled(count: int) -> int:
    return max(round(count * OPTIONS.size), 1)


class Site:
    """Change `settings` and `now` at will. `bank` answers through folders when it is told to."""

    peaks: ClassVar[dict[str, float]] = {}
    """The most megabytes that each command has taken."""

    def __init__(self, command: list[str] = COMMAND) -> None:
        self.command = command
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
        self.close()

    def close(self) -> None:
        self._temporary.cleanup()

    def next_weekday(self) -> None:
        self.now += timedelta(days=3 if self.now.isoweekday() == 5 else 1)

    def environment(self) -> dict[str, str]:
        (self.folder / FILE_NAME).write_text(yaml.safe_dump(self.settings))
        return os.environ | {
            "ABSA_BRIDGE_CONFIG": str(self.folder / FILE_NAME),
            VARIABLE: self.now.isoformat(),
            # An installed program has its bytecode.
            "PYTHONDONTWRITEBYTECODE": "",
        }

    def time(self, *arguments: object) -> Cost:
        cost, name = self.time_process([*self.command, *map(str, arguments)]), str(arguments[0])
        self.peaks[name] = max(self.peaks.get(name, 0), cost.megabytes)
        return cost

    def median(self, *arguments: object, of: int = 5) -> float:
        """The seconds of a command that changes nothing."""
        return statistics.median(self.time(*arguments).seconds for _ in range(of))

    def time_process(self, command: list[str]) -> Cost:
        return Cost(*map(float, self.run_process([sys.executable, "-c", METER, *command]).split()))

    def output(self, *arguments: object) -> str:
        return self.run_process([*self.command, *map(str, arguments)])

    def count(self, status: str) -> int:
        return json.loads(self.output("status", "--json"))["payments"][status]

    def run_process(self, command: list[str]) -> str:
        done = subprocess.run(command, env=self.environment(), capture_output=True, text=True, check=False)
        if done.returncode not in (0, 3):
            raise RuntimeError(f"{command[-3:]} failed: {done.stderr}")
        return done.stdout
