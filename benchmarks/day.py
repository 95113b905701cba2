"""A full day at the bank's ceiling beside the floor, and how the time grows with the work."""

import json
import random
import shutil
import sys
from datetime import timedelta
from pathlib import Path

from benchmarks.measuring import Cost, Site

FIRST_NAMES = ("Thandi", "Pieter", "Aisha", "Sipho", "Lerato", "Johan", "Naledi", "Kabelo", "Fatima", "Zoë")
SURNAMES = ("Naidoo", "Dlamini", "van der Merwe", "Mokoena", "Botha", "Khumalo", "Pillay", "O'Brien", "Nkosi")
BRANCHES = ("250655", "632005", "051001", "198765", "470010")


def write_payments(path: Path, requests: int, each: int, day: int) -> None:
    chance = random.Random(day)
    with path.open("w", encoding="utf-8") as out:
        print("id,kind,account_name,branch_code,account_number,amount,reference,request", file=out)
        for number in range(requests * each):
            name = f"{chance.choice(FIRST_NAMES)} {chance.choice(SURNAMES)}"
            account = f"{chance.choice(BRANCHES)},{chance.randrange(10**9, 10**11)}"
            amount = f"{chance.randrange(50, 9000)}.{chance.randrange(100):02}"
            print(
                f"P{day}-{number:07},eft,{name},{account},{amount},INV {number},R{day}-{number // each}",
                file=out,
            )


def work_a_day(site: Site, requests: int, each: int, day: int = 1) -> dict[str, Cost]:
    """Imports, sends and applies the REPLY. The bank's own time is left out."""
    path = site.folder / "payments.csv"
    write_payments(path, requests, each, day)
    before = json.loads(site.output("status", "--json"))["payments"]["accepted"]
    costs = {"import": site.time("import", path), "send": site.time("run")}
    (reply,) = site.bank.process()
    shutil.copyfile(reply, site.folder / "reply")
    costs["apply"] = site.time("run")
    after = json.loads(site.output("status", "--json"))["payments"]["accepted"]
    if after - before != requests * each:
        raise RuntimeError(f"Only {after - before} payments were accepted.")
    return costs


def seconds(costs: dict[str, Cost]) -> float:
    return sum(cost.seconds for cost in costs.values())


def quick_commands(site: Site) -> str:
    commands = {"run": ["run"], "status": ["status"], "show": ["show", "P1-0000007"]}
    medians = {
        name: sorted(site.time(*words).seconds for _ in range(5))[2] for name, words in commands.items()
    }
    return ", ".join(f"{name} {median:.2f} s" for name, median in medians.items())


def full_day(figures: dict[str, str]) -> float:
    with Site() as site:
        costs = work_a_day(site, 999, 1000)
        files = [str(site.folder / name) for name in ("payments.csv", "reply", ".")]
        floor = site.time_process([sys.executable, str(Path(__file__).with_name("floor.py")), *files]).seconds
        figures["floor"] = f"{floor:.1f} s"
        figures |= {f"999,000 payments: {step}": str(cost) for step, cost in costs.items()}
        figures["the full day"] = f"{seconds(costs):.1f} s, {seconds(costs) / floor:.2f} times the floor"
        figures["idle, on the full ledger"] = quick_commands(site)
        period = ["--from", site.now.date(), "--to", site.now.date()]
        more = {"audit verify": site.time("audit", "verify")}
        for suffix in ("csv", "html", "xlsx", "json"):
            more[f"report .{suffix}"] = site.time("report", *period, "--out", site.folder / f"day.{suffix}")
        figures |= {
            name: f"{cost}, {cost.seconds / floor:.2f} times the floor" for name, cost in more.items()
        }
        site.now += timedelta(days=1)
        figures["a second full day"] = f"{seconds(work_a_day(site, 999, 1000, day=2)):.1f} s"
        figures["idle, after two days"] = quick_commands(site)
    return seconds(costs)


def smaller_day(requests: int, each: int) -> float:
    with Site() as site:
        return seconds(work_a_day(site, requests, each))


def measure() -> dict[str, str]:
    figures: dict[str, str] = {}
    full, tenth = full_day(figures), smaller_day(100, 999)
    figures["99,900 to 999,000 payments"] = f"{tenth:.1f} s to {full:.1f} s, {full / tenth:.1f} times"
    few, many = smaller_day(1000, 1), smaller_day(9999, 1)
    figures["1,000 to 9,999 requests of one"] = f"{few:.1f} s to {many:.1f} s, {many / few:.1f} times"
    return figures
