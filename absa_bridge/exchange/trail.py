"""What the audit trail and the accepted sets say of a request's payments, whatever their rows say."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, bindparam, select

from absa_bridge.ledger.key_ranges import Span, keys_of, overlap, request_span, spans_of
from absa_bridge.ledger.statuses import STATUSES, SetState, Status
from absa_bridge.ledger.tables import STRIDE, Request, contras, events, members, sets, transmissions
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
_EVENTS = select(events.c.pk, events.c.kind, events.c.data).where(events.c.request_pk == bindparam("key"))
_ACCEPTED_RUNS = (
    select(members.c.contra_pk, members.c.first_payment, members.c.last_payment)
    .select_from(members.join(contras).join(sets))
    .where(sets.c.state == SetState.ACCEPTED, members.c.contra_pk.in_(bindparam("contras", expanding=True)))
    .where(members.c.first_payment.between(bindparam("first"), bindparam("last")))
)
_NUMBERS = (
    select(transmissions.c.date, sets.c.user_code, sets.c.first_sequence, sets.c.last_sequence)
    .select_from(contras.join(sets).join(transmissions))
    .where(contras.c.pk == bindparam("contra"))
)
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
        self._start = request.pk * STRIDE + 1
        self._codes = bytearray([_UNKNOWN]) * request.size
        self._contras: set[int] = set()
        self.queued_again: list[Span] = []
        """By a person, which is the only way to overrule a guard."""
        self._whole = [request_span(request.pk, request.size)]
        # Sorted here, so that the query keeps to the index of requests.
        its = sorted(conn.execute(_EVENTS, {"key": request.pk}))
        self.first_event: int = its[0].pk if its else 0
        for _, kind, text in its:
            if kind in _CODES:
                # An edited event moves nothing. `audit verify` names it.
                with suppress(ValueError, LookupError, TypeError):
                    self._play(_CODES[kind], json.loads(text))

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
        for contra_pk, *run in self._conn.execute(_ACCEPTED_RUNS, values).all():
            if found := list(overlap(spans, [(run[0], run[1])])):
                if contra_pk not in returned:
                    returned[contra_pk] = self._returned_from(contra_pk)
                yield from (key for key in keys_of(found) if key not in returned[contra_pk])

    def _returned_from(self, contra_pk: int) -> set[int]:
        """By its set's numbers, which the returns have an index for."""
        numbers = self._conn.execute(_NUMBERS, {"contra": contra_pk}).one()._asdict()
        return set(self._conn.scalars(_RETURNED, numbers | {"contra": contra_pk}).all())

    def _play(self, code: int, data: dict[str, Any]) -> None:
        status = STATUSES[code]
        spans = list(overlap(self._whole, data["spans"]))
        if isinstance(contra_pk := data.get("contra"), int):
            self._contras.add(contra_pk)
        if status == "pending" and data["from"]:
            self.queued_again += spans
        for first, last in spans:
            part = slice(first - self._start, last - self._start + 1)
            self._codes[part] = self._codes[part].translate(_CHANGES[status])
