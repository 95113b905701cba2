"""How far each receiver has got, and how long to leave one that fails. It holds across runs and hosts."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, insert, select, update

from absa_bridge.clock import real_time
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.messaging.event_feed import Position
from absa_bridge.messaging.receivers import Receiver
from absa_bridge.messaging.tables import Cursor, cursors

FAILING = "receiver_failing"
LONGEST_PAUSE_SECONDS = 300
ATTENTION_AFTER = timedelta(minutes=30)


def is_paused(cursor: Cursor, now: datetime) -> bool:
    if cursor.failed_at is None or cursor.failed_at_real is None:
        return False
    pause = timedelta(seconds=min(2**cursor.failures // 2, LONGEST_PAUSE_SECONDS))
    # A clock that was set back ends the pause too.
    waits = (now - cursor.failed_at, real_time() - cursor.failed_at_real)
    return all(timedelta(0) <= waited < pause for waited in waits)


def _item_id(cursor: Cursor) -> str:
    """One for each outage, so that resolving it does not silence the next."""
    return item_id(FAILING, cursor.receiver, cursor.failing_since)


def read_cursor(conn: Connection, receiver: Receiver) -> Cursor:
    """A new one is at the start of the trail, the only place sure to be before its receiver was added."""
    found = first_row(conn, Cursor, select(cursors).where(cursors.c.receiver == receiver.name))
    return found or Cursor(receiver.name)


def advance(tx: Transaction, cursor: Cursor, position: Position) -> Cursor:
    if cursor.failing_since:
        attention.close_item(tx, _item_id(cursor))
    return _save(tx, Cursor(cursor.receiver, *position))


def note_failure(tx: Transaction, cursor: Cursor, label: str, why: str, *, back_off: bool) -> Cursor:
    since = cursor.failing_since or tx.now
    failures = cursor.failures + 1 if back_off else 0
    cursor = cursor._replace(
        failures=failures, failing_since=since, failed_at=tx.now, failed_at_real=real_time()
    )
    if tx.now - since >= ATTENTION_AFTER:
        text = (
            f"{label} has taken no event since {since:%Y-%m-%d %H:%M}. {why} No event is lost: "
            "they are delivered once it works. If it is gone for good, take it out of the settings and "
            "close this item."
        )
        attention.open_item(tx, Item(_item_id(cursor), FAILING, text, subject={"receiver": label}))
    return _save(tx, cursor)


def read_offset(conn: Connection, partition: str) -> int | None:
    """Our own place in a partition of requests is kept here too."""
    offset: int | None = conn.scalar(select(cursors.c.event).where(cursors.c.receiver == partition))
    return offset


def save_offset(tx: Transaction, partition: str, offset: int) -> None:
    _save(tx, Cursor(partition, offset))


def _save(tx: Transaction, cursor: Cursor) -> Cursor:
    if not tx.execute(
        update(cursors).where(cursors.c.receiver == cursor.receiver), cursor._asdict()
    ).rowcount:
        tx.execute(insert(cursors), cursor._asdict())
    return cursor
