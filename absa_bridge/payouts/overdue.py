"""Payouts that need a person because their time has run out."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.attention import Item

KINDS: tuple[str, ...] = ()


def overdue_items(bridge: Bridge, conn: Connection, now: datetime) -> Iterator[Item]:
    yield from ()
