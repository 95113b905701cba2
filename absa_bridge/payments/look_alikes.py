"""The queries that find a payment's look-alikes. `duplicates` has the rules that judge them."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    case,
    func,
    select,
)

from absa_bridge.ledger.columns import MANY_ROWS, among, total
from absa_bridge.ledger.key_ranges import Span, request_of, size_of
from absa_bridge.ledger.request_counts import ASKED_DATE
from absa_bridge.ledger.tables import contras, payments, requests, sets, tallies, transmissions
from absa_bridge.payments.duplicates import (
    Timing,
    is_duplicate,
    is_imported_again,
    is_replaced,
    is_replaced_by_import,
)
from absa_bridge.payments.guard_bits import Guard, open_to

# So many steps along the index of fingerprints cost about as much as one search in it.
STEPS_FOR_A_SEARCH = 10
_IN_THE_LEDGER = select(total(tallies.c.payments))


def _bare(account_number: ColumnElement[str]) -> ColumnElement[str]:
    return func.ltrim(account_number, "0")


TWIN = payments.alias("twin")
_TWIN_REQUEST = requests.alias("twin_request")


class Likeness(NamedTuple):
    """What makes two payments look alike, besides their account and amount."""

    indexed: str
    """The column that they share, and that finds one from the other."""
    condition: ColumnElement[bool]
    words: str

    def holds(self) -> ColumnElement[bool]:
        return (
            (TWIN.c[self.indexed] == payments.c[self.indexed])
            & (TWIN.c.amount_cents == payments.c.amount_cents)
            & (TWIN.c.branch_code == payments.c.branch_code)
            & (_bare(TWIN.c.account_number) == _bare(payments.c.account_number))
            & self.condition
        )


BY_REFERENCE = Likeness(
    "fingerprint", TWIN.c.reference == payments.c.reference, "kind, branch, account, amount and reference"
)
# A mistyped value of a layout changes every id and every reference.
_BY_PAYEE = Likeness(
    "payee",
    (_TWIN_REQUEST.c.layout == bindparam("layout")) & (_TWIN_REQUEST.c.import_pk != bindparam("import_pk")),
    "payee, account and amount, from another import of the same layout",
)


def with_twins(
    condition: ColumnElement[bool], shown: str = "id", likeness: Likeness = BY_REFERENCE
) -> Select[int, Any]:
    """Each payment that the guard may hold and that has a live look-alike, with that one's id or key."""
    twin = (
        select(TWIN.c[shown])
        .join_from(TWIN, _TWIN_REQUEST, _TWIN_REQUEST.c.pk == TWIN.c.request_pk)
        .where(likeness.holds(), _TWIN_REQUEST.c.kind == bindparam("kind"), condition, _LIVE)
        # The nearest first, so that a long row of look-alikes is not walked again for each.
        .order_by(TWIN.c.pk.desc())
        .limit(1)
        .correlate(payments)
        .scalar_subquery()
    )
    return (
        select(payments.c.pk, twin).where(open_to(Guard.DUPLICATE), twin.is_not(None)).order_by(payments.c.pk)
    )


def requests_with_twins(conn: Connection, new: Sequence[Span]) -> set[int] | None:
    """Of the newest requests, those that share a fingerprint with any payment. None if each must be asked.

    For a large import, one walk through the whole index costs less than a search in it for each payment.
    """
    count = size_of(new)
    if count < MANY_ROWS or count * STEPS_FOR_A_SEARCH < conn.execute(_IN_THE_LEDGER).scalar_one():
        return None
    shared = select(payments.c.fingerprint).group_by(payments.c.fingerprint).limit(MANY_ROWS)
    shared = shared.having(func.count() > 1, func.max(payments.c.pk) >= min(new)[0])
    found = conn.scalars(shared).all()
    if len(found) == MANY_ROWS:
        return None
    keys = conn.scalars(select(payments.c.pk).where(among(conn, payments.c.fingerprint, found)))
    return set(map(request_of, keys))


class Comparison:
    """Which look-alikes a payment is compared with, and by what rule."""

    def __init__(
        self,
        twins: ColumnElement[bool],
        rule: Callable[[Timing, Timing, datetime, int], bool],
        likeness: Likeness = BY_REFERENCE,
    ) -> None:
        self.twins = twins
        self.rule = rule
        self.likeness = likeness
        self.first_pair = with_twins(twins, "pk", likeness).limit(1)
        shared = select(payments.c[likeness.indexed]).where(open_to(Guard.DUPLICATE))
        self.timings_of_all = _timings(TWIN.c[likeness.indexed].in_(shared))


def _timings(twins: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Payments of one request that are unsent, or went under one contra, share their timing."""
    contra_pk = case((GONE, TWIN.c.contra_pk)).label("contra_pk")
    groups = select(TWIN.c.request_pk, contra_pk).where(twins, _LIVE).distinct().subquery()
    sent_at = func.coalesce(transmissions.c.sent_at, transmissions.c.built_at)
    return select(groups, requests.c.received_at, ASKED_DATE, sent_at, contras.c.action_date).select_from(
        groups.join(requests, requests.c.pk == groups.c.request_pk)
        .outerjoin(contras, contras.c.pk == groups.c.contra_pk)
        .outerjoin(sets, sets.c.pk == contras.c.set_pk)
        .outerjoin(transmissions, transmissions.c.pk == sets.c.transmission_pk)
    )


_LIVE = (TWIN.c.status != "rejected") & (TWIN.c.status != "cancelled")
GONE = ((TWIN.c.status == "accepted") | (TWIN.c.status == "settled")) & TWIN.c.contra_pk.is_not(None)
_EARLIER = TWIN.c.pk < payments.c.pk
# A later one that a person has released is known to be another payment.
_LATER = (TWIN.c.pk > payments.c.pk) & (TWIN.c.cleared.bitwise_and(Guard.DUPLICATE.value) == 0)
REPEATS = Comparison(_EARLIER, is_duplicate)
IMPORTED_AGAIN = Comparison(_EARLIER, is_imported_again, _BY_PAYEE)
REPLACED = Comparison(_LATER, is_replaced)
REPLACED_BY_IMPORT = Comparison(_LATER, is_replaced_by_import, _BY_PAYEE)
CAUGHT_UP = Comparison(
    _TWIN_REQUEST.c.date.is_not(None) & (_EARLIER | _LATER & (TWIN.c.guard != Guard.DUPLICATE.value)),
    is_duplicate,
)
ADOPTED_SINCE = with_twins((TWIN.c.pk > payments.c.pk) & (_TWIN_REQUEST.c.origin == "adopted"))
TIMING_OF_ONE = _timings(TWIN.c.pk == bindparam("twin_pk"))
