"""What the tables of OUTPUT items and statement lines have in common."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Table, func, select

from absa_bridge.ledger.columns import insert_many, refresh_statistics

BATCH = 5000


def next_key(conn: Connection, table: Table) -> int:
    """Rows get their keys from us, so that one file's rows are one range."""
    return (conn.scalar(select(func.max(table.c.pk))) or 0) + 1


def insert_all(
    conn: Connection, table: Table, columns: Sequence[str], rows: Iterable[tuple[Any, ...]]
) -> int:
    count = 0
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH)):
        insert_many(conn, table, columns, batch)
        count += len(batch)
    refresh_statistics(conn, table, count)
    return count


def short_hash(text: str) -> int:
    """Fits a 64-bit column."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def likeness(mode: str, account: str, cents: int, reference: str) -> int:
    """All that an UNPAID line tells of its unpaid. `reference` is the caller's."""
    return short_hash(f"{mode} {account} {cents} {reference.strip()}")
