"""Commands that have next to nothing to do, and the same in the version that `--against` names."""

import statistics
from contextlib import ExitStack

import yaml

from benchmarks.day import work_a_day
from benchmarks.measuring import COMMAND, OPTIONS, Site

COMMANDS = (["run"], ["status"], ["show", "P1-0000007"], ["--help"], ["--version"])
ROUNDS = 9


def measure() -> dict[str, str]:
    with ExitStack() as stack:
        sites = [stack.enter_context(Site(COMMAND))]
        if OPTIONS.against:
            other = stack.enter_context(
                Site([str(OPTIONS.against / part) for part in (".venv/bin/python", "cli.py")])
            )
            # It may not know our newer settings.
            theirs = yaml.safe_load((OPTIONS.against / "config/absa-bridge.yaml").read_text())
            other.settings = theirs | {name: other.settings[name] for name in ("profiles", "rehearsal")}
            sites.append(other)
        for site in sites:
            work_a_day(site, 1, 10)
        figures = {}
        for words in COMMANDS:
            # In turns, so that both meet the same machine.
            rounds = [[site.time(*words).seconds for site in sites] for _ in range(ROUNDS)]
            medians = (f"{statistics.median(times):.2f} s" for times in zip(*rounds, strict=True))
            figures[f"Idle `{words[0]}`"] = ", against ".join(medians)
        return figures
