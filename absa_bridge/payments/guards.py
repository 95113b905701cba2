"""Guards hold a payment for a person. Releasing it overrules that guard for good, except the stop list."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, timedelta
from enum import IntEnum
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Select,
    bindparam,
    case,
    func,
    or_,
    select,
    update,
)

from absa_bridge.ledger.attention import Item, held_item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import Span, pieces, request_of, request_span, spans_of
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import Request, contras, payments, requests, sets, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, move
from absa_bridge.money import rand
from absa_bridge.payments.duplicates import Timing, is_duplicate, is_replaced
from absa_bridge.payments.stop_list import is_stopped
from absa_bridge.settings.model import Guards
from absa_bridge.text import plural

SAME = "kind, branch, account, amount and reference"


class Guard(IntEnum):
    """Bits of a payment's `guard` and `cleared`. They are stored, so they never change."""

    DUPLICATE = 1
    STALE = 2
    STOPPED_ACCOUNT = 4
    PAYMENT_LIMIT = 8
    DAILY_LIMIT = 16
    DOUBTFUL_FILE = 32


def fingerprint(branch_code: str, account_number: str, cents: int, reference: str) -> int:
    return zlib.crc32(f"{branch_code}{account_number.lstrip('0')} {cents} {reference}".encode())


def _open_to(guard: Guard) -> ColumnElement[bool]:
    """Pending payments in the span `first` to `last` that this guard may still hold."""
    pending = payments.c.pk.between(bindparam("first"), bindparam("last")) & (payments.c.status == "pending")
    if guard is Guard.STOPPED_ACCOUNT:
        # Only its removal lifts a stop, so an earlier release cannot excuse a later one.
        return pending
    return pending & (payments.c.cleared.bitwise_and(guard.value) == 0)


def _bare(account_number: ColumnElement[str]) -> ColumnElement[str]:
    return func.ltrim(account_number, "0")


_TWIN = payments.alias("twin")
_TWIN_REQUEST = requests.alias("twin_request")


def _alike(one: FromClause, other: FromClause) -> ColumnElement[bool]:
    return (
        (one.c.fingerprint == other.c.fingerprint)
        & (one.c.amount_cents == other.c.amount_cents)
        & (one.c.reference == other.c.reference)
        & (one.c.branch_code == other.c.branch_code)
        & (_bare(one.c.account_number) == _bare(other.c.account_number))
    )


def _with_twins(condition: ColumnElement[bool], shown: str = "id") -> Select[int, Any]:
    """Each payment that the guard may hold and that has a live look-alike, with that one's id or key."""
    twin = (
        select(_TWIN.c[shown])
        .join_from(_TWIN, _TWIN_REQUEST, _TWIN_REQUEST.c.pk == _TWIN.c.request_pk)
        .where(_alike(_TWIN, payments), _TWIN_REQUEST.c.kind == bindparam("kind"), condition, _LIVE)
        # The nearest first, so that a long row of look-alikes is not walked again for each.
        .order_by(_TWIN.c.pk.desc())
        .limit(1)
        .correlate(payments)
        .scalar_subquery()
    )
    return (
        select(payments.c.pk, twin)
        .where(_open_to(Guard.DUPLICATE), twin.is_not(None))
        .order_by(payments.c.pk)
    )


class _Comparison:
    """Which look-alikes a payment is compared with, and by what rule."""

    def __init__(
        self, twins: ColumnElement[bool], rule: Callable[[Timing, Timing, datetime, int], bool]
    ) -> None:
        self.twins = twins
        self.rule = rule
        self.first_pair = _with_twins(twins, "pk").limit(1)


