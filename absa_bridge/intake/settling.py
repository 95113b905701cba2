"""Tells when a dropped file has stopped changing. Looks are kept in a file, because each `run` is new."""

import os
import time
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

# Names that editors, browsers and upload tools give to files that are not finished.
PASSING_PREFIXES = (".", "~$")
PASSING_SUFFIXES = (".part", ".filepart", ".partial", ".tmp", ".crdownload")


def dropped_files(folder: Path) -> list[Path]:
    return [
        folder / entry.name
        for entry in os.scandir(folder)
        if entry.is_file()
        and not (entry.name.startswith(PASSING_PREFIXES) or entry.name.lower().endswith(PASSING_SUFFIXES))
    ]


def seconds_to_settle(folder: Path, looks_file: Path, settle: float) -> dict[Path, float]:
    """Takes a look. Gives each file, oldest first, with how much longer it must stay as it is."""
    looks = TypeAdapter(dict[str, float])
    try:
        before = looks.validate_json(looks_file.read_bytes())
    except (FileNotFoundError, ValidationError):
        # That only starts the wait again.
        before = {}
    now = time.time()
    first_seen, waits = {}, {}
    for path, stat in sorted(((path, path.stat()) for path in dropped_files(folder)), key=_age):
        # The change time tells a file that was dropped again from the one that was taken.
        state = ascii((path.name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        first_seen[state] = min(before.get(state, now), now)
        waits[path] = max(first_seen[state] + settle - now, 0)
    if first_seen != before:
        looks_file.parent.mkdir(exist_ok=True)
        looks_file.write_bytes(looks.dump_json(first_seen))
    return waits


def _age(file: tuple[Path, os.stat_result]) -> tuple[int, int]:
    return file[1].st_mtime_ns, file[1].st_size
