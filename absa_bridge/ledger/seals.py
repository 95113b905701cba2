"""Storing and finding seals."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

from sqlalchemy import Connection, Executable, bindparam, delete, select

from absa_bridge.ledger.columns import among, among_keys, insert_many
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import Seal, seals

SealKind = Literal["request", "payout", "disbursement", "input"]

_ONE = select(seals.c.seal).where(seals.c.kind == bindparam("kind"), seals.c.id == bindparam("id"))


def stored_seal(conn: Connection, kind: SealKind, id: str) -> str | None:
    seal: str | None = conn.scalar(_ONE, {"kind": kind, "id": id})
    return seal


def find_seals(conn: Connection, kind: SealKind, ids: Sequence[str]) -> dict[str, Seal]:
    found = all_rows(conn, Seal, _several(conn.dialect.name), {"kind": kind, "keys": list(ids)})
    return {seal.id: seal for seal in found}


def stored_seals(conn: Connection, kind: SealKind, ids: Sequence[str]) -> dict[str, str]:
    return {id: found.seal for id, found in find_seals(conn, kind, ids).items()}


@cache
def _several(dialect: str) -> Executable:
    return select(seals).where(seals.c.kind == bindparam("kind"), among_keys(dialect, seals.c.id))


def add_seals(conn: Connection, new: Sequence[Seal]) -> None:
    insert_many(conn, seals, Seal._fields, list(new))


def remove_seals(conn: Connection, kind: SealKind, ids: Sequence[str]) -> None:
    conn.execute(delete(seals).where(seals.c.kind == kind, among(conn, seals.c.id, ids)))
