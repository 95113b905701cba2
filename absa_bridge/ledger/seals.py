"""Storing and finding seals."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, bindparam, delete, select

from absa_bridge.ledger.columns import among, insert_many
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.seal_key import Seal, seals

SealKind = Literal["request", "payout", "disbursement", "input"]

_ONE = select(seals).where(seals.c.kind == bindparam("kind"), seals.c.id == bindparam("id"))


def find_seal(conn: Connection, kind: SealKind, id: str) -> Seal | None:
    return first_row(conn, Seal, _ONE, {"kind": kind, "id": id})


def stored_seal(conn: Connection, kind: SealKind, id: str) -> str | None:
    found = find_seal(conn, kind, id)
    return found.seal if found else None


def stored_seals(conn: Connection, kind: SealKind, ids: Sequence[str]) -> dict[str, str]:
    named = select(seals.c.id, seals.c.seal).where(seals.c.kind == kind, among(conn, seals.c.id, ids))
    return {row.id: row.seal for row in conn.execute(named)}


def add_seals(conn: Connection, new: Sequence[Seal]) -> None:
    insert_many(conn, seals, Seal._fields, list(new))


def remove_seals(conn: Connection, kind: SealKind, ids: Sequence[str]) -> None:
    conn.execute(delete(seals).where(seals.c.kind == kind, among(conn, seals.c.id, ids)))
