"""Runs a command, and notes where its CPU time goes. Sampling, unlike tracing, leaves the shares as they are.

python -m benchmarks.profiler OUT.txt import payments.csv

It adds a line to OUT.txt for each stack, with its microseconds: the form that flame graph tools read.
"""

import signal
import sys
import time
from collections import Counter
from pathlib import Path
from traceback import walk_stack
from types import FrameType

INTERVAL = 0.001


class Sampler:
    def __init__(self) -> None:
        self.stacks: Counter[str] = Counter()
        self._last = 0.0

    def sample(self, _signal: int, frame: FrameType | None) -> None:
        # By the clock, because a long call into C puts off the signal.
        spent = time.process_time() - self._last
        names = [f"{one.f_globals.get('__name__')}:{one.f_code.co_qualname}" for one, _ in walk_stack(frame)]
        self.stacks[";".join(reversed(names))] += round(spent * 1e6)
        self._last = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, INTERVAL)


def read_stacks(path: Path) -> Counter[str]:
    stacks: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        stack, _, microseconds = line.rpartition(" ")
        stacks[stack] += int(microseconds)
    return stacks


def main() -> None:
    out, sampler = Path(sys.argv.pop(1)), Sampler()
    signal.signal(signal.SIGPROF, sampler.sample)
    signal.setitimer(signal.ITIMER_PROF, INTERVAL)
    try:
        from absa_bridge.commands.app import main as command
        from absa_bridge.intake import file_import

        # Or the reading of a large CSV would be in a second process, out of our sight.
        file_import.READ_BESIDE = range(0)
        command()
    finally:
        signal.signal(signal.SIGPROF, signal.SIG_IGN)
        with out.open("a") as stream:
            stream.writelines(f"{stack} {spent}\n" for stack, spent in sampler.stacks.items())


if __name__ == "__main__":
    main()
