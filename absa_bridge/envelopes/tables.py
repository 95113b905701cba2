"""The tables of envelopes, their disbursements, and the jobs' work on them."""

import datetime as dt

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import Field

from absa_bridge.ledger.columns import Model, big, moment, partial_index, table_of

WAITING = ("unresolved", "resolved", "unpayable")
"""The states of a disbursement that no bank has been told of."""
IN_DOUBT = ("sending", "unknown")


class Envelope(Model, table=True):
    __tablename__ = "envelopes"
    __table_args__ = (
        partial_index(
            "ix_envelopes_incomplete", "date", where="completed_at IS NULL AND cancelled_at IS NULL"
        ),
    )
    pk: int = big(primary_key=True)
    id: str = Field(index=True, unique=True)
    program: str
    cycle: str
    date: dt.date
    currency: str
    declared_count: int = big()
    declared_cents: int = big()
    added_count: int = big(default=0)
    added_cents: int = big(default=0)
    # Cancelled while it was incomplete, so that others may take their places.
    freed_count: int = big(default=0)
    freed_cents: int = big(default=0)
    batches: int = 0
    created_at: dt.datetime = moment()
    completed_at: dt.datetime | None = moment(default=None)
    cancelled_at: dt.datetime | None = moment(default=None)
    # Where the block was asked for, and of how much. The settings may have changed since.
    connector: str | None = None
    account: str | None = None
    block_cents: int = big(default=0)
    block_reference: str | None = None
    # What the absa connector still keeps from other envelopes.
    reserved_cents: int = big(default=0)
    unpayable_item: str | None = None
    incomplete_item: str | None = None


class Disbursement(Model, table=True):
    """From one of WAITING, perhaps through IN_DOUBT, to `disbursed` or `cancelled`."""

    __tablename__ = "disbursements"
    __table_args__ = (
        Index("ix_disbursements_id", "id", unique=True),
        Index("ix_disbursements_order", "envelope_pk", "pk"),
        Index("ix_disbursements_state", "envelope_pk", "state", "batch", "pk"),
    )
    pk: int = big(primary_key=True)
    id: str
    envelope_pk: int = big()
    batch: int
    state: str
    beneficiary_id: str
    beneficiary_name: str
    amount_cents: int = big()
    narrative: str
    fa: str | None = None
    resolved_name: str | None = None
    phone: str | None = None
    email: str | None = None
    # Why it is unpayable or cancelled.
    note: str | None = None
    # Why it was cancelled while in doubt. That takes effect if the bank turns out not to have paid.
    withdrawn: str | None = None
    # Its EFT, whose status is its own from then on.
    payment_pk: int | None = big(default=None)


class Step(Model, table=True):
    """One job's work on one batch or, with batch 0, on the envelope itself."""

    __tablename__ = "envelope_steps"
    __table_args__ = (
        UniqueConstraint("envelope_pk", "job", "batch"),
        partial_index("ix_envelope_steps_open", "job", "envelope_pk", where="ended_at IS NULL"),
        partial_index("ix_envelope_steps_calling", "pk", where="call IS NOT NULL"),
    )
    pk: int = big(primary_key=True)
    envelope_pk: int = big(foreign_key="envelopes.pk")
    job: str
    batch: int
    # It ends when it is done, or when its envelope is cancelled.
    ended_at: dt.datetime | None = moment(default=None)
    done: bool = False
    attempts: int = 0
    at: dt.datetime | None = moment(default=None)
    error_code: str | None = None
    error_text: str | None = None
    # The call to a bank that is under way, and whether an earlier one's outcome is unknown.
    call: str | None = None
    unknown: bool = False
    item: str | None = None


class Call(Model, table=True):
    """Every call to block or pay that this ledger knows of."""

    __tablename__ = "envelope_calls"
    envelope_pk: int = big(primary_key=True, foreign_key="envelopes.pk")
    name: str = Field(primary_key=True)


envelopes = table_of(Envelope)
disbursements = table_of(Disbursement)
steps = table_of(Step)
calls = table_of(Call)
