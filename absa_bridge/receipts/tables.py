"""NotifyMe's lines. They are apart from the STATEMENT's, so that no total counts a movement twice."""

import datetime as dt
from typing import Annotated, NamedTuple

from sqlalchemy import Index

from absa_bridge.ledger.declarations import Big, column, table


class Receipt(NamedTuple):
    pk: Annotated[Big, column(primary_key=True)]
    id: Annotated[str, column(index=True, unique=True)]
    account_number: str
    event: Big
    date: dt.date
    time: str
    # Negative for a debit.
    amount_cents: Big
    currency: str
    reference: str
    cleared: bool
    description: str
    balance_cents: Big
    checksum: str
    file_pk: Big


receipts = table("receipts", Receipt, Index("ix_receipts_order", "date", "account_number", "event"))


class NotifyMeFile(NamedTuple):
    file_pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    client: str
    # The header's date and time, which sort as text.
    created: str
    number: Big


notify_me_files = table(
    "notify_me_files", NotifyMeFile, Index("ix_notify_me_files_order", "client", "created")
)
