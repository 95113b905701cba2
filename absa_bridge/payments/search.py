"""Finds payments by name, reference, id, payee code or amount, newest first.

There is no index of words, which would slow every import. The search stops when its reader does.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import ColumnElement, Connection, LargeBinary, Select, and_, cast, func, or_, select

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.charset import bank_text
from absa_bridge.ledger.backends import reading_once
from absa_bridge.ledger.payment_queries import (
    PAGE,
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
from absa_bridge.payments import fields

LONGEST = 200
FIRST_PAGE = 51
_ANY_PAYEE = select(func.min(payments.c.payee)).where(payments.c.payee.is_not(None))


def search_payments(
    conn: Connection, wanted: Filter, profiles: Profiles = None, *, after: int = 0, size: int = FIRST_PAGE
) -> Iterator[PaymentView]:
    """Those that have every word of `wanted.search`, or that amount. `after` is the last key seen."""
    likely, is_match = search_tests(conn, wanted.search or "")
    statement = PAYMENT.where(likely, *payment_conditions(wanted), *of_profiles(profiles))
    return filter(is_match, _newest_first(conn, statement, key_ranges(conn, wanted, 0), after, size))


def search_tests(conn: Connection, text: str) -> tuple[ColumnElement[bool], Callable[[PaymentView], bool]]:
    """A condition that passes every match and a few others, and the exact test."""
    words = bank_text(text).split()
    if len(text) > LONGEST or not (parts := re.findall("[A-Z0-9]+", " ".join(words))):
        raise InvalidInput(
            f"Search for a name, reference, id or amount, in up to {LONGEST} characters.", code="bad_search"
        )
    cents = None
    with suppress(fields.BadValue):
        cents = fields.cents(text)

    def is_match(one: PaymentView) -> bool:
        said = bank_text(f"{one.account_name} {one.reference} {one.id} {one.payee or ''}")
        return one.amount_cents == cents or all(word in said for word in words)

    likely = _may_have(conn, parts)
    return likely if cents is None else or_(likely, payments.c.amount_cents == cents), is_match


def _newest_first(
    conn: Connection,
    statement: Select[*tuple[Any, ...]],
    ranges: list[tuple[int, int]],
    before: int,
    size: int,
) -> Iterator[PaymentView]:
    statement = statement.order_by(payments.c.pk.desc())
    for first, last in reversed(ranges):
        last = min(last, before - 1) if before else last
        while page := _scan(conn, statement.where(payments.c.pk.between(first, last)).limit(size)):
            yield from page
            if len(page) < size:
                break
            last, size = page[-1].pk - 1, min(2 * size, PAGE)


def _scan(conn: Connection, statement: Select[*tuple[Any, ...]]) -> list[PaymentView]:
    with reading_once(conn):
        return all_rows(conn, PaymentView, statement)


def _may_have(conn: Connection, parts: list[str]) -> ColumnElement[bool]:
    """SQL cannot drop accents, so it reads the name as the bank got it, and passes what it cannot judge."""
    on_sqlite = conn.dialect.name == "sqlite"

    def size(column: ColumnElement[str]) -> ColumnElement[int]:
        return func.length(cast(column, LargeBinary)) if on_sqlite else func.octet_length(column)

    # The payee is far along the row, so that even finding it empty is a quarter of the work. Its index
    # tells at once whether any payment has one.
    codes = [payments.c.id] if conn.scalar(_ANY_PAYEE) is None else [payments.c.id, payments.c.payee]
    # SQLite's LIKE ignores case as it is.
    texts = payments.c.bank_name, payments.c.reference, *(codes if on_sqlite else map(func.upper, codes))
    # A column at a time, since joining them costs more. The longest part is the likeliest to rule a row out.
    longest_first = sorted(parts, key=len, reverse=True)
    return or_(
        and_(*(or_(*(column.like(f"%{part}%") for column in texts)) for part in longest_first)),
        func.length(payments.c.bank_name) >= fields.NAME_LENGTH,
        *(size(column) != func.length(column) for column in codes),
    )
