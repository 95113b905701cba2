"""A client's installation and its simulated bank, driven through the real commands."""

import csv
import json
import os
import subprocess
import sys
import time
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import yaml
from typer.testing import CliRunner

from absa_bridge.bridge import Bridge
from absa_bridge.clock import ZONE
from absa_bridge.commands.app import app
from absa_bridge.errors import BridgeError
from absa_bridge.settings.loader import load_settings
from absa_bridge.simulator.bank import Bank
from tests.support.forks import ForkedCommand
from tests.support.templates import copy_sqlite_template

ROOT = Path(__file__).parents[2]
WEDNESDAY_MORNING = datetime(2027, 2, 3, 9, 0, tzinfo=ZONE)
SQLITE = "sqlite:///ledger.db"
PASSWORD = "correct horse"
OWN_BRANCH, OWN_ACCOUNT = "632005", "4034186661"


def profile(client_code="07001", folder="bank"):
    return {
        "client_code": client_code,
        "client_name": "KAROO RENTALS PTY LTD",
        "short_name": "KAROO RENT",
        "mode": "live",
        "transport": {"kind": "folder", "outbox": f"{folder}/in", "inbox": f"{folder}/out"},
        "accounts": {"operating": {"branch_code": OWN_BRANCH, "account_number": OWN_ACCOUNT}},
        "services": {
            "eft": {
                "user_code": "K101",
                "account": "operating",
                "hours": {
                    "weekday": "06:00-16:00",
                    "saturday": "06:00-10:00",
                    "sunday_holiday": "06:00-09:00",
                },
            },
            "debit_order": {
                "user_code": "K202",
                "account": "operating",
                "hours": {"weekday": "06:00-14:00", "saturday": "06:00-08:00"},
            },
        },
    }


def payment(id, **changes):
    """A row whose reference is its id, which is how the bank's record names it."""
    row = {"id": id, "kind": "eft", "account_name": "A Naidoo", "branch_code": "250655"}
    return row | {"account_number": "62000000001", "amount": "19.99", "reference": id} | changes


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return result


