"""The figures that a request keeps of its payments, so that `status` need not read a million of them."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Select, Update, bindparam, case, func, select, update

from absa_bridge.ledger.columns import among_keys
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import GRACE, Request, payments, requests
from absa_bridge.ledger.transaction import Transaction

EXPECTED_AT = func.coalesce(requests.c.expected_at, requests.c.received_at)
ASKED_DATE = func.coalesce(requests.c.deferred_to, requests.c.date)
"""The first date for which a request has pending payments."""
_NOW = bindparam("now", type_=requests.c.expected_at.type)
_RECOUNT = (
    update(requests)
    .where(requests.c.pk == bindparam("request"))
    .values(
        pending=requests.c.pending + bindparam("more_pending"),
        held=requests.c.held + bindparam("more_held"),
        unsettled=requests.c.unsettled + bindparam("more_unsettled"),
        pending_cents=requests.c.pending_cents + bindparam("more_pending_cents"),
        guarded=requests.c.guarded + bindparam("more_guarded"),
        guarded_cents=requests.c.guarded_cents + bindparam("more_guarded_cents"),
        waiting_since=case(
            ((requests.c.pending == 0) & (requests.c.waiting_since < bindparam("today")), bindparam("today")),
            else_=requests.c.waiting_since,
        ),
    )
)
_RECOUNT_SENT = _RECOUNT.values(expected_at=case((EXPECTED_AT > _NOW, _NOW), else_=EXPECTED_AT))
_RECOUNT_QUEUED = _RECOUNT.values(
    expected_at=case((requests.c.pending == 0, bindparam("after_grace", type_=_NOW.type)), else_=EXPECTED_AT)
)


class Change(NamedTuple):
    """Some payments of one request get the status `to`."""

    to: Status
    statuses: Counter[str]
    """How many had each status, and in `cents` their worth."""
    cents: Counter[str]
    more_guarded: int
    more_guarded_cents: int


class RequestCounts:
    """Collects the changes to a group of requests, until `store`."""

    def __init__(self, tx: Transaction, request_pks: Iterable[int]) -> None:
        self._tx = tx
        found = tx.execute(_traits(tx.conn.dialect.name), {"keys": list(request_pks)}).all()
        self.profiles: dict[int, str] = {row.pk: row.profile for row in found}
        self._with_own_dates = {row.pk for row in found if row.own_dates}
        self._recounts: list[tuple[Update, dict[str, object]]] = []
        self._to_defer: set[int] = set()

    def add(self, request_pk: int, change: Change) -> None:
        tx = self._tx
        more: Counter[str] = Counter({change.to: change.statuses.total()})
        more.subtract(change.statuses)
        more_cents: Counter[str] = Counter({change.to: change.cents.total()})
        more_cents.subtract(change.cents)
        values = {
            "request": request_pk,
            "today": tx.now.date(),
            "more_pending": more["pending"],
            "more_pending_cents": more_cents["pending"],
            "more_held": more["held"],
            "more_unsettled": more["submitted"] + more["accepted"],
            "more_guarded": change.more_guarded,
            "more_guarded_cents": change.more_guarded_cents,
        }
        statement = _RECOUNT
        if change.to == "submitted":
            statement, values["now"] = _RECOUNT_SENT, tx.now
        elif change.to == "pending" and "submitted" not in change.statuses:
            statement, values["after_grace"] = _RECOUNT_QUEUED, tx.now + GRACE
        self._recounts.append((statement, values))
        if more["pending"] and request_pk in self._with_own_dates:
            self._to_defer.add(request_pk)
        for status, difference in more.items():
            tx.tally[self.profiles[request_pk], status] += difference
            tx.tally_cents[self.profiles[request_pk], status] += more_cents[status]

    def store(self) -> None:
        for statement, alike in groupby(self._recounts, itemgetter(0)):
            self._tx.execute(statement, [values for _, values in alike])
        for request_pk in self._to_defer:
            _defer(self._tx, request_pk)


@cache
def _traits(dialect: str) -> Select[int, str, bool]:
    traits = select(requests.c.pk, requests.c.profile, requests.c.own_dates)
    return traits.where(among_keys(dialect, requests.c.pk))


def _defer(tx: Transaction, request_pk: int) -> None:
    """A request whose pending payments all have dates of their own is not due before the first of those."""
    request = one_row(tx.conn, Request, select(requests).filter_by(pk=request_pk))
    dates = select(func.count(payments.c.not_before), func.min(payments.c.not_before))
    dates = dates.where(payments.c.pk.between(*request_span(request.pk, request.size)))
    dated, first = tx.execute(dates.where(payments.c.status == "pending")).one()
    values = {"deferred_to": first if dated == request.pending else None}
    if request.deferred_to and (values["deferred_to"] or date.min) < request.deferred_to:
        # What has just joined them is not late for having to wait behind them.
        values["expected_at"] = tx.now + GRACE
    tx.execute(update(requests).filter_by(pk=request_pk), values)
