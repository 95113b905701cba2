"""The auditor's pack: a period's trail and files, with hashes that can be checked without this program."""

import csv
import datetime as dt
import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from absa_bridge.clock import ZONE
from absa_bridge.ledger import settings_history, source_files
from absa_bridge.ledger.archive import Archive, Damaged, sha256_of
from absa_bridge.ledger.tables import Event, events, request_sources
from absa_bridge.ledger.trail_seal import hashed_text
from absa_bridge.text import spreadsheet_text

README = Path(__file__).with_name("pack_readme.txt")
FILE_EVENTS = ("file.archived", "file.wire", "file.manifest", source_files.EVENT)
ACCESS_EVENTS = (
    "user.added",
    "user.changed",
    "user.password_set",
    "user.removed",
    "key.created",
    "key.revoked",
)
SETTINGS_EVENTS = (settings_history.FIRST, settings_history.CHANGED)


class Pack(NamedTuple):
    events: int
    files: int
    head: str
    """The hash of the period's last event."""
    problems: list[str]
    """What is wrong with the trail or the archive. The pack lists them too."""


def start_of(day: dt.date) -> dt.datetime:
    return dt.datetime.combine(_storable(day), dt.time.min, ZONE)


def end_of(day: dt.date) -> dt.datetime:
    return dt.datetime.combine(_storable(day), dt.time.max, ZONE)


def _storable(day: dt.date) -> dt.date:
    """A moment near date.min or date.max has no UTC."""
    return min(max(day, dt.date(1999, 1, 1)), dt.date(9999, 1, 1))


def words_of(event: Event) -> tuple[str, str | None]:
    """Its text, and the reason that a person or the bank gave."""
    data = json.loads(event.data)
    reason = data.get("reason")
    return data.get("text") or "", reason.get("text") if isinstance(reason, dict) else reason


def write_pack(conn: Connection, archive: Archive, first: dt.date, last: dt.date, folder: Path) -> Pack:
    at, key = events.c.at, events.c.pk
    # Every event between two keys, so that the chain is unbroken even where a clock was set back.
    start = conn.scalar(select(func.min(key)).where(at >= start_of(first)))
    end = conn.scalar(select(func.max(key)).where(at <= end_of(last))) or 0
    start = start or end + 1
    within, until_end = key.between(start, end), key <= end
    problems: list[str] = []
    previous = conn.scalar(select(events.c.hash).where(key == start - 1)) or ""
    count, head = _write_chain(folder / "trail.jsonl", _events(conn, within), previous, problems)
    _write_csv(folder / "trail.csv", ["profile", "text", "reason"], map(_trail_row, _events(conn, within)))
    _write_csv(
        folder / "users.csv",
        ["name", "roles", "profiles", "asked_by", "password_known_to"],
        map(_access_row, _events(conn, until_end, events.c.kind.in_(ACCESS_EVENTS))),
    )
    settings = list(_events(conn, until_end, events.c.kind.in_(SETTINGS_EVENTS)))
    _write_csv(folder / "settings.csv", ["setting", "old", "new", "loosened"], _settings_rows(settings))
    in_force = json.loads(settings[-1].data)["settings"] if settings else None
    (folder / "settings.json").write_text(json.dumps(in_force, indent=2) + "\n", encoding="utf-8")
    files = _copy_files(conn, archive, within, folder / "files", problems)
    facts = {"first": first, "last": last, "events": count, "previous": previous or "none", "head": head}
    facts["problems"] = "\n".join(problems) or "None."
    (folder / "README.txt").write_text(README.read_text(encoding="utf-8").format_map(facts), encoding="utf-8")
    _write_sums(folder, files)
    return Pack(count, len(files), head, problems)


def _events(conn: Connection, *conditions: ColumnElement[bool]) -> Iterator[Event]:
    listing = select(events).where(*conditions).order_by(events.c.pk)
    return (Event(*row) for row in conn.execute(listing.execution_options(yield_per=1000)))


def _write_chain(path: Path, trail: Iterable[Event], previous: str, problems: list[str]) -> tuple[int, str]:
    """Each line is the very text that the event's hash is of."""
    count = 0
    with path.open("w", encoding="ascii", newline="\n") as out:
        for event in trail:
            line = hashed_text(previous, event._asdict())
            if hashlib.sha256(line.encode()).hexdigest() != event.hash:
                problems.append(f"Event {event.pk} was changed, or an event before it was removed.")
            out.write(line + "\n")
            count, previous = count + 1, event.hash
    return count, previous


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[tuple[Event, Sequence[object]]]) -> None:
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["event", "at", "actor", "kind", *columns])
        for event, values in rows:
            cells = [event.actor, event.kind, *values]
            moment = event.at.isoformat(sep=" ", timespec="seconds")
            writer.writerow([event.pk, moment, *(spreadsheet_text(_text(cell)) for cell in cells)])


def _text(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def _trail_row(event: Event) -> tuple[Event, list[object]]:
    return event, [event.profile, *words_of(event)]


def _access_row(event: Event) -> tuple[Event, list[object]]:
    data = json.loads(event.data)
    roles = data.get("roles") or data.get("role")
    profiles = roles and (data.get("profiles") or "all")
    name = f"{event.kind.partition('.')[0]}:{data['name']}"
    return event, [name, roles, profiles, data.get("proposed_by"), data.get("password_known_to")]


def _settings_rows(found: Iterable[Event]) -> Iterator[tuple[Event, list[object]]]:
    for event in found:
        data = json.loads(event.data)
        for one in data["changes"]:
            yield (
                event,
                [one["setting"], one["old"], one["new"], "yes" * (one["setting"] in data["loosened"])],
            )


def _copy_files(
    conn: Connection, archive: Archive, within: ColumnElement[bool], target: Path, problems: list[str]
) -> dict[Path, str]:
    """Those archived in the period, and the sources of the requests to which anything happened in it."""
    touched = select(events.c.request_pk).where(within)
    sources = select(request_sources.c.path, request_sources.c.sha256).distinct()
    wanted: dict[str, str] = dict(
        conn.execute(sources.where(request_sources.c.request_pk.in_(touched))).all()
    )
    for event in _events(conn, within, events.c.kind.in_(FILE_EVENTS)):
        data = json.loads(event.data)
        wanted[data["path"]] = data["sha256"]
    copied = {}
    for path, sha256 in sorted(wanted.items()):
        copy = target / path
        try:
            if not copy.resolve().is_relative_to(target.resolve()):
                raise Damaged(f"The ledger names the file {path}, which is outside the archive.")
            original = archive.checked(path, sha256)
        except Damaged as error:
            problems.append(str(error))
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, copy)
        copied[copy] = sha256
    return copied


def _write_sums(folder: Path, known: dict[Path, str]) -> None:
    sums = {path: sha256_of(path) for path in sorted(folder.iterdir()) if path.is_file()} | known
    lines = (f"{sha256}  {path.relative_to(folder).as_posix()}\n" for path, sha256 in sums.items())
    (folder / "SHA256SUMS").write_text("".join(lines), encoding="utf-8")
