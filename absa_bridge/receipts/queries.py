"""Receipts as callers see them."""

import datetime as dt
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, literal, select, tuple_

from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.receipts.tables import Receipt, receipts

_ORDER = (receipts.c.date, receipts.c.account_number, receipts.c.event)


class Wanted(NamedTuple):
    accounts: Collection[str] | None
    first_day: dt.date | None
    last_day: dt.date | None
    search: str | None
    newest_first: bool


def receipt_json(row: Receipt) -> dict[str, Any]:
    return {
        "id": row.id,
        "account_number": row.account_number,
        "event": row.event,
        "date": row.date.isoformat(),
        "amount_cents": row.amount_cents,
        "reference": row.reference,
        "cleared": row.cleared,
        "description": row.description,
        "balance_cents": row.balance_cents,
    }


def page_of_receipts(conn: Connection, wanted: Wanted, after: str | None, limit: int) -> list[Receipt]:
    """By date, account and event, so the order in which the files came plays no part."""
    statement = select(receipts).order_by(*(one.desc() if wanted.newest_first else one for one in _ORDER))
    if wanted.accounts is not None:
        statement = statement.where(receipts.c.account_number.in_(wanted.accounts))
    if wanted.first_day:
        statement = statement.where(receipts.c.date >= wanted.first_day)
    if wanted.last_day:
        statement = statement.where(receipts.c.date <= wanted.last_day)
    if wanted.search:
        reference = func.lower(receipts.c.reference)
        statement = statement.where(reference.contains(wanted.search.lower(), autoescape=True))
    if after:
        last = first_row(conn, Receipt, statement.where(receipts.c.id == after))
        if last is None:
            raise InvalidInput(f"This list has no receipt {after!r} to go on from.", code="bad_page")
        place = tuple_(*map(literal, (last.date, last.account_number, last.event)))
        statement = statement.where(
            tuple_(*_ORDER) < place if wanted.newest_first else tuple_(*_ORDER) > place
        )
    return all_rows(conn, Receipt, statement.limit(limit))
