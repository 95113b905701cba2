"""Finds payments by name, reference, id, payee code or amount, newest first.

There is no index of words, which would slow every import. The search stops when its reader does.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import ColumnElement, Connection, LargeBinary, and_, cast, func, or_

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.charset import bank_text
from absa_bridge.ledger.payment_queries import PAGE, Filter, PaymentView, Profiles, list_payments
from absa_bridge.ledger.tables import payments
from absa_bridge.payments import fields

LONGEST = 200
_CODES = payments.c.id + " " + func.coalesce(payments.c.payee, "")


def search_payments(
    conn: Connection, wanted: Filter, profiles: Profiles = None, *, after: int = 0, size: int = PAGE
) -> Iterator[PaymentView]:
    """Those that have every word of `wanted.search`, or that amount."""
    text = wanted.search or ""
    words = bank_text(text).split()
    if len(text) > LONGEST or not (parts := re.findall("[A-Z0-9]+", " ".join(words))):
        raise InvalidInput(
            f"Search for a name, reference, id or amount, in up to {LONGEST} characters.", code="bad_search"
        )
    cents = None
    with suppress(fields.BadValue):
        cents = fields.cents(text)
    likely = or_(_may_have(conn, parts), payments.c.amount_cents == (cents or 0))
    for one in list_payments(conn, wanted, profiles, after=after, size=size, newest_with=likely):
        said = bank_text(f"{one.account_name} {one.reference} {one.id} {one.payee or ''}")
        if one.amount_cents == cents or all(word in said for word in words):
            yield one


def _may_have(conn: Connection, parts: list[str]) -> ColumnElement[bool]:
    """SQL cannot drop accents, so it reads the name as the bank got it, and passes what it cannot judge."""
    said = payments.c.bank_name + " " + payments.c.reference + " " + func.upper(_CODES)
    on_sqlite = conn.dialect.name == "sqlite"
    size = func.length(cast(_CODES, LargeBinary)) if on_sqlite else func.octet_length(_CODES)
    return or_(
        and_(*(said.contains(part) for part in parts)),
        func.length(payments.c.bank_name) >= fields.NAME_LENGTH,
        size != func.length(_CODES),
    )
