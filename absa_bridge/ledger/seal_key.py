"""The key of the seals. It is outside the database, so whoever can only edit rows cannot make a seal.

The ledger has the key's fingerprint, and the archive has a note that a key is in use. While either is there,
only a person makes another key.
"""

import hashlib
import hmac
import json
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from sqlalchemy import Connection, delete, insert, select

from absa_bridge.errors import Unavailable
from absa_bridge.ledger.archive import Archive, sync
from absa_bridge.ledger.declarations import column, table
from absa_bridge.remedies import Action

DEFAULT_NAME = ".seal-key"
IN_USE_NOTE = ".seal-key-in-use"
SHORTEST_KEY = 32


class KeyRow(NamedTuple):
    fingerprint: Annotated[str, column(primary_key=True)]


seal_key = table("seal_key", KeyRow)


class Seal(NamedTuple):
    kind: Annotated[str, column(primary_key=True)]
    id: Annotated[str, column(primary_key=True)]
    seal: str
    # What the seal covers that is stored nowhere else.
    parts: str


seals = table("seals", Seal)

_FINGERPRINT = select(seal_key.c.fingerprint)


class KeyUnusable(Unavailable):
    """Nothing can be sealed or checked, so nothing is taken in and nothing leaves."""

    code = "seal_key"

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(
            f"The seal key {path} {fault}. Nothing is taken in or sent without it. "
            "Mount its folder, or restore the key from a backup.",
            actions=[Action("If it is lost for good", "seal reset", "--reason TEXT", {})],
        )


class Key:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.fingerprint = self.digest("fingerprint")

    def digest(self, purpose: str, *values: object) -> str:
        """`purpose` keeps one sort of seal from passing for another. Values are JSON's, or dates."""
        text = json.dumps([purpose, *values], default=str, sort_keys=True)
        return hmac.digest(self._secret, text.encode(), hashlib.sha256).hex()

    def matches(self, seal: object, purpose: str, *values: object) -> bool:
        return hmac.compare_digest(str(seal).encode(), self.digest(purpose, *values).encode())


class KeyFile:
    def __init__(self, archive: Archive, path: Path | None) -> None:
        self.archive = archive
        self.path = path or archive.root / DEFAULT_NAME
        self._note = archive.root / IN_USE_NOTE
        self._key: Key | None = None

    @property
    def in_use(self) -> bool:
        return self._note.exists()

    def read(self, conn: Connection) -> Key:
        """The key for checking a seal."""
        return self._checked(recorded_fingerprint(conn))

    def read_or_make(self, conn: Connection) -> Key:
        """Needs a write transaction, which is why two processes cannot each make a key."""
        if recorded := recorded_fingerprint(conn):
            key = self._checked(recorded)
        else:
            key = self._checked(None) if self.in_use else self._make()
            conn.execute(insert(seal_key), {"fingerprint": key.fingerprint})
        self.note_in_use()
        return key

    def adopt(self, conn: Connection) -> Key:
        """Makes the file's key the ledger's, whichever it had. Without a file it makes a key."""
        key = self._make()
        conn.execute(delete(seal_key))
        conn.execute(insert(seal_key), {"fingerprint": key.fingerprint})
        return key

    def note_in_use(self) -> None:
        if not self.in_use:
            self.archive.write_note(self._note, "This archive's ledger is sealed. Keep this file.\n")

    def _checked(self, recorded: str | None) -> Key:
        if self._key is None or self._key.fingerprint != recorded:
            self._key = self._load()
        if recorded not in (None, self._key.fingerprint):
            raise KeyUnusable(self.path, "is not the one that this ledger was sealed with")
        return self._key

    def _load(self) -> Key:
        try:
            secret = self.path.read_bytes().strip()
        except FileNotFoundError:
            raise KeyUnusable(self.path, "is missing") from None
        except OSError as error:
            raise KeyUnusable(self.path, f"cannot be read ({error.strerror})") from None
        if len(secret) < SHORTEST_KEY:
            raise KeyUnusable(self.path, f"is damaged: it has fewer than {SHORTEST_KEY} characters")
        return Key(secret)

    def _make(self) -> Key:
        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.path.parent, prefix=".new-key") as new:
                new.write(secrets.token_hex(32) + "\n")
                new.flush()
                os.fsync(new.fileno())
                # A link appears whole, and never replaces a key.
                with suppress(FileExistsError):
                    os.link(new.name, self.path)
            sync(self.path.parent)
        self._key = self._load()
        return self._key


def recorded_fingerprint(conn: Connection) -> str | None:
    return conn.execute(_FINGERPRINT).scalar()
