"""The tables of payments, their numbers, files, attention and the audit trail."""

import datetime as dt
from typing import Annotated, NamedTuple

from sqlalchemy import Index, UniqueConstraint, false

from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.ledger.declarations import Big, column, partial_index, table
from absa_bridge.ledger.statuses import FetchState, FileState, SetState, TransmissionState

# A payment's key is its request's key times this, plus its place in the request. So a request is one
# range of keys, key order is sending order, and a million payments change in a few statements.
STRIDE = 10_000_000
GRACE = dt.timedelta(minutes=15)
"""Payments that came so lately are not late."""


class Meta(NamedTuple):
    """One row: the ledger's identity and the head of its audit trail."""

    ledger_id: Annotated[str, column(primary_key=True)]
    last_event: Big
    last_hash: str


meta = table("meta", Meta)


class ProfileRow(NamedTuple):
    name: Annotated[str, column(primary_key=True)]
    client_code: str
    mode: str
    transmission: Annotated[int, column(default=0)]
    # The date of the file that set the number. Null if an operator did.
    transmission_date: dt.date | None
    rejections: Annotated[int, column(default=0)]
    halted: str | None


profiles = table("profiles", ProfileRow)


class Counter(NamedTuple):
    """The last generation and sequence that the bank accepted from one user code."""

    profile: Annotated[str, column(primary_key=True, foreign_key="profiles.name")]
    user_code: Annotated[str, column(primary_key=True)]
    generation: Annotated[int, column(default=0)]
    generation_date: dt.date | None
    sequence: Annotated[int, column(default=0)]
    sequence_date: dt.date | None


counters = table("counters", Counter)


class Request(NamedTuple):
    pk: Annotated[Big, column(primary_key=True)]
    name: Annotated[str, column(index=True)]
    profile: Annotated[str, column(foreign_key="profiles.name")]
    kind: str
    # A name in the settings. An adopted request may have only the details that its file gave.
    account: str | None
    own_branch: str | None
    own_account: str | None
    date: dt.date | None
    origin: str
    received_at: dt.datetime
    size: Annotated[int, column(default=0)]
    pending: Annotated[int, column(default=0)]
    held: Annotated[int, column(default=0)]
    waiting_since: dt.date
    # The day's sequence numbers ran out inside it, so its rest goes first.
    cut: Annotated[bool, column(default=False)]
    # Why none of it may ever be sent, or sent again, as when its envelope was cancelled.
    withdrawn: str | None
    # The layout that read its file, and the key of the first request of that import.
    layout: str | None
    import_pk: Big | None
    # Kept as payments move, so that `status` need not read a million of them.
    pending_cents: Annotated[Big, column(default=0, server_default="0")]
    # Those that are held, but neither by an operator nor by the stop list.
    guarded: Annotated[Big, column(default=0, server_default="0")]
    guarded_cents: Annotated[Big, column(default=0, server_default="0")]
    # GRACE after it came or a person queued it again, or when it was first sent if that is sooner.
    # Null if release 0.1.0 received it.
    expected_at: dt.datetime | None
    # Some of its payments have had a `not_before`.
    own_dates: Annotated[bool, column(default=False, server_default=false())]
    # The earliest `not_before` of its pending payments, while all of them have one.
    deferred_to: dt.date | None
    # The files in which the bank rejected some of it over other payments of it.
    falls: Annotated[int, column(default=0, server_default="0")]
    # JSON: the payment keys at which its next file starts a new set.
    set_starts: str | None
    # Its payments that are submitted or accepted.
    unsettled: Annotated[int, column(default=0, server_default="0")]


requests = table(
    "requests",
    Request,
    partial_index("ix_requests_pending", "profile", "pk", where="pending > 0"),
    partial_index("ix_requests_held", "profile", "pk", where="held > 0"),
    partial_index("ix_requests_layout", "layout", "import_pk", where="layout IS NOT NULL"),
)


class RequestSource(NamedTuple):
    """The file that a request was imported from."""

    request_pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    name: str
    path: str
    sha256: str


request_sources = table("request_sources", RequestSource)


