"""The tables of payments, their numbers, files, attention and the audit trail."""

import datetime as dt

from sqlalchemy import Index, UniqueConstraint
from sqlmodel import Field

from absa_bridge.ledger.columns import Model, big, moment, partial_index, table_of

# A payment's key is its request's key times this, plus its place in the request. So a request is one
# range of keys, key order is sending order, and a million payments change in a few statements.
STRIDE = 10_000_000


class Meta(Model, table=True):
    """One row: the ledger's identity and the head of its audit trail."""

    __tablename__ = "meta"
    ledger_id: str = Field(primary_key=True)
    last_event: int = big()
    last_hash: str


class Profile(Model, table=True):
    __tablename__ = "profiles"
    name: str = Field(primary_key=True)
    client_code: str
    mode: str
    transmission: int = 0
    # The date of the file that set the number. Null if an operator did.
    transmission_date: dt.date | None = None
    rejections: int = 0
    halted: str | None = None


class Counter(Model, table=True):
    """The last generation and sequence that the bank accepted from one user code."""

    __tablename__ = "counters"
    profile: str = Field(primary_key=True, foreign_key="profiles.name")
    user_code: str = Field(primary_key=True)
    generation: int = 0
    generation_date: dt.date | None = None
    sequence: int = 0
    sequence_date: dt.date | None = None


class Request(Model, table=True):
    __tablename__ = "requests"
    __table_args__ = (
        partial_index("ix_requests_pending", "profile", "pk", where="pending > 0"),
        partial_index("ix_requests_held", "profile", "pk", where="held > 0"),
    )
    pk: int = big(primary_key=True)
    name: str = Field(index=True)
    profile: str = Field(foreign_key="profiles.name")
    kind: str
    # A name in the settings. An adopted request may have only the details that its file gave.
    account: str | None = None
    own_branch: str | None = None
    own_account: str | None = None
    date: dt.date | None = None
    origin: str
    received_at: dt.datetime = moment()
    size: int = 0
    pending: int = 0
    held: int = 0
    waiting_since: dt.date
    # The day's sequence numbers ran out inside it, so its rest goes first.
    cut: bool = False
    # Why none of it may ever be sent, or sent again, as when its envelope was cancelled.
    withdrawn: str | None = None


class Payment(Model, table=True):
    """Without foreign keys, which PostgreSQL would check a million times a day, row by row."""

    __tablename__ = "payments"
    __table_args__ = (
        Index("ix_payments_id", "id", unique=True),
        Index("ix_payments_fingerprint", "fingerprint", "pk"),
        partial_index("ix_payments_item", "item", "pk", where="item IS NOT NULL"),
    )
    pk: int = big(primary_key=True, sa_column_kwargs={"autoincrement": False})
    id: str
    request_pk: int = big()
    status: str
    amount_cents: int = big()
    branch_code: str
    account_number: str
    account_type: int
    account_name: str
    bank_name: str
    reference: str
    # A short hash that finds look-alikes. Equal hashes prove nothing.
    fingerprint: int = big()
    # Where it was last sent. Null while it is pending or cancelled.
    contra_pk: int | None = big(default=None)
    sequence: int | None = None
    reason_source: str | None = None
    reason_code: str | None = None
    reason_text: str | None = None
    # The attention item that it waits under.
    item: str | None = None
    # Bits: the guard that holds it now, and those that an operator has overruled.
    guard: int = Field(0, sa_column_kwargs={"server_default": "0"})
    cleared: int = Field(0, sa_column_kwargs={"server_default": "0"})
    requeued_on: dt.date | None = None


class Tally(Model, table=True):
    """Payments by status, kept as they move, so that `status` does not slow down with history."""

    __tablename__ = "tallies"
    profile: str = Field(primary_key=True, foreign_key="profiles.name")
    status: str = Field(primary_key=True)
    payments: int = big()


class File(Model, table=True):
    """A file in the archive. Ours are `sent` or `adopted`; the bank's go from `received` to their outcome."""

    __tablename__ = "files"
    pk: int = big(primary_key=True)
    profile: str | None = Field(None, foreign_key="profiles.name")
    type: str | None = None
    client_code: str | None = None
    mode: str | None = None
    name: str
    path: str = Field(index=True)
    sha256: str
    fingerprint: str | None = Field(None, index=True, unique=True)
    records: int = big()
    date: dt.date | None = None
    at: dt.datetime = moment()
    state: str = Field(index=True)
    note: str | None = None


class Arriving(Model, table=True):
    """A file in an inbox that has no trailer yet."""

    __tablename__ = "arriving"
    profile: str = Field(primary_key=True, foreign_key="profiles.name")
    name: str = Field(primary_key=True)
    size: int = big()
    since: dt.datetime = moment()


