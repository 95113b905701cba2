"""MT940 statements, their lines, and what those show of each disbursement."""

import datetime as dt
from typing import Annotated, NamedTuple

from sqlalchemy import Index

from absa_bridge.ledger.declarations import Big, column, table


class Page(NamedTuple):
    """A statement, or one page of it."""

    digest: Annotated[str, column(primary_key=True)]
    account: str
    currency: str
    number: int
    page: int
    opening_date: dt.date
    opening_cents: Big
    closing_date: dt.date
    closing_cents: Big
    file_pk: Big
    line: Big
    # The exception about what is missing before it.
    item: str | None = None


pages = table("mt940_pages", Page, Index("ix_mt940_pages_order", "account", "closing_date"))


class Line(NamedTuple):
    """One movement, stored once however many statements show it. Dates are ISO text, for bulk inserts."""

    digest: Annotated[str, column(primary_key=True)]
    account: str
    currency: str
    value_date: str
    entry_date: str
    # Negative for money out.
    amount_cents: Big
    balance_cents: Big
    reference: str
    bank_reference: str
    supplement: str
    details: str
    # Where it was first seen: the statement and its page, the place among their lines, and the file.
    number: int
    page: int
    position: int
    file_pk: Big
    line: Big
    disbursement_pk: Big | None = None


lines = table(
    "mt940_lines",
    Line,
    Index("ix_mt940_lines_day", "account", "entry_date"),
    Index("ix_mt940_lines_disbursement", "disbursement_pk"),
)


class Fact(NamedTuple):
    """Of a disbursement that some line names. It follows from those lines alone."""

    disbursement_pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    envelope_pk: Big
    amount_cents: Big
    # The digests of its first debit of the right amount, and of the credit that left it unpaid.
    debit: str | None
    reversal: str | None


facts = table("disbursement_facts", Fact, Index("ix_disbursement_facts_envelope", "envelope_pk"))
