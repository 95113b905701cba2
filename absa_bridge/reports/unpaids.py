"""Unpaids by the day on which they came back, with what was done about each."""

import datetime as dt
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from absa_bridge.formats.codes import unpaid_meaning
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.payment_queries import Profiles
from absa_bridge.ledger.statuses import SetState
from absa_bridge.ledger.tables import contras, items, members, payments, requests, sets
from absa_bridge.payments.stop_list import is_stopped
from absa_bridge.reconciliation.bulk_rows import BATCH
from absa_bridge.reconciliation.tables import ReturnOutcome, ReturnType, returns


@dataclass(frozen=True)
class UnpaidFilter:
    first_day: dt.date | None = None
    last_day: dt.date | None = None
    code: str | None = None
    profile: str | None = None
    kind: str | None = None
    is_open: bool = False
    """Only those about which nothing was done yet."""
    newest_first: bool = False


class ReasonTotal(NamedTuple):
    code: str
    kind: str
    unpaids: int
    cents: int
    open: int
    open_cents: int

    @property
    def reason(self) -> str:
        return unpaid_meaning(self.code, "")


class Unpaid(NamedTuple):
    """The account and amount are the bank's. What is said of the payment is null if the unpaid fits none."""

    date: dt.date
    id: str | None
    request: str | None
    profile: str
    kind: str
    payee: str | None
    account_name: str | None
    branch_code: str
    account_number: str
    reference: str
    amount_cents: int
    code: str
    reason: str
    attempts: int | None
    """How often the bank has accepted the payment so far."""
    status: str | None
    """The payment's, today."""
    done: str
    done_text: str
    stopped: bool
    """The payment's account is on the stop list."""


class _Found(NamedTuple):
    """The columns that follow those which an `Unpaid` takes as they are."""

    code: str
    qualifier: str
    returned_from: int | None
    payment_pk: int | None
    contra_pk: int | None
    status: str | None
    why: str | None
    due: dt.date | None
    action_date: dt.date | None
    resolved_by: str | None
    resolution: str | None
    stopped: bool


_PLAIN = Unpaid._fields.index("code")
_ITS_PAYMENT = (payments.c.pk == returns.c.payment_pk) & (returns.c.outcome == ReturnOutcome.MATCHED)
_ITS_ITEM = items.c.id == payments.c.item
_UNPAIDS = (
    select(returns.c.date, payments.c.id, requests.c.name, returns.c.profile, returns.c.kind)
    .add_columns(payments.c.payee, payments.c.account_name, returns.c.branch_code, returns.c.account_number)
    .add_columns(returns.c.reference, returns.c.amount_cents, returns.c.reason, returns.c.qualifier)
    .add_columns(returns.c.contra_pk, payments.c.pk, payments.c.contra_pk, payments.c.status)
    .add_columns(payments.c.reason_text, payments.c.not_before, contras.c.action_date)
    .add_columns(items.c.resolved_by, items.c.resolution, is_stopped())
    .select_from(returns)
    .outerjoin(payments, _ITS_PAYMENT)
    .outerjoin(requests, requests.c.pk == payments.c.request_pk)
    .outerjoin(contras, contras.c.pk == payments.c.contra_pk)
    .outerjoin(items, _ITS_ITEM)
    .order_by(returns.c.date, returns.c.pk)
)


_IS_OPEN = (
    (payments.c.status == "rejected")
    & items.c.resolved_by.is_(None)
    & (payments.c.contra_pk == returns.c.contra_pk)
)


def _conditions(wanted: UnpaidFilter, profiles: Profiles) -> Iterator[ColumnElement[bool]]:
    yield returns.c.type == ReturnType.UNPAID
    yield returns.c.date.between(wanted.first_day or dt.date.min, wanted.last_day or dt.date.max)
    if wanted.code:
        yield returns.c.reason == wanted.code
    if wanted.profile:
        yield returns.c.profile == wanted.profile
    if wanted.kind:
        yield returns.c.kind == wanted.kind
    if wanted.is_open:
        yield _IS_OPEN
    if profiles is not None:
        yield returns.c.profile.in_(sorted(profiles))


def by_reason(conn: Connection, wanted: UnpaidFilter, profiles: Profiles) -> list[ReasonTotal]:
    """The commonest first."""
    group, cents = (returns.c.reason, returns.c.kind), returns.c.amount_cents
    statement = select(
        *group, func.count(), total(cents), func.count(case((_IS_OPEN, 1))), total(case((_IS_OPEN, cents)))
    )
    statement = statement.outerjoin_from(returns, payments, _ITS_PAYMENT).outerjoin(items, _ITS_ITEM)
    statement = statement.where(*_conditions(wanted, profiles)).group_by(*group)
    return [ReasonTotal(*row) for row in conn.execute(statement.order_by(func.count().desc(), *group))]


def unpaids(
    conn: Connection, wanted: UnpaidFilter, profiles: Profiles, skip: int = 0, limit: int | None = None
) -> Iterator[Unpaid]:
    statement = _UNPAIDS.where(*_conditions(wanted, profiles))
    if wanted.newest_first:
        statement = statement.order_by(None).order_by(returns.c.date.desc(), returns.c.pk.desc())
    with conn.execute(statement.offset(skip).limit(limit).execution_options(yield_per=BATCH)) as result:
        while batch := [(row[:_PLAIN], _Found(*row[_PLAIN:])) for row in islice(result, BATCH)]:
            attempts = _attempts(conn, sorted({row.payment_pk for _, row in batch if row.payment_pk}))
            for plain, row in batch:
                reason = row.code, unpaid_meaning(row.code, row.qualifier)
                count = attempts.get(row.payment_pk or 0)
                yield Unpaid._make((*plain, *reason, count, row.status, *_done(row), bool(row.stopped)))


def _attempts(conn: Connection, keys: list[int]) -> Counter[int]:
    if not keys:
        return Counter()
    runs = select(members.c.first_payment, members.c.last_payment).select_from(
        members.join(contras).join(sets)
    )
    runs = runs.where(members.c.first_payment <= keys[-1], members.c.last_payment >= keys[0])
    return Counter(
        key
        for first, last in conn.execute(runs.where(sets.c.state == SetState.ACCEPTED))
        for key in keys[bisect_left(keys, first) : bisect_right(keys, last)]
    )


def _done(row: _Found) -> tuple[str, str]:
    """A word for programs, and a phrase for people."""
    if row.status is None:
        return "unmatched", "Fits no payment"
    if row.status == "pending":
        return "queued", f"Queued again for {row.due}" if row.due else "Queued again"
    if row.status == "held":
        return "held", f"Queued again, and held: {row.why}"
    if row.status == "cancelled":
        return "cancelled", f"Cancelled: {row.why}"
    if row.status != "rejected":
        return "sent", f"Sent again, dated {row.action_date}"
    if row.resolved_by:
        return "written_off", f"Written off by {row.resolved_by}: {row.resolution}"
    if row.contra_pk != row.returned_from:
        return "failed_again", f"Sent again, and failed: {row.why}"
    return "nothing", "Nothing yet"
