"""The tables of envelopes, their disbursements, and the jobs' work on them."""

import datetime as dt
from typing import Annotated, NamedTuple

from sqlalchemy import Index, UniqueConstraint

from absa_bridge.envelopes.statuses import State
from absa_bridge.ledger.declarations import Big, column, partial_index, table
from absa_bridge.settings.envelopes import Job

WAITING = (State.UNRESOLVED, State.RESOLVED, State.UNPAYABLE)
"""The states of a disbursement that no bank has been told of."""
IN_DOUBT = (State.SENDING, State.UNKNOWN)


class Envelope(NamedTuple):
    pk: Annotated[Big, column(primary_key=True)]
    id: Annotated[str, column(index=True, unique=True)]
    program: str
    cycle: str
    date: dt.date
    currency: str
    declared_count: Big
    declared_cents: Big
    added_count: Annotated[Big, column(default=0)]
    added_cents: Annotated[Big, column(default=0)]
    # Cancelled while it was incomplete, so that others may take their places.
    freed_count: Annotated[Big, column(default=0)]
    freed_cents: Annotated[Big, column(default=0)]
    batches: Annotated[int, column(default=0)]
    created_at: dt.datetime
    completed_at: dt.datetime | None
    cancelled_at: dt.datetime | None
    # Where the block was asked for, and of how much. The settings may have changed since.
    connector: str | None
    account: str | None
    block_cents: Annotated[Big, column(default=0)]
    block_reference: str | None
    # What the absa connector still keeps from other envelopes.
    reserved_cents: Annotated[Big, column(default=0)]
    unpayable_item: str | None
    incomplete_item: str | None
    # Whose users see its items. Null if another bank pays it, or release 0.1.0 created it.
    profile: str | None


envelopes = table(
    "envelopes",
    Envelope,
    partial_index("ix_envelopes_incomplete", "date", where="completed_at IS NULL AND cancelled_at IS NULL"),
)


class Disbursement(NamedTuple):
    """From one of WAITING, perhaps through IN_DOUBT, to `disbursed` or `cancelled`."""

    pk: Annotated[Big, column(primary_key=True)]
    id: str
    envelope_pk: Big
    batch: int
    state: State
    beneficiary_id: str
    beneficiary_name: str
    amount_cents: Big
    narrative: str
    fa: str | None
    resolved_name: str | None
    phone: str | None
    email: str | None
    # Why it is unpayable or cancelled.
    note: str | None
    # Why it was cancelled while in doubt. That takes effect if the bank turns out not to have paid.
    withdrawn: str | None
    # Its EFT, whose status is its own from then on.
    payment_pk: Big | None


disbursements = table(
    "disbursements",
    Disbursement,
    Index("ix_disbursements_id", "id", unique=True),
    Index("ix_disbursements_order", "envelope_pk", "pk"),
    Index("ix_disbursements_state", "envelope_pk", "state", "batch", "pk"),
)


class Step(NamedTuple):
    """One job's work on one batch or, with batch 0, on the envelope itself."""

    pk: Annotated[Big, column(primary_key=True)]
    envelope_pk: Annotated[Big, column(foreign_key="envelopes.pk")]
    job: Job
    batch: int
    # It ends when it is done, or when its envelope is cancelled.
    ended_at: dt.datetime | None
    done: Annotated[bool, column(default=False)]
    attempts: Annotated[int, column(default=0)]
    at: dt.datetime | None
    error_code: str | None
    error_text: str | None
    # The call to a bank that is under way, and whether an earlier one's outcome is unknown.
    call: str | None
    unknown: Annotated[bool, column(default=False)]
    item: str | None


steps = table(
    "envelope_steps",
    Step,
    UniqueConstraint("envelope_pk", "job", "batch"),
    partial_index("ix_envelope_steps_open", "job", "envelope_pk", where="ended_at IS NULL"),
    partial_index("ix_envelope_steps_calling", "pk", where="call IS NOT NULL"),
)


class Call(NamedTuple):
    """Every call to block or pay that this ledger knows of."""

    envelope_pk: Annotated[Big, column(primary_key=True, foreign_key="envelopes.pk")]
    name: Annotated[str, column(primary_key=True)]


calls = table("envelope_calls", Call)


class PartnerEnvelope(NamedTuple):
    """An envelope that came through OpenG2P's partner API."""

    envelope_pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    # The partner's own description of it, as JSON.
    declared: str


partner_envelopes = table("partner_envelopes", PartnerEnvelope)


class PartnerBatch(NamedTuple):
    """A partner's name for the disbursements of one call."""

    id: Annotated[str, column(primary_key=True)]
    envelope_pk: Annotated[Big, column(index=True)]
    first_pk: Big
    last_pk: Big


partner_batches = table("partner_batches", PartnerBatch)


class PartnerCall(NamedTuple):
    """A signed body that asked for a change."""

    sha256: Annotated[str, column(primary_key=True)]
    route: str
    refusal: str | None


partner_calls = table("partner_calls", PartnerCall)
