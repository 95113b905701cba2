"""The console's sessions: one sealed note each, in the archive.

They are outside the database, so that an edit or a restore can neither make one nor bring one back, and so
that no page waits for a long write. A note is named by a hash of the cookie, so it cannot be used as one.
"""

import hashlib
import json
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.seal_key import Key
from absa_bridge.settings.console import Console

FOLDER = ".console/sessions"


class Session(NamedTuple):
    user: str
    password_stamp: str
    started: float
    """By the real clock, because a rehearsal's stands still. The note's own time is that of the last page."""


def start(archive: Archive, key: Key, limits: Console, user: str, password_stamp: str) -> str:
    """Gives the secret for the cookie."""
    for note in (archive.root / FOLDER).glob("*"):
        with suppress(FileNotFoundError):
            if _is_idle(note, limits):
                note.unlink()
    secret = secrets.token_urlsafe(32)
    store(archive, key, secret, Session(user, password_stamp, time.time()))
    return secret


def store(archive: Archive, key: Key, secret: str, session: Session) -> None:
    note = _note(archive, secret)
    archive.write_note(note, json.dumps([key.digest("session", note.name, *session), *session]))


def exists(archive: Archive, secret: str) -> bool:
    return _note(archive, secret).exists()


def resume(archive: Archive, key: Key, limits: Console, secret: str) -> Session | None:
    note = _note(archive, secret)
    try:
        seal, *values = json.loads(note.read_bytes())
        if not key.matches(seal, "session", note.name, *values) or _is_idle(note, limits):
            return None
        session = Session(*values)
        if time.time() - session.started > limits.session_length.total_seconds():
            return None
        os.utime(note)
    except (FileNotFoundError, ValueError):
        return None
    return session


def end(archive: Archive, secret: str) -> None:
    _note(archive, secret).unlink(missing_ok=True)


def _is_idle(note: Path, limits: Console) -> bool:
    return time.time() - note.stat().st_mtime > limits.idle_timeout.total_seconds()


def _note(archive: Archive, secret: str) -> Path:
    return archive.root / FOLDER / hashlib.sha256(secret.encode()).hexdigest()