class Office:
    """`office("hold", "P1", "--reason", "why")` runs a command in this process and checks its exit status.

    Change `settings` or `now` at will: each command reads them anew. With `migrated`, the first command finds
    an SQLite ledger that has its tables already.
    """

    def __init__(self, folder, database=SQLITE, *, migrated=True):
        self.folder = folder
        self.config = folder / "absa-bridge.yaml"
        self.now = WEDNESDAY_MORNING
        self.settings = {"database": database, "rehearsal": True, "profiles": {"main": profile()}}
        self.profile = self.settings["profiles"]["main"]
        self.bank = self.add_bank("07001", "bank")
        self.outbox, self.inbox = self.bank.inbox, self.bank.outbox
        self._numbers = count(1)
        self._needs_template = migrated
        self._dumped = None, None
        self._bridges = []
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.communicate()
        for bridge in self._bridges:
            bridge.close()

    def add_bank(self, client_code, folder):
        folders = self.folder / folder / "in", self.folder / folder / "out"
        for path in folders:
            path.mkdir(parents=True)
        name = "KAROO RENTALS PTY LTD"
        return Bank(*folders, client_code=client_code, client_name=name, mode="live", now=lambda: self.now)

    def at(self, moment):
        self.now = datetime.fromisoformat(moment).replace(tzinfo=ZONE)

    def wait(self, **time):
        self.now += timedelta(**time)

    def environment(self):
        ledger = self.folder / "ledger.db"
        if self._needs_template and self.settings.get("database") == SQLITE and not ledger.exists():
            copy_sqlite_template(ledger)
        self._needs_template = False
        if self._dumped[0] != repr(self.settings):
            self._dumped = repr(self.settings), yaml.safe_dump(self.settings, sort_keys=False)
        text = self._dumped[1]
        if not self.config.exists() or self.config.read_text() != text:
            self.config.write_text(text)
        return {"ABSA_BRIDGE_CONFIG": str(self.config), "ABSA_BRIDGE_NOW": self.now.isoformat()}

    def __call__(self, *arguments, exit=(0, 3), input=None, env=None):
        env = self.environment() | (env or {})
        result = CliRunner().invoke(app, list(map(str, arguments)), env=env, input=input)
        assert "Unexpected" not in result.stderr, result.stderr
        assert result.exception is None or isinstance(result.exception, SystemExit), result.exception
        assert result.exit_code in (exit if isinstance(exit, tuple) else (exit,)), result.output
        return result

    def refusal(self, *arguments, **options):
        """The code with which the command is refused."""
        error = self(*arguments, exit=1, **options).exception
        while not isinstance(error, BridgeError):
            error = error.__context__
        return error.code

    def add_user(self, name, *roles, profiles=()):
        """From the shell. Gives the office as that user: `thandi("hold", ...)`, `thandi.queue(...)`."""
        options = [f"--role={role}" for role in roles] + [f"--profile={one}" for one in profiles]
        self("users", "add", name, *options, "--password-stdin", input=PASSWORD, exit=0)
        return self.as_user(name)

    def as_user(self, name, password=PASSWORD):
        return SignedIn(self, name, password)

    def start(self, *arguments, env=None, script=ROOT / "cli.py", **options):
        """A real process, killed at the end of the test if it still runs."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [sys.executable, str(script), *map(str, arguments)]
        process = subprocess.Popen(command, env=os.environ | self.environment() | (env or {}), **options)
        self._processes.append(process)
        return process

    def fork(self, *arguments, log):
        """Quicker than `start`, but the process has imported most of the program already."""
        self._processes.append(ForkedCommand(arguments, os.environ | self.environment(), log))
        return self._processes[-1]

    def bridge(self):
        """For calling jobs and reading tables directly. It follows `now`."""
        self.environment()
        self._bridges.append(Bridge(load_settings(self.config), lambda: self.now))
        return self._bridges[-1]

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def csv(self, *rows):
        path = self.folder / f"payments-{next(self._numbers)}.csv"
        with path.open("w", newline="", encoding="utf-8") as stream:
            writer = csv.DictWriter(stream, list(dict.fromkeys(name for row in rows for name in row)))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def queue(self, *rows, exit=0):
        return self("import", self.csv(*rows), exit=exit)

    def exchange(self):
        """Runs, and lets the bank answer, until nothing more is sent."""
        self.bank.process()
        self("run")
        while self.bank.process():
            self("run")

    def pay(self, *rows):
        self.queue(*rows)
        self.exchange()

    def restore(self, backup):
        """Of an SQLite ledger. The archive stays."""
        for path in self.folder.glob("ledger.db-*"):
            path.unlink()
        backup.replace(self.folder / "ledger.db")

    def payment(self, id):
        return self.json("show", id)

    def statuses(self):
        return {one["id"]: one["status"] for one in self.json("list")}

    def attention(self):
        return self.json("status")["attention"]

    def attention_kinds(self):
        return sorted(item["kind"] for item in self.attention())

    def state(self):
        return self.json("status")["profiles"]["main"]

    def numbers(self, service="eft"):
        numbers = self.json("numbers", "show")["main"]
        chain = numbers["services"][service]
        return numbers["transmission"], chain["generation"], chain["sequence"]

    def paid(self):
        """The references of what the bank paid, by its own record."""
        return [one.reference for one in self.bank.paid]


class SignedIn:
    """Runs an office's commands with `--user`."""

    def __init__(self, office, name, password):
        self.office, self.name, self.password = office, name, password
        self.csv = office.csv

    def __call__(self, *arguments, env=None, **options):
        env = {"ABSA_BRIDGE_PASSWORD": self.password} | (env or {})
        return self.office("--user", self.name, *arguments, env=env, **options)

    def actor(self, bridge):
        """For calling operations directly."""
        from absa_bridge.operations.sign_in import sign_in

        return sign_in(bridge, self.name, self.password)

    json = Office.json
    refusal = Office.refusal
    queue = Office.queue
    payment = Office.payment
    statuses = Office.statuses
    attention = Office.attention
