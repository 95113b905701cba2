"""A page of payments in a bounded time, however few of them fit."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.ledger.payment_queries import (
    PAYMENT,
    Filter,
    PaymentView,
    Profiles,
    key_ranges,
    of_profiles,
    payment_conditions,
)
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import payments
from absa_bridge.payments.search import search_tests

LOOKED_THROUGH = 40_000
_LAST_KEY = 2**62


class Page(NamedTuple):
    payments: list[PaymentView]
    after: int | None
    """Gives the next page. None on the last."""
    is_cut_short: bool = False
    """It stopped looking before the page was full."""


def page(
    conn: Connection, wanted: Filter, profiles: Profiles, after: int | None, limit: int, *, thorough: bool
) -> Page:
    """Newest first, but one request's in the order given. Unless `thorough`, it reads one window of keys."""
    key, forwards = payments.c.pk, wanted.request_keys is not None
    order = key if forwards else key.desc()
    statement = PAYMENT.where(*payment_conditions(wanted), *of_profiles(profiles)).order_by(order)
    is_match = None
    if wanted.search:
        likely, is_match = search_tests(conn, wanted.search)
        statement = statement.where(likely)
    low, high = (1, _LAST_KEY) if not after else (after + 1, _LAST_KEY) if forwards else (1, after - 1)
    ranges = [(max(first, low), min(last, high)) for first, last in key_ranges(conn, wanted, 0)]
    found: list[PaymentView] = []
    for first, last in ranges if forwards else reversed(ranges):
        edge = None
        # An item's payments have an index.
        if not (thorough or wanted.item):
            keys = select(key).where(key.between(first, last)).order_by(order)
            if beyond := conn.scalars(keys.offset(LOOKED_THROUGH - 1).limit(2)).all()[1:]:
                edge = beyond[0] - 1 if forwards else beyond[0] + 1
                first, last = (first, edge) if forwards else (edge, last)
        while rows := all_rows(conn, PaymentView, statement.where(key.between(first, last)).limit(limit + 1)):
            found += filter(is_match, rows)
            if len(found) > limit:
                return Page(found[:limit], found[limit - 1].pk)
            if len(rows) <= limit:
                break
            first, last = (rows[-1].pk + 1, last) if forwards else (first, rows[-1].pk - 1)
        if edge:
            return Page(found, edge, is_cut_short=True)
    return Page(found, None)
