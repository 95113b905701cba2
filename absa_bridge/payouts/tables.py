"""The table of payouts."""

import datetime as dt
from enum import StrEnum
from typing import Annotated, NamedTuple

from sqlalchemy import Index, text

from absa_bridge.ledger.declarations import Big, column, partial_index, table

_OPEN = "status = 'pending' AND recorded IS NULL"
IS_OPEN = text(_OPEN)
"""Neither the bank nor an operator has said what became of it."""


class Status(StrEnum):
    PENDING = "pending"
    SENT = "sent"


class Recorded(StrEnum):
    """What an operator says became of it."""

    PAID = "paid"
    NOT_PAID = "not_paid"


class Payout(NamedTuple):
    pk: Annotated[Big, column(primary_key=True)]
    id: Annotated[str, column(unique=True)]
    iban: str
    amount_cents: Big
    currency: str
    reference: str
    status: Annotated[Status, column(default=Status.PENDING)]
    bank_ref: str | None
    created_at: Annotated[dt.datetime, column(index=True)]
    sent_at: Annotated[dt.datetime | None, column(index=True)]
    attempts: Annotated[int, column(default=0)]
    # An attempt counts here from before it is made until it is answered, so a crash leaves it counted.
    unanswered: Annotated[int, column(default=0)]
    # From the start of an attempt to its end, or for good if the run was killed.
    calling: Annotated[bool, column(default=False)]
    last_error: str | None
    # Why it must not go although it is new: the archive knows more of it than the ledger does.
    withheld: str | None
    recorded: Recorded | None
    # Null only for one that had ended before requests were numbered.
    request_number: Annotated[Big | None, column(index=True)]
    # When it was last approved or released. Its 24 hours start there.
    released_at: dt.datetime | None
    # Why it is held, and why it was cancelled. A cancelled one is also recorded as not paid.
    held: str | None
    cancelled: str | None
    # Bits, as a payment has them: the guard that holds it, and those that a person has overruled.
    guard: Annotated[int, column(default=0, server_default="0")]
    cleared: Annotated[int, column(default=0, server_default="0")]


payouts = table(
    "payouts",
    Payout,
    partial_index("ix_payouts_open", "pk", where=_OPEN),
    Index("ix_payouts_alike", "iban", "amount_cents", "reference"),
)
