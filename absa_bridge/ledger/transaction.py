"""One write to the ledger, with its entries in the audit trail."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection, bindparam, insert, select, update

from absa_bridge.actors import Actor
from absa_bridge.ledger import trail_seal
from absa_bridge.ledger.seal_key import Key, KeyFile, KeyUnusable, recorded_fingerprint
from absa_bridge.ledger.tables import events, meta, tallies
from absa_bridge.ledger.trail_seal import Position, SealedHead, TrailChanged, event_hash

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
        self._head: Position | None = None
        self._needs_key = False
        self._sealed: SealedHead | None = None
        self._ends_at_head = False
        self._unstored: list[dict[str, object]] | None = None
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
        self._head = Position(last + 1, event_hash(previous, event))
        self._needs_key |= kind in trail_seal.NEED_THE_KEY
        event["hash"] = self._head.hash
        if self._unstored is None:
            self.execute(_APPEND, event)
        else:
            self._unstored.append(event)

    @contextmanager
    def recording_together(self) -> Iterator[None]:
        """Stores the block's events at its end, in one statement. The block must not read events."""
        assert self._unstored is None
        self._unstored = []
        yield
        unstored, self._unstored = self._unstored, None
        if unstored:
            self.execute(_APPEND, unstored)

    def record_action(self, action: str, reason: str, text: str, *, profile: str | None = None) -> None:
        """What a person did, and why."""
        self.record("operator", {"action": action, "reason": reason, "text": text}, profile=profile)

    def trusted_head(self) -> SealedHead:
        """The sealed head, moved on by this write's events. `checked_events` reads up to it."""
        head, sealed = self._read_head(), self._sealed_head(self.key)
        self._ends_at_head = self._ends_at_head or trail_seal.last_stored(self.conn) == head.event
        if sealed is None or not self._ends_at_head:
            raise TrailChanged
        return sealed._replace(position=head)

    def require_sound_trail(self, first_event: int) -> None:
        """Before trusting what the trail says, or does not say, from this event up to `last_event`."""
        head = self.trusted_head()
        start = trail_seal.position_of(self.conn, max(first_event - 1, head.broken_until))
        for _ in trail_seal.checked_events(self.conn, start, head):
            pass

    def accept_trail(self) -> None:
        """Seals it as it stands."""
        self._head = self._first_head = trail_seal.position_of(self.conn, trail_seal.last_stored(self.conn))
        self._sealed = SealedHead(self._head, trail_seal.last_broken(self.conn, self._head))
        trail_seal.seal_head(self.conn, self.key, self._sealed)

    def discard(self) -> None:
        """Makes this a trial: nothing of it will be stored."""
        self.discarded = True

    def finish(self) -> None:
        if self.discarded:
            self.conn.rollback()
            return
        assert self._unstored is None, "An error cut some events off, so this write must not be stored."
        changes = [
            {"of": profile, "in_status": status, "change": change, "more_cents": cents}
            for (profile, status), change in self.tally.items()
            if (cents := self.tally_cents[profile, status]) or change
        ]
        if changes:
            self.execute(_TALLY, changes)
        if self._head:
            self.execute(_MOVE_HEAD, {"last_event": self._head[0], "last_hash": self._head[1]})
            if self._head != self._first_head:
                self._seal_head(self._head)
        self.conn.commit()

    def begin_again(self, now: datetime) -> None:
        """After `finish`, once the connection writes again. Others may have written in between."""
        self.now = now
        self.tally.clear()
        self.tally_cents.clear()
        # `seal reset` may have replaced it.
        vars(self).pop("key", None)
        self._needs_key, self._ends_at_head, self._sealed = False, False, None
        self._head = None
        self._first_head = Position(*self.execute(_HEAD).one())

    def _seal_head(self, head: Position) -> None:
        """Only if the head that this write found was sound, so that a write never seals an edit."""
        key = self.key if self._needs_key else None
        if not key and recorded_fingerprint(self.conn):
            with suppress(KeyUnusable):
                key = self.key_file.read(self.conn)
        if key and (sealed := self._sealed_head(key)):
            trail_seal.seal_head(self.conn, key, sealed._replace(position=head))

    def _sealed_head(self, key: Key) -> SealedHead | None:
        self._sealed = self._sealed or trail_seal.sealed_head(self.conn, key, self._first_head)
        return self._sealed

    @cached_property
    def _first_head(self) -> Position:
        return Position(*self.execute(_HEAD).one())

    def _read_head(self) -> Position:
        self._head = self._head or self._first_head
        return self._head