def _timings(twins: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Payments of one request that are unsent, or went under one contra, share their timing."""
    contra_pk = case((_GONE, _TWIN.c.contra_pk)).label("contra_pk")
    groups = select(_TWIN.c.request_pk, contra_pk).where(twins, _LIVE).distinct().subquery()
    sent_at = func.coalesce(transmissions.c.sent_at, transmissions.c.built_at)
    return select(
        groups, requests.c.received_at, requests.c.date, sent_at, contras.c.action_date
    ).select_from(
        groups.join(requests, requests.c.pk == groups.c.request_pk)
        .outerjoin(contras, contras.c.pk == groups.c.contra_pk)
        .outerjoin(sets, sets.c.pk == contras.c.set_pk)
        .outerjoin(transmissions, transmissions.c.pk == sets.c.transmission_pk)
    )


_LIVE = (_TWIN.c.status != "rejected") & (_TWIN.c.status != "cancelled")
_GONE = ((_TWIN.c.status == "accepted") | (_TWIN.c.status == "settled")) & _TWIN.c.contra_pk.is_not(None)
_EARLIER = _TWIN.c.pk < payments.c.pk
# A later one that a person has released is known to be another payment.
_LATER = (_TWIN.c.pk > payments.c.pk) & (_TWIN.c.cleared.bitwise_and(Guard.DUPLICATE.value) == 0)
_REPEATS = _Comparison(_EARLIER, is_duplicate)
_REPLACED = _Comparison(_LATER, is_replaced)
_CAUGHT_UP = _Comparison(
    _TWIN_REQUEST.c.date.is_not(None) & (_EARLIER | _LATER & (_TWIN.c.guard != Guard.DUPLICATE.value)),
    is_duplicate,
)
_ADOPTED_SINCE = _with_twins((_TWIN.c.pk > payments.c.pk) & (_TWIN_REQUEST.c.origin == "adopted"))
_TIMING_OF_ONE = _timings(_TWIN.c.pk == bindparam("twin_pk"))
_TIMINGS_OF_ALL = _timings(
    _TWIN.c.fingerprint.in_(select(payments.c.fingerprint).where(_open_to(Guard.DUPLICATE)))
)
_OWN_TIMING = select(requests.c.received_at, requests.c.date).where(requests.c.pk == bindparam("key"))
_NAME_TWIN = update(payments).where(payments.c.pk == bindparam("key"))


@cache
def _caught_by(guard: Guard) -> Select[int]:
    conditions = {
        Guard.STALE: or_(payments.c.requeued_on.is_(None), payments.c.requeued_on < bindparam("since")),
        Guard.PAYMENT_LIMIT: payments.c.amount_cents > bindparam("limit"),
        Guard.STOPPED_ACCOUNT: is_stopped(),
    }
    return select(payments.c.pk).where(_open_to(guard), conditions[guard]).order_by(payments.c.pk)


class GuardCheck:
    """Applies the guards to one profile's requests within one transaction, with one item for each cause."""

    def __init__(self, tx: Transaction, settings: Guards, profile: str, doubt: str | None = None) -> None:
        """A `doubt` is added to every reason, so that nobody releases a payment without having read it."""
        self.tx = tx
        self.doubt = doubt
        self.settings = settings
        self.profile = profile
        self.held = 0
        self._items: dict[str, Item] = {}

    def on_receipt(self, kind: str, span: Span) -> None:
        self._compare(_REPEATS, kind, span)
        self._always(kind, span)

    def on_retry(self, kind: str, span: Span) -> None:
        self._compare(_REPLACED, kind, span)
        self.on_receipt(kind, span)

    def on_release(self, request: Request, span: Span) -> None:
        """Two dated payments that were to leave well apart may leave together after one was held."""
        self.against_stops(request.kind, span)
        self.against_adopted(request.kind, span)
        if request.date and request.origin != "adopted":
            self._compare(_CAUGHT_UP, request.kind, span)

    def against_stops(self, kind: str, span: Span) -> None:
        if kind == "debit_order" and self.settings.stopped_accounts:
            why = "The account is on the stop list. A release works only after the stop is removed."
            self._hold_caught(Guard.STOPPED_ACCOUNT, span, why)

    def against_adopted(self, kind: str, span: Span) -> None:
        """Another system has sent a look-alike. Ours would be the later to go, although it came first."""
        if self.settings.duplicate_days:
            self._hold_twins(_ADOPTED_SINCE, span, {"kind": kind})

    def on_sending(self, request: Request) -> None:
        span = request_span(request.pk, request.size)
        days = self.settings.stale_days
        since = self.tx.now.date() - timedelta(days=days)
        due = request.date or request.received_at.date()
        if days and due < since:
            why = f"Due for more than {plural(days, 'day')}, and perhaps paid in another way since."
            # Its date may be mistyped, and whoever released it from another hold was not told so.
            came_stale = request.origin != "adopted" and due < request.received_at.date() - timedelta(days)
            self._hold_caught(Guard.STALE, span, why, since=date.max if came_stale else since)
        self._always(request.kind, span)

    def within_daily_limit(self, request: Request, sent_cents: int) -> None:
        """Holds each payment that would take the day's total over the limit."""
        limit = self.settings.daily_limit
        if limit is None:
            return
        over = []
        for first, last in pieces(request_span(request.pk, request.size)):
            waiting = select(payments.c.pk, payments.c.amount_cents, payments.c.cleared)
            waiting = waiting.where(payments.c.pk.between(first, last), payments.c.status == "pending")
            for key, cents, cleared in self.tx.execute(waiting.order_by(payments.c.pk)):
                if sent_cents + cents > limit and not cleared & Guard.DAILY_LIMIT:
                    over.append(key)
                else:
                    sent_cents += cents
        self._hold(Guard.DAILY_LIMIT, over, f"Over the limit of {rand(limit)} a day.")

    def hold(self, spans: Iterable[Span], why: str, guard: int = 0, source: Status = "pending") -> None:
        if self.doubt not in (None, why):
            why = f"{why} Also: {self.doubt}"
        if why not in self._items:
            self._items[why] = held_item(self.tx, self.profile, why)
        how = Move([source], "held", Reason("guard", None, why), item=self._items[why], guard=guard)
        self.held += move(self.tx, spans, how).payments

    def _always(self, kind: str, span: Span) -> None:
        limit = self.settings.payment_limit
        if limit is not None:
            self._hold_caught(
                Guard.PAYMENT_LIMIT, span, f"Over the limit of {rand(limit)} a payment.", limit=limit
            )
        self.against_stops(kind, span)

    def _hold_caught(self, guard: Guard, span: Span, why: str, **values: object) -> None:
        keys = self.tx.execute(_caught_by(guard), {"first": span[0], "last": span[1], **values}).scalars()
        self._hold(guard, keys.all(), why)

    def _compare(self, comparison: _Comparison, kind: str, span: Span) -> None:
        """Asks the rule once for each timing that the look-alikes have, and not once for each payment."""
        days = self.settings.duplicate_days
        if not days:
            return
        for first, last in pieces(span):
            values = {"first": first, "last": last, "kind": kind}
            pair = self.tx.execute(comparison.first_pair, values).first()
            if pair is None:
                continue
            own = Timing(*self.tx.execute(_OWN_TIMING, {"key": request_of(first)}).one())
            # The nearest often settles it, which saves reading a long row of look-alikes.
            for timings in (_TIMING_OF_ONE, _TIMINGS_OF_ALL):
                unsent, gone = [], []
                for request_pk, contra_pk, *timing in self.tx.execute(timings, values | {"twin_pk": pair[1]}):
                    if comparison.rule(own, Timing(*timing), self.tx.now, days):
                        if contra_pk is None:
                            unsent.append(request_pk)
                        else:
                            gone.append((request_pk, contra_pk))
                if unsent or gone:
                    twins = comparison.twins & self._among(unsent, gone)
                    self._hold_twins(_with_twins(twins), (first, last), {"kind": kind})

    def _among(self, unsent: list[int], gone: list[tuple[int, int]]) -> ColumnElement[bool]:
        conn = self.tx.conn
        return (~_GONE & among(conn, _TWIN.c.request_pk, unsent)) | (
            _GONE
            & among(conn, _TWIN.c.request_pk, [request_pk for request_pk, _ in gone])
            & among(conn, _TWIN.c.contra_pk, [contra_pk for _, contra_pk in gone])
        )

    def _hold_twins(self, finding: Select[int, str], span: Span, values: dict[str, object]) -> None:
        for first, last in pieces(span):
            twins = self.tx.execute(finding, {"first": first, "last": last, **values}).all()
            if twins:
                why = f"A possible duplicate: another payment has the same {SAME}."
                self._hold(Guard.DUPLICATE, [key for key, _ in twins], why)
                also = f" Also: {self.doubt}" if self.doubt else ""
                texts = [
                    {"key": key, "reason_text": f"A possible duplicate: {id} has the same {SAME}.{also}"}
                    for key, id in twins
                ]
                self.tx.execute(_NAME_TWIN, texts)

    def _hold(self, guard: Guard, keys: Sequence[int], why: str) -> None:
        if keys:
            self.hold(spans_of(keys), why, guard.value)
