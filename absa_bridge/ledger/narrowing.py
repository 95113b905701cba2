"""Where the payments that a filter wants can be, found without reading the others.

Each function gives ordered ranges of keys that hold all of them, and perhaps others too.
"""

import datetime as dt

from sqlalchemy import ColumnElement, Connection, Select, select

from absa_bridge.ledger.fingerprints import fingerprints_of
from absa_bridge.ledger.key_ranges import Span, joined, united
from absa_bridge.ledger.tables import HAS_REASON, STRIDE, contras, members, payments, requests

EVERYWHERE: list[Span] = [(0, 2**62)]
BLOCK = 1000
# Beyond these, looking for the ranges or asking for each would cost more than reading straight on.
MOST_FOUND = 20_000
MOST_RANGES = 2000


def of_requests(conn: Connection, *conditions: ColumnElement[bool]) -> list[Span]:
    return _ranges(conn, select(requests.c.pk).where(*conditions), STRIDE)


def of_account(conn: Connection, number: str) -> list[Span]:
    if not (number.isascii() and number.isdecimal()):
        return EVERYWHERE
    return _blocks(conn, payments.c.fingerprint.between(*fingerprints_of(number)))


def of_ended(conn: Connection, status: str) -> list[Span]:
    """`rejected` or `cancelled`."""
    return _blocks(conn, (payments.c.status == status) & HAS_REASON)


def of_days(conn: Connection, first: dt.date, last: dt.date) -> list[Span]:
    """Those that went for one of these days, or are due on one."""
    sent = select(members.c.first_payment // STRIDE).join_from(contras, members)
    sent = sent.where(contras.c.action_date.between(first, last)).distinct()
    due = requests.c.waiting_since.between(first, last) | requests.c.own_dates
    return united(_ranges(conn, sent, STRIDE), of_requests(conn, due))


def _blocks(conn: Connection, indexed: ColumnElement[bool]) -> list[Span]:
    return _ranges(conn, select(payments.c.pk // BLOCK).where(indexed).distinct(), BLOCK)


def _ranges(conn: Connection, numbers: Select[int], size: int) -> list[Span]:
    """Each number stands for so many keys."""
    found = sorted(conn.scalars(numbers.limit(MOST_FOUND)))
    if len(found) == MOST_FOUND:
        return EVERYWHERE
    ranges = joined((number * size, (number + 1) * size - 1) for number in found)
    return ranges if len(ranges) <= MOST_RANGES else [(ranges[0][0], ranges[-1][1])]
