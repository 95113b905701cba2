"""python -m benchmarks [day] [watching] [rest] [kafka] [envelopes] [postgres]"""

import importlib
import os
import platform
import sqlite3
import sys

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}", end=", ")
print(f"SQLite {sqlite3.sqlite_version}")
for name in sys.argv[1:] or ["day", "watching", "rest", "kafka", "envelopes", "postgres"]:
    print(f"\n{name}", flush=True)
    for label, figure in importlib.import_module(f"benchmarks.{name}").measure().items():
        print(f"  {label:<42} {figure}", flush=True)
