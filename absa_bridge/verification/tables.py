"""The tables of account verification."""

import datetime as dt
from typing import Annotated, NamedTuple

from sqlalchemy import Index

from absa_bridge.ledger.declarations import Big, column, table
from absa_bridge.verification.rules import EnquiryStatus


class Enquiry(NamedTuple):
    pk: Annotated[Big, column(primary_key=True)]
    id: Annotated[str, column(unique=True)]
    profile: Annotated[str, column(foreign_key="profiles.name")]
    # What the bank repeats in its answer. Random, because a counter would repeat after a restore.
    reference: Annotated[str, column(index=True)]
    account_name: str
    initials: str
    branch_code: str
    # Without leading zeros, as the bank's answer has it.
    account_number: str
    id_number: str
    status: EnquiryStatus
    created_at: dt.datetime
    changed_at: dt.datetime
    # The set that it last went in. Null while it is pending.
    set_pk: Big | None
    # The bank's result codes, two characters each, and the seal that shows who stored them.
    codes: str | None
    seal: str | None
    # Why it was rejected.
    reason: str | None


enquiries = table(
    "enquiries",
    Enquiry,
    Index("ix_enquiries_account", "account_number"),
    Index("ix_enquiries_status", "status", "profile", "pk"),
)


class SentEnquiry(NamedTuple):
    """An enquiry's place in a set. It outlives a rollback."""

    set_pk: Annotated[Big, column(primary_key=True, foreign_key="sets.pk")]
    sequence: Annotated[int, column(primary_key=True)]
    enquiry_pk: Big


sent_enquiries = table("sent_enquiries", SentEnquiry)


class UnmatchedResult(NamedTuple):
    """An answer to an enquiry that the ledger does not have, kept until its INPUT is adopted."""

    file_pk: Annotated[Big, column(primary_key=True, foreign_key="files.pk")]
    line: Annotated[int, column(primary_key=True)]
    profile: str
    reference: str
    account_number: str
    id_number: str
    codes: str


unmatched_results = table("unmatched_results", UnmatchedResult)
