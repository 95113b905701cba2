"""Checks the chain of hashes from the first event to the head."""

import json
from collections.abc import Iterator

from sqlalchemy import Connection, select

from absa_bridge.ledger.tables import events, meta
from absa_bridge.ledger.trail_seal import event_hash


class Trail:
    def __init__(self, conn: Connection, older_head: str | None) -> None:
        self.conn = conn
        self.older_head = older_head
        self.events = 0
        self.head = ""
        # The SHA-256 that the trail gives for each path in the archive.
        self.archived: dict[str, str] = {}
        # The same for what lies beside a file: its manifest and its bytes on the wire. And imported files.
        self.manifests: dict[str, str] = {}

    def check(self) -> Iterator[str]:
        met_older_head = self.older_head is None
        for event in self.conn.execute(
            select(events).order_by(events.c.pk).execution_options(yield_per=1000)
        ):
            if event.pk != self.events + 1:
                yield f"The audit trail lacks events {self.events + 1} to {event.pk - 1}."
            elif event.hash != event_hash(self.head, event._mapping):
                yield f"Event {event.pk} ({event.kind}) was changed after it was written."
            elif event.kind in ("file.archived", "file.manifest", "file.wire", "file.source"):
                data = json.loads(event.data)
                (self.archived if event.kind == "file.archived" else self.manifests)[data["path"]] = data[
                    "sha256"
                ]
            self.events, self.head = event.pk, event.hash
            met_older_head |= event.hash == self.older_head
        recorded = self.conn.execute(select(meta)).one()
        if (recorded.last_event, recorded.last_hash) != (self.events, self.head):
            yield f"The audit trail ends at event {self.events}, but its head is event {recorded.last_event}."
        if not met_older_head:
            yield f"No event has the hash {self.older_head}, so the trail was rebuilt since."
