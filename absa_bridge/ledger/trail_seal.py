"""The audit trail's hashes, and the seal of its head.

Anyone can check the hashes, so anyone can also compute new ones. The head's seal needs the key, and so
vouches for every event that leads up to it.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from absa_bridge.errors import Unavailable
from absa_bridge.ledger.seal_key import Key, seals
from absa_bridge.ledger.tables import events
from absa_bridge.remedies import Action

NEED_THE_KEY = frozenset(["payment.pending", "payout.created", "payout.released", "request.exempt"])
"""The events that let money go. Others, such as a hold, can be recorded while the key is missing."""

_IS_HEAD = (seals.c.kind == "trail") & (seals.c.id == "head")
_READ = select(seals.c.seal, seals.c.parts).where(_IS_HEAD)
_WRITE = update(seals).where(_IS_HEAD)
_HASH = select(events.c.hash).where(events.c.pk == bindparam("key"))
_LAST = select(func.max(events.c.pk))
_BETWEEN = (
    select(events)
    .where(events.c.pk > bindparam("after"), events.c.pk <= bindparam("last"))
    .order_by(events.c.pk)
    .execution_options(yield_per=1000)
)


class TrailChanged(Unavailable):
    code = "trail_changed"

    def __init__(self) -> None:
        super().__init__(
            "The audit trail was changed in the database, so it cannot say what is held, cancelled or paid, "
            "and sending has stopped. Verify it, and find out who changed it.",
            actions=[
                Action("See what was changed", "audit verify"),
                Action("Once all that is unsent has been checked", "seal reset", "--reason TEXT", {}),
            ],
        )


class Position(NamedTuple):
    event: int
    hash: str


class SealedHead(NamedTuple):
    position: Position
    broken_until: int = 0
    """The last event that was broken already when a person reset the seals. No check goes back past it."""


def event_hash(previous: str, event: Mapping[Any, Any]) -> str:
    """Covers every column and the event before, so that no event can change or vanish alone."""
    return hashlib.sha256(hashed_text(previous, event).encode()).hexdigest()


def hashed_text(previous: str, event: Mapping[Any, Any]) -> str:
    fields = [event[name] for name in ("pk", "actor", "kind", "profile", "request_pk", "payment_pk", "data")]
    at = event["at"].astimezone(UTC).isoformat(timespec="microseconds")
    return json.dumps([previous, at, *fields])


def sealed_head(conn: Connection, key: Key, head: Position) -> SealedHead | None:
    """None unless `head` is the sealed one, or follows from it by events that need no key."""
    sealed = SealedHead(Position(0, ""))
    if row := conn.execute(_READ).first():
        if not key.matches(row.seal, "trail", row.parts):
            return None
        event, hash, broken_until = json.loads(row.parts)
        sealed = SealedHead(Position(event, hash), broken_until)
    if sealed.position == head:
        return sealed
    with suppress(TrailChanged):
        since = checked_events(conn, sealed.position, SealedHead(head))
        if all(event["kind"] not in NEED_THE_KEY for event in since):
            return sealed
    return None


def seal_head(conn: Connection, key: Key, head: SealedHead) -> None:
    parts = json.dumps([*head.position, head.broken_until])
    values = {"seal": key.digest("trail", parts), "parts": parts}
    if not conn.execute(_WRITE, values).rowcount:
        conn.execute(insert(seals), values | {"kind": "trail", "id": "head"})


def position_of(conn: Connection, event: int) -> Position:
    """The trail begins with event 1, whatever an edit has put before it."""
    if event < 1:
        return Position(0, "")
    return Position(event, conn.execute(_HASH, {"key": event}).scalar() or "")


def last_stored(conn: Connection) -> int:
    return conn.execute(_LAST).scalar() or 0


def checked_events(conn: Connection, start: Position, head: SealedHead) -> Iterator[Mapping[Any, Any]]:
    """The events after `start`. Trust none until the last has come: if any was changed, it raises."""
    reached = start
    for event in _events(conn, start.event, head.position.event):
        if event["pk"] > head.broken_until and event["hash"] != event_hash(reached.hash, event):
            raise TrailChanged
        reached = Position(event["pk"], event["hash"])
        yield event
    if reached != head.position:
        raise TrailChanged


def last_broken(conn: Connection, head: Position) -> int:
    """0 if the chain is whole. It reads all history."""
    broken, previous = 0, ""
    for event in _events(conn, 0, head.event):
        if event["hash"] != event_hash(previous, event):
            broken = event["pk"]
        previous = event["hash"]
    return broken


def _events(conn: Connection, after: int, last: int) -> Iterator[Mapping[Any, Any]]:
    with conn.execute(_BETWEEN, {"after": after, "last": last}) as result:
        yield from result.mappings()
