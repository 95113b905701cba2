"""API keys. The ledger has only their hashes."""

import hashlib
import time
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, select

from absa_bridge.access.tables import api_keys
from absa_bridge.actors import Actor, Role
from absa_bridge.bridge import Bridge
from absa_bridge.ledger.rows import first_row

KeyRole = Literal["submit", "read"]

PREFIX = "abk_"
# A server trusts a key for this long without asking the ledger again, and `keys revoke` waits as long.
TRUST_SECONDS = 0.25

IS_LIVE = api_keys.c.revoked_at.is_(None)
_FIND = select(api_keys.c.name, api_keys.c.role).where(api_keys.c.sha256 == bindparam("sha256"), IS_LIVE)


class Key(NamedTuple):
    name: str
    role: KeyRole

    @property
    def actor(self) -> Actor:
        """No user of the operating system has a colon in the name, so the two cannot be mistaken."""
        return Actor(f"key:{self.name}", frozenset([Role.CLERK if self.role == "submit" else Role.VIEWER]))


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
            key = first_row(conn, Key, _FIND, {"sha256": hash_of(secret)})
        if key:
            self._trusted[hash_of(secret)] = (key, until)
        return key


def hash_of(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
