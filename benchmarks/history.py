"""Commands that find the same few payments after one day of other payments, and after ten."""

import sys

from benchmarks.day import work_a_day, write_payments
from benchmarks.measuring import Site, scaled

DAYS = 10
FEW = 20

# Start-up would hide how a query grows, so the command runs again in a process that has loaded it.
WITHOUT_START_UP = """
import contextlib, io, statistics, sys, time
from absa_bridge.commands.app import app

def seconds():
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        app(sys.argv[1:], standalone_mode=False)
    return time.perf_counter() - start

seconds()
print(statistics.median(seconds() for _ in range(3)))
"""


def plant_few(site: Site) -> dict[str, list[object]]:
    """A day of a few debit orders, half of which come back. Returns the commands that find them."""
    accounts = write_payments(site.folder / "payments.csv", 1, FEW, day=0)
    work_a_day(site, 1, FEW, day=0, kind="debit_order", unpaid=0.5)
    action_date = site.bank.state.returns[0].payment.action_date
    site.bank.send_output()
    site.output("run")
    while site.now.date() <= action_date:
        site.next_weekday()
    return {
        "`list --account`": ["list", "--account", accounts[0]],
        "`list --date`": ["list", "--date", action_date],
        "`list --kind`": ["list", "--kind", "debit_order"],
        "`list --status`": ["list", "--status", "rejected"],
        "`list --search`": ["list", "--search", "P0-0000007"],
        "`retry --all`": ["retry", "--all", "--dry-run"],
        "`forecast`": ["forecast"],
    }


def add_day(site: Site, day: int) -> None:
    work_a_day(site, scaled(100), 999, day)
    worked = site.now.date()
    site.next_weekday()
    site.bank.send_statement(worked)
    site.output("run")


def timings(site: Site, words: list[object]) -> tuple[float, float]:
    if "No payments" in site.output(*words):
        raise RuntimeError(f"{words} found nothing.")
    alone = site.run_process([sys.executable, "-c", WITHOUT_START_UP, *map(str, words)])
    return site.median(*words, of=3), float(alone)


def measure() -> dict[str, str]:
    with Site() as site:
        commands = plant_few(site)
        add_day(site, 1)
        short = {name: timings(site, words) for name, words in commands.items()}
        for day in range(2, DAYS + 1):
            add_day(site, day)
        figures = {}
        for name, words in commands.items():
            (before, alone_before), (after, alone_after) = short[name], timings(site, words)
            figures[f"{name}, with ten times the history"] = (
                f"{after:.2f} s, {after / before:.2f} times; "
                f"without start-up {alone_after * 1000:.0f} ms, {alone_after / alone_before:.1f} times"
            )
        return figures
