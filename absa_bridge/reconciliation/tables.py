"""What OUTPUT and STATEMENT files say, and the matches that follow from it.

Own accounts are keyed with their mode and not their profile: two profiles may share an account, and a test
file must never settle a live payment. Amounts named `cents` are below 0 where money leaves our account.
"""

import datetime as dt

from sqlalchemy import Index, text
from sqlmodel import Field

from absa_bridge.ledger.columns import Model, big, partial_index, table_of

OWN_KEY = {"autoincrement": False}

# Spelt out, because SQLite uses a partial index only for a query that repeats its words.
IS_ENTRY = text("sort = 'entry'")
IS_AWAITED = text("standing = 'awaited'")
IS_WAITING = text("outcome <> 'matched'")


class Return(Model, table=True):
    """An unpaid or a redirect, kept once however many files repeat it."""

    __tablename__ = "returns"
    __table_args__ = (
        Index("ix_returns_numbers", "transmission_date", "user_code", "sequence"),
        partial_index("ix_returns_waiting", "transmission_date", "user_code", where=IS_WAITING.text),
        partial_index("ix_returns_likeness", "likeness", where="likeness IS NOT NULL"),
    )
    pk: int = big(primary_key=True, sa_column_kwargs=OWN_KEY)
    profile: str
    mode: str
    file_pk: int = big()
    line: int
    # The file's.
    date: dt.date = Field(index=True)
    # `unpaid` or `redirect`.
    type: str
    kind: str
    user_code: str
    transmission_date: dt.date
    sequence: int
    own_account: str
    branch_code: str
    account_number: str
    amount_cents: int = big()
    reference: str
    reason: str | None = None
    qualifier: str | None = None
    new_branch_code: str | None = None
    new_account_number: str | None = None
    # Of what it says, to tell a repeat from another item with the same numbers.
    digest: int = big()
    # An unpaid has the same as its UNPAID line.
    likeness: int | None = big(default=None)
    # `matched`, `unmatched`, `differs` (in amount), `other_account` (than its numbers' payment has),
    # or `second` (another item matched its payment).
    outcome: str
    contra_pk: int | None = big(default=None)
    payment_pk: int | None = big(default=None)
    item: str | None = None


class Statement(Model, table=True):
    """One account's statement. Of several versions with one number and date, only one is `counted`."""

    __tablename__ = "statements"
    __table_args__ = (Index("ix_statements_account", "account", "mode", "date"),)
    pk: int = big(primary_key=True, sa_column_kwargs=OWN_KEY)
    profile: str
    mode: str
    account: str
    number: int
    date: dt.date = Field(index=True)
    opening_cents: int = big()
    closing_cents: int = big()
    file_pk: int = big(foreign_key="files.pk")
    line: int
    # The date of the earliest file that has this version.
    issued: dt.date
    digest: str
    counted: bool
    # The keys of its lines.
    first_key: int = big()
    last_key: int = big()
    item: str | None = None


class Line(Model, table=True):
    __tablename__ = "statement_lines"
    __table_args__ = (
        partial_index("ix_lines_reference", "reference", where=IS_ENTRY.text),
        partial_index("ix_lines_processed", "processing_date", where=IS_ENTRY.text),
        partial_index("ix_lines_effective", "effective_date", where=IS_ENTRY.text),
        partial_index("ix_lines_likeness", "likeness", where="likeness IS NOT NULL"),
    )
    pk: int = big(primary_key=True, sa_column_kwargs=OWN_KEY)
    statement_pk: int = big()
    line: int
    processing_date: dt.date
    effective_date: dt.date
    cents: int = big()
    description: str
    reference: str
    # `entry` (it could be a contra), `unpaid` or `other`.
    sort: str
    # 1 if the reference opens with our short name and CONTRA.
    ours: int
    likeness: int | None = big(default=None)
    # What an entry turned out to be: see `rules.Finding`.
    finding: str | None = None
    contra_pk: int | None = big(default=None)
    item: str | None = None


class Match(Model, table=True):
    """An accepted contra, and the line that shows it."""

    __tablename__ = "matches"
    __table_args__ = (partial_index("ix_matches_awaited", "account", where=IS_AWAITED.text),)
    contra_pk: int = big(primary_key=True, foreign_key="contras.pk", sa_column_kwargs=OWN_KEY)
    profile: str
    mode: str
    account: str
    cents: int = big()
    # See `rules.Standing`.
    standing: str
    line_pk: int | None = big(default=None)
    item: str | None = None


class Pair(Model, table=True):
    """An UNPAID line and the OUTPUT's unpaid that it shows."""

    __tablename__ = "unpaid_pairs"
    line_pk: int = big(primary_key=True, sa_column_kwargs=OWN_KEY)
    return_pk: int = big(index=True)


class AwaitedUnpaid(Model, table=True):
    """An unpaid that rejected a payment and has no UNPAID line. It has its return's key."""

    __tablename__ = "awaited_unpaids"
    pk: int = big(primary_key=True, sa_column_kwargs=OWN_KEY)
    # Its exception, once the line is overdue.
    item: str | None = Field(default=None, index=True)


returns = table_of(Return)
statements = table_of(Statement)
lines = table_of(Line)
matches = table_of(Match)
pairs = table_of(Pair)
awaited_unpaids = table_of(AwaitedUnpaid)

IS_RETURNED = (returns.c.type == "unpaid") & (returns.c.outcome == "matched")
