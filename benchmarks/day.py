"""A full day at the bank's ceiling beside the floor, and how the time grows with the work."""

import atexit
import random
import shutil
import sys
from functools import cache
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.measuring import Cost, Site, scaled

FLOOR = Path(__file__).with_name("floor.py")
REQUESTS, EACH, UNPAIDS = 999, 1000, 100_000
TURNS = 3
# A fifth each. One of them puts its accounts on the stop list.
UNPAID_REASONS = ("002", "006", "012", "018", "026")
FIRST_NAMES = ("Thandi", "Pieter", "Aisha", "Sipho", "Lerato", "Johan", "Naledi", "Kabelo", "Fatima", "Zoë")
SURNAMES = ("Naidoo", "Dlamini", "van der Merwe", "Mokoena", "Botha", "Khumalo", "Pillay", "O'Brien", "Nkosi")
BRANCHES = ("250655", "632005", "051001", "198765", "470010")


def write_payments(path: Path, requests: int, each: int, day: int, kind: str = "eft") -> list[str]:
    """Returns their accounts."""
    chance = random.Random(day)
    accounts = []
    with path.open("w", encoding="utf-8") as out:
        print("id,kind,account_name,branch_code,account_number,amount,reference,request", file=out)
        for number in range(requests * each):
            name = f"{chance.choice(FIRST_NAMES)} {chance.choice(SURNAMES)}"
            accounts.append(str(chance.randrange(10**9, 10**11)))
            account = f"{chance.choice(BRANCHES)},{accounts[-1]}"
            amount = f"{chance.randrange(50, 9000)}.{chance.randrange(100):02}"
            id, request = f"P{day}-{number:07}", f"R{day}-{number // each}"
            print(f"{id},{kind},{name},{account},{amount},INV {number},{request}", file=out)
    return accounts


def work_a_day(
    site: Site, requests: int, each: int, day: int = 1, *, kind: str = "eft", unpaid: float = 0
) -> dict[str, Cost]:
    """Imports, sends and applies the REPLY. The bank keeps the share `unpaid` for its next OUTPUT."""
    path = site.folder / "payments.csv"
    accounts = write_payments(path, requests, each, day, kind)
    scattered = random.Random(0).sample(accounts, round(len(accounts) * unpaid))
    site.bank.state.unpaid_accounts = dict(zip(scattered, cycle(UNPAID_REASONS)))
    site.output("status")
    costs = {"import": site.time("import", path)} | send_and_apply(site, requests * each)
    site.bank.state.unpaid_accounts = {}
    return costs


def send_and_apply(site: Site, count: int) -> dict[str, Cost]:
    """The bank's own time is left out."""
    before = site.count("accepted")
    sending = site.time("run")
    (reply,) = site.bank.process()
    shutil.copyfile(reply, site.folder / "reply")
    applying = site.time("run")
    if (accepted := site.count("accepted") - before) != count:
        raise RuntimeError(f"{accepted} payments were accepted, not {count}.")
    return {"send": sending, "apply": applying}


def seconds(costs: dict[str, Cost]) -> float:
    return sum(cost.seconds for cost in costs.values())


def quick_commands(site: Site) -> str:
    commands = {"run": ["run"], "status": ["status"], "show": ["show", "P1-0000007"]}
    return ", ".join(f"`{name}` {site.median(*words):.2f} s" for name, words in commands.items())


class Turn(NamedTuple):
    """A day, and the floor straight after it. A shared machine's speed changes from minute to minute."""

    costs: dict[str, Cost]
    floor: Cost

    @property
    def ratio(self) -> float:
        return seconds(self.costs) / self.floor.seconds


def take_turn(site: Site) -> Turn:
    costs = work_a_day(site, scaled(REQUESTS), EACH, unpaid=UNPAIDS / REQUESTS / EACH)
    return Turn(costs, time_floor(site))


def time_floor(site: Site) -> Cost:
    """On the site's last payments and their REPLY."""
    files = [str(site.folder / name) for name in ("payments.csv", "reply")]
    with TemporaryDirectory(dir=site.folder) as folder:
        return site.time_process([sys.executable, str(FLOOR), *files, folder])


class FullDay(NamedTuple):
    site: Site
    payments: int
    turns: list[Turn]

    @property
    def median(self) -> Turn:
        return median_of(self.turns)

    def over_floor(self, seconds: float) -> str:
        return f"{seconds / self.median.floor.seconds:.2f} times the floor"


def median_of(turns: list[Turn]) -> Turn:
    return sorted(turns, key=lambda turn: turn.ratio)[len(turns) // 2]


def in_words(turns: list[Turn]) -> str:
    each = ", ".join(f"{turn.ratio:.2f}" for turn in turns)
    median = median_of(turns)
    return f"{seconds(median.costs):.1f} s, {median.ratio:.2f} times the floor (of {each})"


@cache
def full_day() -> FullDay:
    """Worked for all the parts that need it. They get the last turn's site."""
    turns = []
    for _ in range(TURNS - 1):
        with Site() as site:
            turns.append(take_turn(site))
    site = Site()
    atexit.register(site.close)
    return FullDay(site, scaled(REQUESTS) * EACH, [*turns, take_turn(site)])


def smaller_day(requests: int, each: int) -> float:
    with Site() as site:
        return seconds(work_a_day(site, requests, each))


def measure() -> dict[str, str]:
    day = full_day()
    full, tenth = seconds(day.median.costs), smaller_day(scaled(100), 999)
    few, many = smaller_day(scaled(1000), 1), smaller_day(scaled(9999), 1)
    return {
        "The floor": str(day.median.floor),
        **{f"{day.payments:,} payments: {step}": str(cost) for step, cost in day.median.costs.items()},
        "The full day on SQLite": in_words(day.turns),
        "Idle, on the full ledger": quick_commands(day.site),
        "A tenth of the day, and the whole": f"{tenth:.1f} s and {full:.1f} s, {full / tenth:.1f} times",
        f"Small requests: {scaled(1000):,} of one payment, and {scaled(9999):,}": (
            f"{few:.1f} s and {many:.1f} s, {many / few:.1f} times"
        ),
    }
