"""Prints the figures as the table of the manual's page on performance."""

import argparse
import importlib
import os
import platform
import sqlite3
import time
from pathlib import Path

from benchmarks.measuring import OPTIONS, Site

PARTS = [
    *("day", "reports", "returns", "busy", "console", "postgres", "seal", "history", "startup"),
    *("watching", "rest", "kafka", "envelopes"),
]
# By some words of a figure's label.
TARGETS = {
    "The full day on SQLite": "2.5 times",
    "The full day on PostgreSQL": "1.5 times",
    "A tenth of the day": "12 times",
    "Small requests": "12 times",
    "`audit verify`": "3 times",
    "`report`, csv": "3 times",
    "scattered unpaids": "The floor",
    "Sending them": "2 times",
    "beside the `run`": "1 s",
    "What the seal adds": "10%",
    "ten times the history": "2 times",
    "Idle `--": "A third of `run`",
    "Idle `": "No slower than 0.1.0",
    "from a rejection": "1 s",
    "POST /v1/requests": "300 a second",
    "while `run` sends": "No errors",
    "From added to sent": "60 s",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {' '.join(PARTS)}")
parser.add_argument("--size", type=float, default=1.0, help="the share of a full day, such as 0.1")
parser.add_argument(
    "--against", type=Path, metavar="FOLDER", help="another version with its .venv, for `startup`"
)
parser.parse_args(namespace=OPTIONS)

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", end=", ")
print(f"SQLite {sqlite3.sqlite_version}\n\n| | Target | Figure |\n|---|---|---|")
started = time.perf_counter()
for name in OPTIONS.parts or PARTS:
    print(f"| **{name}** | | |", flush=True)
    for label, figure in importlib.import_module(f"benchmarks.{name}").measure().items():
        target = next((target for words, target in TARGETS.items() if words in label), "")
        print(f"| {label} | {target} | {figure} |", flush=True)
print(f"| **Peak memory of any command** | 300 MB | {max(Site.peaks.values(), default=0):.0f} MB", end="")
print(f", in `{max(Site.peaks, key=Site.peaks.get)}` |" if Site.peaks else " |")
print(f"\nThat took {(time.perf_counter() - started) / 60:.1f} minutes.")
