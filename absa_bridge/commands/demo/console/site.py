"""The demo's installation: its ledger, its users, its simulated banks, and a clock of its own."""

import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path

import yaml

from absa_bridge.actors import Actor, Role, shell_user
from absa_bridge.bridge import Bridge
from absa_bridge.clock import ZONE
from absa_bridge.commands.demo.console import companies
from absa_bridge.commands.demo.installation import environment
from absa_bridge.jobs.runner import run_once
from absa_bridge.operations.sign_in import sign_in
from absa_bridge.operations.users import add_user
from absa_bridge.settings.loader import FILE_NAME, load_settings
from absa_bridge.simulator.folder import bank_in
from absa_bridge.simulator.openg2p import Mapper, bank_account
from absa_bridge.simulator.payout_bank import PayoutBank

# From 09:30, so that the clock never reaches the hours before a cut-off, in which no enquiry goes.
LONGEST_MORNING = timedelta(hours=2, minutes=25)


class DemoClock:
    """It stands where it is put, until it is started."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._started: float | None = None

    def __call__(self) -> datetime:
        passed = 0 if self._started is None else time.monotonic() - self._started
        return self._now + min(timedelta(seconds=passed), LONGEST_MORNING)

    def set(self, day: date, hour: str) -> None:
        self._now = datetime.fromisoformat(f"{day} {hour}").replace(tzinfo=ZONE)

    def wait(self, minutes: int) -> None:
        self._now += timedelta(minutes=minutes)

    def start(self) -> None:
        self._started = time.monotonic()


class Site:
    def __init__(self, folder: Path, bridge: Bridge, clock: DemoClock) -> None:
        self.folder, self.bridge, self.clock = folder, bridge, clock
        self.passwords = {name: f"{name}-{secrets.token_hex(3)}" for name in companies.USERS}
        self.banks = {
            name: bank_in(folder / "bank" / name, one.client_code, one.client_name, one.mode, now=clock)
            for name, one in bridge.settings.profiles.items()
        }
        for company in companies.COMPANIES:
            for number, rand in company.accounts.values():
                self.banks[company.profile].open_account(companies.OWN_BRANCH, number, rand * 100)

    def add_users(self) -> None:
        for name, role in companies.USERS.items():
            add_user(self.bridge, shell_user(), name, [role], None, self.passwords[name])

    def sign_in(self, role: Role) -> Actor:
        name = next(name for name, its in companies.USERS.items() if its == role)
        return sign_in(self.bridge, name, self.passwords[name])

    def run(self, *, shared_jobs: bool = True) -> bool:
        return run_once(self.bridge, list(self.banks), shared_jobs=shared_jobs)

    def answer(self) -> bool:
        """Whether any bank had something to answer."""
        return bool([file for bank in self.banks.values() for file in bank.process() + bank.send_answers()])


@contextmanager
def installed(folder: Path, url: str, now: datetime) -> Iterator[Site]:
    clock, key = DemoClock(now), secrets.token_hex(16)
    with (
        Mapper() as mapper,
        PayoutBank(key, clock) as payout_bank,
        environment({companies.PAYOUTS_KEY_VARIABLE: key}),
    ):
        mapper.addresses = {
            one.code: bank_account(one.account_number, one.branch_code) for one in companies.STUDENTS
        }
        settings = companies.settings(mapper.resolve_url, payout_bank.url) | {"console_url": url}
        (folder / FILE_NAME).write_text(yaml.safe_dump(settings, sort_keys=False))
        with closing(Bridge(load_settings(folder / FILE_NAME), clock)) as bridge:
            yield Site(folder, bridge, clock)
