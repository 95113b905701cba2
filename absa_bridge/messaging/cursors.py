"""How far each receiver has got, and how long to leave one that fails. It holds across runs and hosts."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta

from sqlalchemy import Connection, insert, select, update

from absa_bridge.clock import real_time
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.messaging.event_feed import Position
from absa_bridge.messaging.receivers import Receiver
from absa_bridge.messaging.tables import cursors

FAILING = "receiver_failing"
LONGEST_PAUSE_SECONDS = 300
ATTENTION_AFTER = timedelta(minutes=30)


@dataclass(frozen=True)
class Cursor:
    """A new one is at the start of the trail, the only place sure to be before its receiver was added."""

    receiver: str
    event: int = 1
    place: int = 0
    failures: int = 0
    failing_since: datetime | None = None
    failed_at: datetime | None = None
    failed_at_real: datetime | None = None

    @property
    def position(self) -> Position:
        return Position(self.event, self.place)

    @property
    def pause(self) -> timedelta:
        return timedelta(seconds=min(2**self.failures // 2, LONGEST_PAUSE_SECONDS))

    def is_resting(self, now: datetime) -> bool:
        if self.failed_at is None or self.failed_at_real is None:
            return False
        # A clock that was set back ends the pause too.
        waits = (now - self.failed_at, real_time() - self.failed_at_real)
        return all(timedelta(0) <= waited < self.pause for waited in waits)

    @property
    def item(self) -> str:
        """One for each outage, so that resolving it does not silence the next."""
        return item_id(FAILING, self.receiver, self.failing_since)


def read_cursor(conn: Connection, receiver: Receiver) -> Cursor:
    row = conn.execute(select(cursors).where(cursors.c.receiver == receiver.name)).first()
    return Cursor(*row) if row else Cursor(receiver.name)


def advance(tx: Transaction, cursor: Cursor, position: Position) -> Cursor:
    if cursor.failing_since:
        attention.close_item(tx, cursor.item)
    return _save(tx, Cursor(cursor.receiver, *position))


def note_failure(tx: Transaction, cursor: Cursor, label: str, why: str, *, back_off: bool) -> Cursor:
    since = cursor.failing_since or tx.now
    failures = cursor.failures + 1 if back_off else 0
    cursor = replace(
        cursor, failures=failures, failing_since=since, failed_at=tx.now, failed_at_real=real_time()
    )
    if tx.now - since >= ATTENTION_AFTER:
        text = (
            f"{label} has taken no event since {since:%Y-%m-%d %H:%M}. {why} No event is lost: "
            "`absa-bridge run` delivers them once it works. If it is gone for good, take it out of the "
            f"settings and use `absa-bridge resolve {cursor.item} --reason TEXT`."
        )
        attention.open_item(tx, Item(cursor.item, FAILING, text))
    return _save(tx, cursor)


def read_offset(conn: Connection, partition: str) -> int | None:
    """Our own place in a partition of requests is kept here too."""
    offset: int | None = conn.scalar(select(cursors.c.event).where(cursors.c.receiver == partition))
    return offset


def save_offset(tx: Transaction, partition: str, offset: int) -> None:
    _save(tx, Cursor(partition, offset))


def _save(tx: Transaction, cursor: Cursor) -> Cursor:
    if not tx.execute(update(cursors).where(cursors.c.receiver == cursor.receiver), asdict(cursor)).rowcount:
        tx.execute(insert(cursors), asdict(cursor))
    return cursor
