"""What the seal adds to a day's CPU time. It cannot be turned off, so a profile tells."""

import re
import sys

from benchmarks.day import EACH, work_a_day
from benchmarks.measuring import COMMAND, Site, scaled
from benchmarks.profiler import read_stacks

SEALING = re.compile(
    r"absa_bridge\.(payments\.seal|ledger\.trail_seal|ledger\.seal_key):[^<]|gate:RequestGate\.seal"
)
# The INPUT is written from the rows that the seal reads, and events were hashed before there was a seal.
NEEDED_ANYWAY = re.compile(r"SealedRequest\.payments(?!.*seal:_hash)|Transaction\.record;[^;]*:event_hash")


class ProfiledSite(Site):
    def time(self, *arguments: object):
        self.command = [sys.executable, "-m", "benchmarks.profiler", str(self.folder / "stacks.txt")]
        try:
            return super().time(*arguments)
        finally:
            self.command = COMMAND


def measure() -> dict[str, str]:
    with ProfiledSite() as site:
        work_a_day(site, scaled(300), EACH)
        stacks = read_stacks(site.folder / "stacks.txt")
    # Without start-up, which would make the share look smaller than it is on a full day.
    working = {stack: spent for stack, spent in stacks.items() if "importlib" not in stack}
    seal = sum(
        spent for stack, spent in working.items() if SEALING.search(stack) and not NEEDED_ANYWAY.search(stack)
    )
    return {"What the seal adds to the day's CPU time": f"{seal / (sum(working.values()) - seal):.1%}"}
