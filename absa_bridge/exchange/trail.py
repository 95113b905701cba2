"""What the audit trail and the accepted sets say of a request's payments, whatever their rows say."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from absa_bridge.ledger.columns import among_keys
from absa_bridge.ledger.key_ranges import Span, keys_of, overlap, request_span, spans_of
from absa_bridge.ledger.statuses import STATUSES, SetState, Status
from absa_bridge.ledger.tables import STRIDE, Request, contras, events, members, sets, transmissions
from absa_bridge.ledger.trail_seal import Position, checked_events, position_of
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.reconciliation.tables import IS_RETURNED, returns

_CODES = {f"payment.{status}": code for code, status in enumerate(STATUSES)}
_CANCELLED = STATUSES.index("cancelled")
# Only the bank's word ends a cancellation. Any other change took a status that had been edited.
_CHANGES = {
    status: bytes(
        old if old == _CANCELLED and status in ("pending", "held", "rejected") else code for old in range(256)
    )
    for code, status in enumerate(STATUSES)
}
_UNKNOWN = 255
_NUMBERS = (transmissions.c.date, sets.c.user_code, sets.c.first_sequence, sets.c.last_sequence)
_ACCEPTED_RUNS = (
    select(members.c.first_payment, members.c.last_payment, members.c.contra_pk.label("contra"), *_NUMBERS)
    # An outer join, so that a set whose transmission was deleted still counts as paid.
    .select_from(members.join(contras).join(sets).outerjoin(transmissions))
    .where(sets.c.state == SetState.ACCEPTED, members.c.contra_pk.in_(bindparam("contras", expanding=True)))
    .where(members.c.first_payment.between(bindparam("first"), bindparam("last")))
)
# By the numbers of the contra's set, which the returns have an index for.
_RETURNED = select(returns.c.payment_pk).where(
    returns.c.transmission_date == bindparam("date"),
    returns.c.user_code == bindparam("user_code"),
    returns.c.sequence.between(bindparam("first_sequence"), bindparam("last_sequence")),
    returns.c.contra_pk == bindparam("contra"),
    IS_RETURNED,
)


class Trail:
    def __init__(self, conn: Connection, request: Request) -> None:
        self._conn = conn
        # Its size has not yet been checked against its seal.
        size = min(request.size, STRIDE - 1)
        self._start = request.pk * STRIDE + 1
        self._codes = bytearray([_UNKNOWN]) * size
        self._contras: set[int] = set()
        self._was_received = False
        self.corrections = 0
        self.queued_again: list[Span] = []
        """By a person, which is the only way to overrule a guard."""
        self._whole = [request_span(request.pk, size)]

    def add(self, event: Mapping[Any, Any]) -> None:
        """The request's next event."""
        kind = event["kind"]
        if kind == "payment.corrected" and event["payment_pk"] is not None:
            self.corrections += 1
        elif kind in _CODES:
            # An edited event moves nothing. `audit verify` names it.
            with suppress(ValueError, LookupError, TypeError):
                self._play(_CODES[kind], json.loads(event["data"]))

    def status(self, key: int) -> Status | None:
        place = key - self._start
        code = self._codes[place] if 0 <= place < len(self._codes) else _UNKNOWN
        return None if code == _UNKNOWN else STATUSES[code]

    def spans(self, status: Status) -> list[Span]:
        runs = re.finditer(re.escape(bytes([STATUSES.index(status)])) + b"+", self._codes)
        return [(self._start + run.start(), self._start + run.end() - 1) for run in runs]

    def paid(self, spans: list[Span]) -> list[Span]:
        """Those of these that stand in an accepted set, and have no return from it."""
        if not self._contras:
            return []
        return spans_of(sorted(set(self._standing(spans))))

    def _standing(self, spans: list[Span]) -> Iterator[int]:
        first, last = self._whole[0]
        values = {"contras": list(self._contras), "first": first, "last": last}
        returned: dict[int, set[int]] = {}
        for run in self._conn.execute(_ACCEPTED_RUNS, values).all():
            if found := list(overlap(spans, [(run[0], run[1])])):
                if run.contra not in returned:
                    returned[run.contra] = set(self._conn.scalars(_RETURNED, run._asdict()).all())
                yield from (key for key in keys_of(found) if key not in returned[run.contra])

    def _play(self, code: int, data: dict[str, Any]) -> None:
        self._was_received |= not data["from"]
        if not self._was_received:
            # Its first events were hidden, so the check began too late to vouch for any status.
            return
        status = STATUSES[code]
        spans = list(overlap(self._whole, data["spans"]))
        if isinstance(contra_pk := data.get("contra"), int):
            self._contras.add(contra_pk)
        if status == "pending" and data["from"]:
            self.queued_again += spans
        for first, last in spans:
            part = slice(first - self._start, last - self._start + 1)
            self._codes[part] = self._codes[part].translate(_CHANGES[status])


class Trails:
    """Of several requests. Each event is read once, and its hash is checked on that same reading.

    So an event that is edited while a file is being built either stops it or goes unread.
    """

    def __init__(self, tx: Transaction, requests: Iterable[Request]) -> None:
        self._tx = tx
        self._trails = {request.pk: Trail(tx.conn, request) for request in requests}
        self._reached: Position | None = None
        self._last_change = 0

    def of(self, request_pk: int) -> Trail:
        self._read_on()
        return self._trails[request_pk]

    def any_changed_since(self, event: int) -> bool:
        self._read_on()
        return self._last_change > event

    def _read_on(self) -> None:
        head = self._tx.trusted_head()
        if self._reached == head.position:
            return
        start = self._reached or position_of(self._tx.conn, self._before_first_event())
        for event in checked_events(self._tx.conn, start, head):
            if trail := self._trails.get(event["request_pk"]):
                trail.add(event)
                self._last_change = event["pk"]
        self._reached = head.position

    def _before_first_event(self) -> int:
        conn = self._tx.conn
        theirs = among_keys(conn.dialect.name, events.c.request_pk)
        # With `+ 0`, so that the query keeps to the index of requests.
        firsts = select(func.min(events.c.pk + 0)).where(theirs).group_by(events.c.request_pk)
        found = conn.scalars(firsts, {"keys": list(self._trails)}).all()
        # A request that has no event has lost some, and they may have been anywhere.
        return min(found) - 1 if len(found) == len(self._trails) else 0
