"""The seals of users and API keys. They are in the archive, which has only the latest seal of each name.

A seal beside its row would let an old row be brought back with its old seal. A note is written last in its
transaction, so a crash shuts that one name out until it is added again, and never lets an old row in.
"""

import hashlib
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, text

from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.ledger.transaction import Transaction

FOLDER = ".access"
Kind = Literal["user", "user-change", "api-key"]


def seal(tx: Transaction, kind: Kind, name: str, *values: object) -> None:
    tx.key_file.archive.write_note(_path(tx.key_file, kind, name), tx.key.digest(kind, name, *values))


def withdraw(tx: Transaction, kind: Kind, name: str) -> None:
    tx.key_file.archive.write_note(_path(tx.key_file, kind, name), "withdrawn")


def is_sealed(key_file: KeyFile, conn: Connection, kind: Kind, name: str, *values: object) -> bool:
    try:
        latest = _path(key_file, kind, name).read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        latest = ""
    return key_file.read(conn).matches(latest, kind, name, *values)


def seal_released_keys(tx: Transaction) -> None:
    """For an upgrade. Only while nothing is sealed, or any ledger could be made to look old."""
    if not tx.key_file.in_use:
        for name, sha256, role in tx.execute(
            text("SELECT name, sha256, role FROM api_keys WHERE revoked_at IS NULL")
        ).all():
            seal(tx, "api-key", name, sha256, role, None)


def _path(key_file: KeyFile, kind: Kind, name: str) -> Path:
    # Hashed, because the name may come from an edited row.
    return key_file.archive.root / FOLDER / kind / hashlib.sha256(name.encode()).hexdigest()[:32]
