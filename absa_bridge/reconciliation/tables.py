"""What OUTPUT and STATEMENT files say, and the matches that follow from it.

Own accounts are keyed with their mode and not their profile: two profiles may share an account, and a test
file must never settle a live payment. Amounts named `cents` are below 0 where money leaves our account.
"""

import datetime as dt
from enum import StrEnum
from typing import Annotated, NamedTuple

from sqlalchemy import Index, text

from absa_bridge.ledger.declarations import Big, column, partial_index, table

# Spelt out, because SQLite uses a partial index only for a query that repeats its words.
IS_ENTRY = text("sort = 'entry'")
IS_AWAITED = text("standing = 'awaited'")
IS_WAITING = text("outcome <> 'matched'")


class ReturnType(StrEnum):
    UNPAID = "unpaid"
    REDIRECT = "redirect"


class ReturnOutcome(StrEnum):
    MATCHED = "matched"
    UNMATCHED = "unmatched"
    DIFFERS = "differs"
    """In amount."""
    OTHER_ACCOUNT = "other_account"
    """The payment with its numbers went to another account."""
    SECOND = "second"
    """Another return matched its payment."""


class LineSort(StrEnum):
    ENTRY = "entry"
    """It could be a contra."""
    UNPAID = "unpaid"
    OTHER = "other"


class Return(NamedTuple):
    """An unpaid or a redirect, kept once however many files repeat it."""

    pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    profile: str
    mode: str
    file_pk: Big
    line: int
    # The file's.
    date: Annotated[dt.date, column(index=True)]
    type: ReturnType
    kind: str
    user_code: str
    transmission_date: dt.date
    sequence: int
    own_account: str
    branch_code: str
    account_number: str
    amount_cents: Big
    reference: str
    reason: str | None
    qualifier: str | None
    new_branch_code: str | None
    new_account_number: str | None
    # Of what it says, to tell a repeat from another item with the same numbers.
    digest: Big
    # An unpaid has the same as its UNPAID line.
    likeness: Big | None
    outcome: ReturnOutcome
    contra_pk: Big | None
    payment_pk: Big | None
    item: str | None


returns = table(
    "returns",
    Return,
    Index("ix_returns_numbers", "transmission_date", "user_code", "sequence"),
    partial_index("ix_returns_waiting", "transmission_date", "user_code", where=IS_WAITING.text),
    partial_index("ix_returns_unfunded", "account_number", where="reason = '002'"),
    partial_index("ix_returns_likeness", "likeness", where="likeness IS NOT NULL"),
)


class Statement(NamedTuple):
    """One account's statement. Of several versions with one number and date, only one is `counted`."""

    pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    profile: str
    mode: str
    account: str
    number: int
    date: Annotated[dt.date, column(index=True)]
    opening_cents: Big
    closing_cents: Big
    file_pk: Annotated[Big, column(foreign_key="files.pk")]
    line: int
    # The date of the earliest file that has this version.
    issued: dt.date
    digest: str
    counted: bool
    # The keys of its lines.
    first_key: Big
    last_key: Big
    item: str | None


statements = table("statements", Statement, Index("ix_statements_account", "account", "mode", "date"))


class Line(NamedTuple):
    pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    statement_pk: Big
    line: int
    processing_date: dt.date
    effective_date: dt.date
    cents: Big
    description: str
    reference: str
    sort: LineSort
    # 1 if the reference opens with our short name and CONTRA.
    ours: int
    likeness: Big | None
    # What an entry turned out to be: see `contra_rules.Finding`.
    finding: str | None
    contra_pk: Big | None
    item: str | None


lines = table(
    "statement_lines",
    Line,
    partial_index("ix_lines_reference", "reference", where=IS_ENTRY.text),
    partial_index("ix_lines_processed", "processing_date", where=IS_ENTRY.text),
    partial_index("ix_lines_effective", "effective_date", where=IS_ENTRY.text),
    partial_index("ix_lines_likeness", "likeness", where="likeness IS NOT NULL"),
)


class Match(NamedTuple):
    """An accepted contra, and the line that shows it."""

    contra_pk: Annotated[Big, column(primary_key=True, foreign_key="contras.pk", autoincrement=False)]
    profile: str
    mode: str
    account: str
    cents: Big
    # See `contra_rules.Standing`.
    standing: str
    line_pk: Big | None
    item: str | None


matches = table("matches", Match, partial_index("ix_matches_awaited", "account", where=IS_AWAITED.text))


class Pair(NamedTuple):
    """An UNPAID line and the OUTPUT's unpaid that it shows."""

    line_pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    return_pk: Annotated[Big, column(index=True)]


pairs = table("unpaid_pairs", Pair)


class AwaitedUnpaid(NamedTuple):
    """An unpaid that rejected a payment and has no UNPAID line. It has its return's key."""

    pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    # Its exception, once the line is overdue.
    item: Annotated[str | None, column(index=True)]


awaited_unpaids = table("awaited_unpaids", AwaitedUnpaid)


IS_RETURNED = (returns.c.type == ReturnType.UNPAID) & (returns.c.outcome == ReturnOutcome.MATCHED)
