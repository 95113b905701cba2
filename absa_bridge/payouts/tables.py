"""The table of payouts."""

import datetime as dt

from sqlalchemy import text
from sqlmodel import Field

from absa_bridge.ledger.columns import Model, big, moment, partial_index, table_of

_OPEN = "status = 'pending' AND recorded IS NULL"
IS_OPEN = text(_OPEN)
"""Neither the bank nor an operator has said what became of it."""


class Payout(Model, table=True):
    __tablename__ = "payouts"
    __table_args__ = (partial_index("ix_payouts_open", "pk", where=_OPEN),)
    pk: int = big(primary_key=True)
    id: str = Field(unique=True)
    iban: str
    amount_cents: int = big()
    currency: str
    reference: str
    status: str = "pending"
    bank_ref: str | None = None
    created_at: dt.datetime = moment(index=True)
    sent_at: dt.datetime | None = moment(default=None, index=True)
    attempts: int = 0
    # An attempt counts here from before it is made until it is answered, so a crash leaves it counted.
    unanswered: int = 0
    # From the start of an attempt to its end, or for good if the run was killed.
    calling: bool = False
    last_error: str | None = None
    # Why it must not go although it is new: the archive knows more of it than the ledger does.
    withheld: str | None = None
    # An operator's word: paid or not_paid.
    recorded: str | None = None


payouts = table_of(Payout)
