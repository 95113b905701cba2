"""Prints the figures as the rows of a Markdown table."""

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

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {' '.join(PARTS)}")
parser.add_argument("--size", type=float, default=1.0, help="the share of a full day, such as 0.1")
parser.add_argument(
    "--against", type=Path, metavar="FOLDER", help="another version with its .venv, for `startup`"
)
parser.parse_args(namespace=OPTIONS)

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", end=", ")
print(f"SQLite {sqlite3.sqlite_version}\n\n| | Figure |\n|---|---|")
started = time.perf_counter()
for name in OPTIONS.parts or PARTS:
    print(f"| **{name}** | |", flush=True)
    for label, figure in importlib.import_module(f"benchmarks.{name}").measure().items():
        print(f"| {label} | {figure} |", flush=True)
print(f"| **Peak memory of any command** | {max(Site.peaks.values(), default=0):.0f} MB", end="")
print(f", in `{max(Site.peaks, key=Site.peaks.get)}` |" if Site.peaks else " |")
print(f"\nThat took {(time.perf_counter() - started) / 60:.1f} minutes.")
