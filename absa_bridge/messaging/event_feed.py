"""Reads the audit trail as the messages that receivers get.

Writes to the ledger take turns, so the trail's keys have no gaps that a later commit could fill. A place in
it is therefore all that needs to be kept for a receiver.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from absa_bridge.ledger.key_ranges import Span, pieces
from absa_bridge.ledger.payment_queries import PAYMENT, Json, as_json
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import (
    Event,
    contras,
    events,
    items,
    members,
    meta,
    payments,
    sets,
    transmissions,
)

PAYMENT_KINDS = (
    "payment.accepted",
    "payment.rejected",
    "payment.settled",
    "payment.held",
    "payment.cancelled",
)
OPENED, CLOSED = "attention.opened", "attention.closed"
BATCH = 1000
# How much of the trail one read looks through, so that a long stretch without outcomes cannot hold a pass.
WINDOW = 100_000

_PUBLISHED = (
    select(events)
    .where(events.c.pk.between(bindparam("first"), bindparam("last")))
    .where(events.c.kind.in_([*PAYMENT_KINDS, OPENED, CLOSED]) | events.c.data.contains('"publish":'))
    .order_by(events.c.pk)
    .limit(BATCH)
)
_PAYMENTS = PAYMENT.where(payments.c.pk.between(bindparam("first"), bindparam("last"))).order_by(
    payments.c.pk
)
_NUMBERS = (
    select(members, contras.c.action_date, transmissions.c.number, sets.c.generation)
    .select_from(members.join(contras).join(sets).join(transmissions))
    .where(members.c.contra_pk == bindparam("contra"))
    .where(members.c.first_payment <= bindparam("last"), members.c.last_payment >= bindparam("first"))
)
_CORRECTIONS = select(events.c.pk, events.c.payment_pk, events.c.data).where(
    events.c.request_pk == bindparam("request"),
    events.c.payment_pk.between(bindparam("first"), bindparam("last")),
    events.c.kind == "payment.corrected",
)
_UNSENT = dict.fromkeys(("action_date", "transmission", "generation", "sequence"))


class Position(NamedTuple):
    """All before this event of the trail is done, and so are `place` messages of it."""

    event: int
    place: int = 0


class Message(NamedTuple):
    id: str
    key: str
    """What it is about. Messages with one key must keep their order."""
    body: bytes
    after: Position


def read_batch(conn: Connection, start: Position, since: datetime | None) -> tuple[list[Message], Position]:
    """The next messages, and where their receiver stands once it has them all."""
    head = conn.execute(select(meta)).one()
    last = min(head.last_event, start.event + WINDOW)
    statement = _PUBLISHED.where(events.c.at >= since) if since else _PUBLISHED
    found = all_rows(conn, Event, statement, {"first": start.event, "last": last})
    every = (
        message
        for event in found
        for message in _messages(conn, head.ledger_id, event, start.place if event.pk == start.event else 0)
    )
    messages = list(islice(every, BATCH))
    if len(messages) == BATCH:
        return messages, messages[-1].after
    return messages, Position((found[-1].pk if len(found) == BATCH else last) + 1)


def _messages(conn: Connection, ledger_id: str, event: Event, done: int) -> Iterator[Message]:
    timestamp = event.at.isoformat(timespec="seconds")
    for place, data in enumerate(_contents(conn, event, done), done + 1):
        # After a restore, the event's key is used again, but not its hash.
        id = "evt_" + hashlib.sha256(f"{ledger_id} {event.hash} {place}".encode()).hexdigest()[:32]
        body = {"id": id, "type": event.kind, "timestamp": timestamp, "data": data}
        key = str(data.get("id", event.kind))
        yield Message(id, key, json.dumps(body, separators=(",", ":")).encode(), Position(event.pk, place))


def _contents(conn: Connection, event: Event, done: int) -> Iterator[Json]:
    data = json.loads(event.data)
    if event.kind in PAYMENT_KINDS:
        for span in _without_first(data["spans"], done):
            for piece in pieces(span, BATCH):
                yield from _payments_as_of(conn, event, data, piece)
    elif not done and event.kind == OPENED:
        yield {"id": data["id"], "kind": data["kind"], "text": data["text"], "profile": event.profile}
    elif not done and event.kind == CLOSED:
        kind = conn.scalar(select(items.c.kind).where(items.c.id == data["id"]))
        yield {"id": data["id"], "kind": kind, "profile": event.profile}
    elif not done and "publish" in data:
        yield data["publish"]


def _without_first(spans: list[Span], count: int) -> Iterator[Span]:
    for first, last in spans:
        if first + count <= last:
            yield first + count, last
        count = max(count - (last - first + 1), 0)


def _payments_as_of(conn: Connection, event: Event, data: Json, span: Span) -> Iterator[Json]:
    """As they were just after the event, whatever has become of them since."""
    bounds = {"first": span[0], "last": span[1]}
    state = {"status": event.kind.removeprefix("payment."), "reason": data.get("reason")}
    # A cancelled payment has no numbers, even if it once went in a set that the bank rejected.
    is_numbered = "contra" in data and event.kind != "payment.cancelled"
    numbers = _numbers(conn, data["contra"], span) if is_numbered else {}
    earlier: dict[int, Json] = defaultdict(dict)
    corrections = conn.execute(_CORRECTIONS, bounds | {"request": event.request_pk}).all()
    for correction in sorted(corrections, key=lambda correction: -correction.pk):
        if correction.pk > event.pk:
            earlier[correction.payment_pk] |= json.loads(correction.data)["before"]
    for row in conn.execute(_PAYMENTS, bounds).all():
        payment = as_json(row)
        details = {name: value for name, value in earlier[row.pk].items() if name in payment}
        yield payment | details | state | numbers.get(row.pk, _UNSENT)


def _numbers(conn: Connection, contra_pk: int, span: Span) -> dict[int, Json]:
    first, last = span
    return {
        key: {
            "action_date": run.action_date.isoformat(),
            "transmission": run.number,
            "generation": run.generation,
            "sequence": run.first_sequence + key - run.first_payment,
        }
        for run in conn.execute(_NUMBERS, {"contra": contra_pk, "first": first, "last": last})
        for key in range(max(first, run.first_payment), min(last, run.last_payment) + 1)
    }