class Payment(NamedTuple):
    """Without foreign keys, which PostgreSQL would check a million times a day, row by row."""

    pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    id: str
    request_pk: Big
    status: str
    amount_cents: Big
    branch_code: str
    account_number: str
    account_type: int
    account_name: str
    bank_name: str
    reference: str
    # It finds look-alikes, and the payments of an account. Equal ones prove nothing.
    fingerprint: Big
    # Where it was last sent. Null while it is pending or cancelled.
    contra_pk: Big | None
    sequence: int | None
    reason_source: str | None
    reason_code: str | None
    reason_text: str | None
    # The attention item that it waits under.
    item: str | None
    # Bits: the guard that holds it now, and those that an operator has overruled.
    guard: Annotated[int, column(default=0, server_default="0")]
    cleared: Annotated[int, column(default=0, server_default="0")]
    requeued_on: dt.date | None
    # The caller's own codes: for the person, and for the account in the books.
    payee: str | None
    ledger_code: str | None
    # Its row in the file of its request, if that came in one.
    source_row: int | None
    # The date that its last retry asked for. It is never before its request's.
    not_before: dt.date | None
    # Of the person or company that should hold the account.
    id_number: str | None


payments = table(
    "payments",
    Payment,
    Index("ix_payments_id", "id", unique=True),
    Index("ix_payments_fingerprint", "fingerprint", "pk"),
    # No index has the status, so that PostgreSQL need not touch one as a payment goes its ordinary way.
    partial_index("ix_payments_reason", "pk", where="reason_source IS NOT NULL"),
    partial_index("ix_payments_item", "item", "pk", where="item IS NOT NULL"),
    partial_index("ix_payments_id_number", "pk", where="id_number IS NOT NULL"),
    partial_index("ix_payments_payee", "payee", "pk", where="payee IS NOT NULL"),
    partial_index("ix_payments_payee_account", "account_number", "payee", where="payee IS NOT NULL"),
)
IS_UNSENT = payments.c.status.in_(["pending", "held"])
HAS_REASON = payments.c.reason_source.is_not(None)
"""True of every payment that is rejected or cancelled."""


class Tally(NamedTuple):
    """Payments by status, kept as they move, so that `status` does not slow down with history."""

    profile: Annotated[str, column(primary_key=True, foreign_key="profiles.name")]
    status: Annotated[str, column(primary_key=True)]
    payments: Big
    cents: Annotated[Big, column(default=0, server_default="0")]


tallies = table("tallies", Tally)


class File(NamedTuple):
    """A file in the archive."""

    pk: Annotated[Big, column(primary_key=True)]
    profile: Annotated[str | None, column(foreign_key="profiles.name")]
    type: str | None
    client_code: str | None
    mode: str | None
    name: str
    path: Annotated[str, column(index=True)]
    sha256: str
    fingerprint: Annotated[str | None, column(index=True, unique=True)]
    records: Big
    date: dt.date | None
    at: dt.datetime
    state: Annotated[FileState, column(index=True)]
    note: str | None


files = table("files", File)


class Arriving(NamedTuple):
    """A file in an inbox that has no trailer yet."""

    profile: Annotated[str, column(primary_key=True, foreign_key="profiles.name")]
    name: Annotated[str, column(primary_key=True)]
    size: Big
    since: dt.datetime


arriving = table("arriving", Arriving)


class Fetched(NamedTuple):
    """A file that an inbox still lists, and what came of downloading it."""

    profile: Annotated[str, column(primary_key=True, foreign_key="profiles.name")]
    name: Annotated[str, column(primary_key=True)]
    # The size and time that the listing shows. With another stamp it is another file.
    stamp: str
    state: FetchState
    # As downloaded, since a listing may show 0.
    size: Big
    since: dt.datetime
    # It was read again some minutes later, when its time could not be that of a newer file.
    confirmed: bool
    # Where the archive has what there was of an unfinished one.
    copy: str | None


fetched = table("fetched", Fetched)


class RefusedLogin(NamedTuple):
    # user@host:port, which profiles may share.
    account: Annotated[str, column(primary_key=True)]
    at: dt.datetime


refused_logins = table("refused_logins", RefusedLogin)


class Transmission(NamedTuple):
    pk: Annotated[Big, column(primary_key=True)]
    profile: Annotated[str, column(foreign_key="profiles.name")]
    number: int
    reference: str
    date: Annotated[dt.date, column(index=True)]
    file_pk: Annotated[Big, column(foreign_key="files.pk")]
    adopted: Annotated[bool, column(default=False)]
    state: TransmissionState
    uploads: Annotated[int, column(default=0)]
    resends: Annotated[int, column(default=0)]
    built_at: dt.datetime
    sent_at: dt.datetime | None
    ended_at: dt.datetime | None
    reply_pk: Annotated[Big | None, column(foreign_key="files.pk")]
    note: str | None
    # Of the last upload. Both are set once its file exists at the bank, and a direct one has only the first.
    final_name: str | None
    temporary_name: str | None