class Transmission(Model, table=True):
    """In flight while `built`, `uploaded` or `sent`; then `accepted`, `rejected`, `void` or `lost`."""

    __tablename__ = "transmissions"
    __table_args__ = (
        partial_index("ix_transmissions_in_flight", "profile", where="ended_at IS NULL", unique=True),
        Index("ix_transmissions_reference", "profile", "reference", "number"),
    )
    pk: int = big(primary_key=True)
    profile: str = Field(foreign_key="profiles.name")
    number: int
    reference: str
    date: dt.date = Field(index=True)
    file_pk: int = big(foreign_key="files.pk")
    adopted: bool = False
    state: str
    uploads: int = 0
    resends: int = 0
    built_at: dt.datetime = moment()
    sent_at: dt.datetime | None = moment(default=None)
    ended_at: dt.datetime | None = moment(default=None)
    reply_pk: int | None = big(default=None, foreign_key="files.pk")
    note: str | None = None


class UserSet(Model, table=True):
    """`submitted`, then `accepted`, `rejected`, `void` (it fell with its file) or `unanswered`."""

    __tablename__ = "sets"
    __table_args__ = (UniqueConstraint("transmission_pk", "user_code", "generation"),)
    pk: int = big(primary_key=True)
    transmission_pk: int = big(foreign_key="transmissions.pk")
    kind: str
    user_code: str
    generation: int
    first_sequence: int
    last_sequence: int
    line: int
    state: str
    reply_pk: int | None = big(default=None, foreign_key="files.pk")
    reply_line: int | None = None
    note: str | None = None


class Contra(Model, table=True):
    """A set's entry on our own account, for the `payments` just before it. Only adopted sets have more."""

    __tablename__ = "contras"
    pk: int = big(primary_key=True)
    set_pk: int = big(foreign_key="sets.pk", index=True)
    sequence: int
    payments: int
    amount_cents: int = big()
    own_branch: str
    # Without leading zeros, as statements have it.
    own_account: str
    action_date: dt.date = Field(index=True)
    reference: str = Field(index=True)
    line: int


class Member(Model, table=True):
    """Consecutive payments that went under a contra with consecutive sequences. It outlives a rollback."""

    __tablename__ = "members"
    contra_pk: int = big(primary_key=True, foreign_key="contras.pk")
    first_sequence: int = Field(primary_key=True)
    first_payment: int = big()
    last_payment: int = big()


class StoppedAccount(Model, table=True):
    """An entry of the stop list. The number has no leading zeros, and an empty branch code means any."""

    __tablename__ = "stopped_accounts"
    account_number: str = Field(primary_key=True)
    branch_code: str = Field(primary_key=True)
    date: dt.date | None = None
    # The reason and the payment's id if an unpaid caused it, and otherwise who added it and why.
    code: str | None = None
    payment: str | None = None
    actor: str | None = None
    note: str | None = None
    lifted_at: dt.datetime | None = moment(default=None)


class Attention(Model, table=True):
    __tablename__ = "items"
    __table_args__ = (partial_index("ix_items_open", "kind", where="closed_at IS NULL"),)
    id: str = Field(primary_key=True)
    kind: str
    profile: str | None = None
    text: str
    # How many payments wait under it, if it is that sort of item.
    payments: int = big(default=0)
    amount_cents: int | None = big(default=None)
    date: dt.date
    evidence: str
    opened_at: dt.datetime = moment()
    closed_at: dt.datetime | None = moment(default=None)
    resolved_by: str | None = None
    resolution: str | None = None


class Event(Model, table=True):
    """The audit trail. An event about one payment names it; one about many lists their keys in `data`."""

    __tablename__ = "events"
    __table_args__ = (
        Index("ix_events_subject", "request_pk", "payment_pk"),
        Index("ix_events_kind", "kind", "at"),
    )
    pk: int = big(primary_key=True, sa_column_kwargs={"autoincrement": False})
    at: dt.datetime = moment()
    actor: str
    kind: str
    profile: str | None = None
    request_pk: int | None = big(default=None)
    payment_pk: int | None = big(default=None)
    data: str
    hash: str


class JobRun(Model, table=True):
    __tablename__ = "job_runs"
    name: str = Field(primary_key=True)
    at: dt.datetime = moment()


meta = table_of(Meta)
profiles = table_of(Profile)
counters = table_of(Counter)
requests = table_of(Request)
payments = table_of(Payment)
tallies = table_of(Tally)
files = table_of(File)
arriving = table_of(Arriving)
transmissions = table_of(Transmission)
sets = table_of(UserSet)
contras = table_of(Contra)
members = table_of(Member)
stopped_accounts = table_of(StoppedAccount)
items = table_of(Attention)
events = table_of(Event)
job_runs = table_of(JobRun)
