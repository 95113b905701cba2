"""Reading the audit trail and the history of the settings, and writing an auditor's pack."""

import datetime as dt
import json
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, or_, select

from absa_bridge.actors import KEY_PREFIX, USER_PREFIX, Actor, Right
from absa_bridge.audit.pack import SETTINGS_EVENTS, Pack, end_of, start_of, words_of, write_pack
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, InvalidInput, Refused
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Event, events
from absa_bridge.settings.changes import Change


@dataclass(frozen=True)
class TrailFilter:
    first: dt.date | None = None
    last: dt.date | None = None
    actor: str | None = None
    """As the trail has it, such as `user:thandi`."""
    kind: str | None = None
    """A kind such as `user.added`, or its first word."""
    profile: str | None = None
    request: int | None = None
    name: str | None = None
    """Of the actor, whether that is a user, a key or the shell."""


class TrailEntry(NamedTuple):
    """Without the event's details, which may hold account numbers in full."""

    number: int
    at: dt.datetime
    actor: str
    kind: str
    profile: str | None
    request: int | None
    text: str
    reason: str | None
    hash: str


class TrailPage(NamedTuple):
    entries: list[TrailEntry]
    next_before: int | None
    """Where the next page starts, if there is one."""


class SettingsChange(NamedTuple):
    number: int
    at: dt.datetime
    """When a command first ran under it. Who edited the file, and when, is not known."""
    first_used_by: str
    changes: list[Change]
    """Empty for the first settings."""
    loosened: list[str]
    settings: dict[str, Any]


def read_trail(
    bridge: Bridge, actor: Actor, wanted: TrailFilter, *, before: int | None = None, limit: int = 100
) -> TrailPage:
    """Newest first. A limited actor gets only the events of their profiles."""
    actor.require(Right.READ)
    if wanted.profile:
        actor.require_profile(wanted.profile)
    conditions = _conditions(wanted)
    if actor.profiles is not None:
        conditions.append(events.c.profile.in_(actor.profiles))
    found = _newest(bridge, conditions, before, limit + 1)
    return TrailPage(list(map(_entry, found[:limit])), found[limit - 1].pk if len(found) > limit else None)


def settings_history(
    bridge: Bridge, actor: Actor, *, before: int | None = None, limit: int = 100
) -> list[SettingsChange]:
    """Newest first. The next page is `before` the last one's number."""
    _require_all_profiles(actor)
    return list(map(_settings_change, _newest(bridge, [events.c.kind.in_(SETTINGS_EVENTS)], before, limit)))


def export_pack(bridge: Bridge, actor: Actor, first: dt.date, last: dt.date, out: Path) -> Pack:
    """A ZIP file if `out` ends in .zip, and else a folder. It appears whole, for its owner only."""
    _require_all_profiles(actor)
    if last < first:
        raise InvalidInput("The last day is before the first.", code="period_reversed")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Refused(f"{out} is there already, and was left as it is.", code="file_exists")
    try:
        with tempfile.TemporaryDirectory(prefix=".pack-", dir=out.parent) as scratch:
            draft = Path(scratch, "pack")
            draft.mkdir(mode=0o700)
            with bridge.ledger.read() as conn:
                pack = write_pack(conn, bridge.archive, first, last, draft)
            (_zipped(draft) if out.suffix.lower() == ".zip" else draft).replace(out)
    except OSError as error:
        text = f"The pack cannot be written to {out}: {error.strerror}."
        raise BridgeError(text, code="pack_unwritable") from error
    return pack


def _zipped(folder: Path) -> Path:
    target = folder.with_suffix(".zip")
    target.touch(mode=0o600)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            out.write(path, path.relative_to(folder))
    return target


def _require_all_profiles(actor: Actor) -> None:
    actor.require(Right.READ)
    actor.require_profile(None)


def _conditions(wanted: TrailFilter) -> list[ColumnElement[bool]]:
    column = events.c
    equal = [
        (column.actor, wanted.actor),
        (column.profile, wanted.profile),
        (column.request_pk, wanted.request),
    ]
    conditions: list[ColumnElement[bool]] = [name == value for name, value in equal if value]
    if name := wanted.name:
        conditions.append(column.actor.in_([name, USER_PREFIX + name.lower(), KEY_PREFIX + name]))
    if wanted.first:
        conditions.append(column.at >= start_of(wanted.first))
    if wanted.last:
        conditions.append(column.at <= end_of(wanted.last))
    if kind := wanted.kind:
        conditions.append(or_(column.kind == kind, column.kind.startswith(f"{kind}.", autoescape=True)))
    return conditions


def _newest(
    bridge: Bridge, conditions: list[ColumnElement[bool]], before: int | None, limit: int
) -> list[Event]:
    listing = select(events).where(*conditions).order_by(events.c.pk.desc()).limit(limit)
    with bridge.ledger.read() as conn:
        return all_rows(conn, Event, listing if before is None else listing.where(events.c.pk < before))


def _entry(event: Event) -> TrailEntry:
    text, reason = words_of(event)
    return TrailEntry(
        event.pk, event.at, event.actor, event.kind, event.profile, event.request_pk, text, reason, event.hash
    )


def _settings_change(event: Event) -> SettingsChange:
    data = json.loads(event.data)
    changes = [Change(**one) for one in data["changes"]]
    return SettingsChange(
        event.pk, event.at, data["first_used_by"], changes, data["loosened"], data["settings"]
    )