transmissions = table(
    "transmissions",
    Transmission,
    partial_index("ix_transmissions_in_flight", "profile", where="ended_at IS NULL", unique=True),
    Index("ix_transmissions_reference", "profile", "reference", "number"),
)


class UserSet(NamedTuple):
    pk: Annotated[Big, column(primary_key=True)]
    transmission_pk: Annotated[Big, column(foreign_key="transmissions.pk")]
    kind: str
    user_code: str
    generation: int
    first_sequence: int
    last_sequence: int
    line: int
    state: SetState
    reply_pk: Annotated[Big | None, column(foreign_key="files.pk")]
    reply_line: int | None
    note: str | None


sets = table("sets", UserSet, UniqueConstraint("transmission_pk", "user_code", "generation"))


class Contra(NamedTuple):
    """A set's entry on our own account, for the `payments` just before it. Only adopted sets have more."""

    pk: Annotated[Big, column(primary_key=True)]
    set_pk: Annotated[Big, column(foreign_key="sets.pk", index=True)]
    sequence: int
    payments: int
    amount_cents: Big
    own_branch: str
    # Without leading zeros, as statements have it.
    own_account: str
    action_date: Annotated[dt.date, column(index=True)]
    reference: Annotated[str, column(index=True)]
    line: int


contras = table("contras", Contra)


class Member(NamedTuple):
    """Consecutive payments that went under a contra with consecutive sequences. It outlives a rollback."""

    contra_pk: Annotated[Big, column(primary_key=True, foreign_key="contras.pk")]
    first_sequence: Annotated[int, column(primary_key=True)]
    first_payment: Big
    last_payment: Big


members = table("members", Member)


class StoppedAccount(NamedTuple):
    """An entry of the stop list. The number has no leading zeros, and an empty branch code means any."""

    account_number: Annotated[str, column(primary_key=True)]
    branch_code: Annotated[str, column(primary_key=True)]
    date: dt.date | None
    # The reason and the payment's id if an unpaid caused it, and otherwise who added it and why.
    code: str | None
    payment: str | None
    actor: str | None
    note: str | None
    lifted_at: dt.datetime | None


stopped_accounts = table("stopped_accounts", StoppedAccount)


class Attention(NamedTuple):
    id: Annotated[str, column(primary_key=True)]
    kind: str
    profile: str | None
    text: str
    # How many payments wait under it, if it is that sort of item.
    payments: Annotated[Big, column(default=0)]
    amount_cents: Big | None
    date: dt.date
    evidence: str
    opened_at: dt.datetime
    closed_at: dt.datetime | None
    resolved_by: str | None
    resolution: str | None
    # JSON. Items of release 0.1.0 have none of these three.
    subject: str | None
    size: Big | None
    # Only where it differs from its kind's.
    severity: Severity | None


items = table("items", Attention, partial_index("ix_items_open", "kind", where="closed_at IS NULL"))


class Event(NamedTuple):
    """The audit trail. An event about one payment names it; one about many lists their keys in `data`."""

    pk: Annotated[Big, column(primary_key=True, autoincrement=False)]
    at: dt.datetime
    actor: str
    kind: str
    profile: str | None
    request_pk: Big | None
    payment_pk: Big | None
    data: str
    hash: str


events = table(
    "events",
    Event,
    Index("ix_events_subject", "request_pk", "payment_pk"),
    Index("ix_events_kind", "kind", "at"),
)


class JobRun(NamedTuple):
    name: Annotated[str, column(primary_key=True)]
    at: dt.datetime


job_runs = table("job_runs", JobRun)


class JobHealth(NamedTuple):
    name: Annotated[str, column(primary_key=True)]
    succeeded_at: dt.datetime | None = None
    # Null while the job works. The last error, below, stays.
    failing_since: dt.datetime | None = None
    failed_at: dt.datetime | None = None
    error: str | None = None
    error_code: str | None = None


job_health = table("job_health", JobHealth)
