"""API keys. The ledger has only their hashes."""

import hashlib
import re
import secrets
import time
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from absa_bridge.access.tables import api_keys
from absa_bridge.actors import Actor, Role
from absa_bridge.errors import InvalidInput, NotFound, Refused
from absa_bridge.ledger.database import Ledger
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.transaction import Transaction

KeyRole = Literal["submit", "read"]

PREFIX = "abk_"
# A server trusts a key for this long without asking the ledger again, and `keys revoke` waits as long.
TRUST_SECONDS = 0.25

_IS_LIVE = api_keys.c.revoked_at.is_(None)
_FIND = select(api_keys.c.name, api_keys.c.role).where(api_keys.c.sha256 == bindparam("sha256"), _IS_LIVE)


class Key(NamedTuple):
    name: str
    role: KeyRole

    @property
    def actor(self) -> Actor:
        """No user of the operating system has a colon in the name, so the two cannot be mistaken."""
        return Actor(f"key:{self.name}", frozenset([Role.CLERK if self.role == "submit" else Role.VIEWER]))


def create_key(tx: Transaction, name: str, role: KeyRole) -> str:
    _check_name(name)
    if tx.execute(select(api_keys).where(api_keys.c.name == name, _IS_LIVE)).first():
        raise Refused(f"There is a key {name} already. Choose another name, or revoke that one first.")
    secret = PREFIX + secrets.token_urlsafe(32)
    tx.execute(insert(api_keys), {"sha256": _hash(secret), "name": name, "role": role, "created_at": tx.now})
    tx.record("key.created", {"name": name, "role": role, "text": f"Created the {role} key {name}"})
    return secret


def revoke_key(tx: Transaction, name: str) -> None:
    _check_name(name)
    revoking = update(api_keys).where(api_keys.c.name == name, _IS_LIVE).values(revoked_at=tx.now)
    if not tx.execute(revoking).rowcount:
        raise NotFound(f"No key {name} is in use. `absa-bridge keys list` shows them.")
    tx.record("key.revoked", {"name": name, "text": f"Revoked the key {name}"})


def list_keys(conn: Connection) -> list[Json]:
    return [
        {
            "name": key.name,
            "role": key.role,
            "created_at": key.created_at.isoformat(timespec="seconds"),
            "revoked_at": key.revoked_at and key.revoked_at.isoformat(timespec="seconds"),
        }
        for key in conn.execute(select(api_keys).order_by(api_keys.c.name, api_keys.c.created_at))
    ]


class Keyring:
    """Finds keys for a server."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._trusted: dict[str, tuple[Key, float]] = {}

    def just_found(self, secret: str) -> Key | None:
        key, until = self._trusted.get(_hash(secret), (None, 0))
        return key if time.monotonic() < until else None

    def find(self, secret: str) -> Key | None:
        # From before the read, so that it ends before the wait of any revocation that the read missed.
        until = time.monotonic() + TRUST_SECONDS
        with self._ledger.read() as conn:
            row = conn.execute(_FIND, {"sha256": _hash(secret)}).first()
        if row is None:
            return None
        key = Key(row.name, row.role)
        self._trusted[_hash(secret)] = (key, until)
        return key


def _hash(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name, re.ASCII):
        raise InvalidInput(f"{name!r} cannot name a key. Use up to 40 letters, digits, '_', '-' and '.'.")
