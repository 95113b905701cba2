"""API keys. The ledger has only their hashes."""

import hashlib
import json
import time
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select

from absa_bridge.access.tables import ApiKey, api_keys
from absa_bridge.actors import KEY_PREFIX, Actor, Role
from absa_bridge.bridge import Bridge
from absa_bridge.ledger.access_seals import is_sealed
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.seal_key import KeyFile

KeyRole = Literal["submit", "read"]

PREFIX = "abk_"
# A server trusts a key for this long without asking the ledger again, and `keys revoke` waits as long.
TRUST_SECONDS = 0.25

IS_LIVE = api_keys.c.revoked_at.is_(None)
_FIND = select(api_keys).where(api_keys.c.sha256 == bindparam("sha256"), IS_LIVE)


class Key(NamedTuple):
    name: str
    role: str
    profiles: list[str] | None = None

    @property
    def actor(self) -> Actor:
        roles = frozenset([Role.CLERK if self.role == "submit" else Role.VIEWER])
        return Actor(
            KEY_PREFIX + self.name, roles, None if self.profiles is None else frozenset(self.profiles)
        )


def opened(key_file: KeyFile, conn: Connection, row: ApiKey) -> Key | None:
    """None if the row does not match its seal, as after the key was revoked."""
    if not is_sealed(key_file, conn, "api-key", row.name, row.sha256, row.role, row.profiles):
        return None
    return Key(row.name, row.role, json.loads(row.profiles or "null"))


class Keyring:
    """Finds keys for a server."""

    def __init__(self, bridge: Bridge) -> None:
        self._ledger = bridge.ledger
        self._trusted: dict[str, tuple[Key, float]] = {}

    def just_found(self, secret: str) -> Key | None:
        key, until = self._trusted.get(hash_of(secret), (None, 0))
        return key if time.monotonic() < until else None

    def find(self, secret: str) -> Key | None:
        # From before the read, so that it ends before the wait of any revocation that the read missed.
        until = time.monotonic() + TRUST_SECONDS
        with self._ledger.read() as conn:
            row = first_row(conn, ApiKey, _FIND, {"sha256": hash_of(secret)})
            key = row and opened(self._ledger.key_file, conn, row)
        if key:
            self._trusted[hash_of(secret)] = (key, until)
        return key


def hash_of(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
