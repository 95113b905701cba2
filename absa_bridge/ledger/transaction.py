"""One write to the ledger, with its entries in the audit trail."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from absa_bridge.actors import Actor
from absa_bridge.ledger.seal_key import Key, KeyFile
from absa_bridge.ledger.tables import events, meta, tallies

_HEAD = select(meta.c.last_event, meta.c.last_hash)
_MOVE_HEAD = update(meta)
_APPEND = insert(events)
_TALLY = (
    update(tallies)
    .where(tallies.c.profile == bindparam("of"), tallies.c.status == bindparam("in_status"))
    .values(
        payments=tallies.c.payments + bindparam("change"), cents=tallies.c.cents + bindparam("more_cents")
    )
)


def event_hash(previous: str, event: Mapping[Any, Any]) -> str:
    """Covers every column and the event before, so that no event can change or vanish alone."""
    return hashlib.sha256(hashed_text(previous, event).encode()).hexdigest()


def hashed_text(previous: str, event: Mapping[Any, Any]) -> str:
    fields = [event[name] for name in ("pk", "actor", "kind", "profile", "request_pk", "payment_pk", "data")]
    at = event["at"].astimezone(UTC).isoformat(timespec="microseconds")
    return json.dumps([previous, at, *fields])


class Transaction:
    """Made by `Ledger.write`. No other write runs beside it, so what it reads stays true until it ends."""

    def __init__(self, conn: Connection, now: datetime, actor: Actor, key_file: KeyFile) -> None:
        self.key_file = key_file
        self.conn = conn
        self.execute = conn.execute
        self.now = now
        self.actor = actor
        self.tally: Counter[tuple[str, str]] = Counter()
        self.tally_cents: Counter[tuple[str, str]] = Counter()
        self._head: tuple[int, str] | None = None
        self.discarded = False

    @cached_property
    def key(self) -> Key:
        """The seal key. The first transaction that needs one makes it."""
        return self.key_file.read_or_make(self.conn)

    @property
    def last_event(self) -> int:
        return self._read_head()[0]

    def record(
        self,
        kind: str,
        data: Mapping[str, object],
        *,
        profile: str | None = None,
        request_pk: int | None = None,
        payment_pk: int | None = None,
    ) -> None:
        """Appends to the audit trail. `data["text"]`, if it is there, is what people are shown."""
        if self.actor.sudo_user:
            data = {**data, "sudo_user": self.actor.sudo_user}
        last, previous = self._read_head()
        event = {
            "pk": last + 1,
            "at": self.now,
            "actor": self.actor.name,
            "kind": kind,
            "profile": profile,
            "request_pk": request_pk,
            "payment_pk": payment_pk,
            "data": json.dumps(data, separators=(",", ":"), default=str),
        }
        self._head = (last + 1, event_hash(previous, event))
        self.execute(_APPEND, event | {"hash": self._head[1]})

    def record_action(self, action: str, reason: str, text: str, *, profile: str | None = None) -> None:
        """What a person did, and why."""
        self.record("operator", {"action": action, "reason": reason, "text": text}, profile=profile)

    def discard(self) -> None:
        """Makes this a trial: nothing of it will be stored."""
        self.discarded = True

    def finish(self) -> None:
        if self.discarded:
            self.conn.rollback()
            return
        changes = [
            {"of": profile, "in_status": status, "change": change, "more_cents": cents}
            for (profile, status), change in self.tally.items()
            if (cents := self.tally_cents[profile, status]) or change
        ]
        if changes:
            self.execute(_TALLY, changes)
        if self._head:
            self.execute(_MOVE_HEAD, {"last_event": self._head[0], "last_hash": self._head[1]})
        self.conn.commit()

    def _read_head(self) -> tuple[int, str]:
        if self._head is None:
            row = self.execute(_HEAD).one()
            self._head = (row.last_event, row.last_hash)
        return self._head
