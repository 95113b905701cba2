"""Envelopes and disbursements as callers see them: the JSON of `envelopes list`, `show` and REST."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from absa_bridge.envelopes.statements.facts import statement_totals
from absa_bridge.envelopes.statements.tables import facts
from absa_bridge.envelopes.statuses import STATUSES, Status
from absa_bridge.envelopes.steps.attempts import WHOLE, step_of
from absa_bridge.envelopes.store import Sum, added_so_far, in_state
from absa_bridge.envelopes.tables import (
    IN_DOUBT,
    WAITING,
    Envelope,
    Step,
    disbursements,
    envelopes,
    steps,
)
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.payment_queries import PAGE, Json
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import payments
from absa_bridge.text import mask

_LONG_NUMBER = re.compile(r"[0-9][0-9 -]{5,}[0-9]")

# For a step that has not failed, one that has, and one that is done.
STEP_STATUSES = {
    "resolve": ("PENDING", "PENDING", "PROCESSED"),
    "check_funds": ("PENDING_CHECK", "FUNDS_NOT_AVAILABLE", "FUNDS_AVAILABLE"),
    "block_funds": ("PENDING_CHECK", "FUNDS_BLOCK_FAILURE", "FUNDS_BLOCK_SUCCESS"),
    "disburse": ("PENDING", "PENDING", "PROCESSED"),
}

_WITH_EFTS = disbursements.outerjoin(payments, payments.c.pk == disbursements.c.payment_pk)
_WITH_FACTS = _WITH_EFTS.outerjoin(facts, facts.c.disbursement_pk == disbursements.c.pk)
STATUS = func.coalesce(payments.c.status, disbursements.c.state)
DISBURSEMENT = select(
    disbursements.c.id,
    disbursements.c.batch,
    STATUS.label("status"),
    *(disbursements.c[name] for name in ("beneficiary_id", "beneficiary_name", "amount_cents", "narrative")),
    *(disbursements.c[name] for name in ("fa", "resolved_name", "phone", "email")),
    payments.c.id.label("payment"),
    func.coalesce(payments.c.reason_text, disbursements.c.note).label("reason"),
    facts.c.debit.is_not(None).label("reconciled"),
    facts.c.reversal.is_not(None).label("reversed"),
    disbursements.c.pk,
).select_from(_WITH_FACTS)


class ListedDisbursement(NamedTuple):
    """A row of DISBURSEMENT."""

    id: str
    batch: int
    status: Status
    beneficiary_id: str
    beneficiary_name: str
    amount_cents: int
    narrative: str
    fa: str | None
    resolved_name: str | None
    phone: str | None
    email: str | None
    payment: str | None
    reason: str | None
    reconciled: bool
    reversed: bool
    pk: int


def totals_by_status(conn: Connection, chosen: ColumnElement[bool]) -> dict[str, Sum]:
    counting = select(STATUS, func.count(), total(disbursements.c.amount_cents)).select_from(_WITH_EFTS)
    rows = conn.execute(counting.where(chosen).group_by(STATUS))
    found = {status: Sum(count, cents) for status, count, cents in rows}
    return {status: found[status] for status in STATUSES if status in found}


def overall_status(envelope: Envelope, totals: Mapping[str, Sum]) -> str:
    if envelope.cancelled_at:
        return "cancelled"
    if not envelope.completed_at:
        return "incomplete"
    if totals.keys() & {*WAITING, *IN_DOUBT}:
        return "pending"
    if totals.keys() - {"settled", "rejected", "cancelled"}:
        return "disbursed"
    return next(status for status in ("settled", "rejected", "cancelled") if status in totals)


def stage(conn: Connection, envelope: Envelope) -> str:
    """`overall_status` without a look at each disbursement, so `processed` stands for every later status."""
    if envelope.cancelled_at or not envelope.completed_at:
        return overall_status(envelope, {})
    unpaid = select(disbursements.c.pk).where(in_state(envelope.pk, WAITING + IN_DOUBT))
    return "pending" if conn.execute(unpaid.limit(1)).first() else "processed"


def envelope_json(conn: Connection, envelope: Envelope) -> Json:
    totals = totals_by_status(conn, disbursements.c.envelope_pk == envelope.pk)
    held = added_so_far(envelope)
    block = _step_json(step_of(conn, envelope.pk, "block_funds"))
    return {
        "id": envelope.id,
        "program": envelope.program,
        "cycle": envelope.cycle,
        "date": envelope.date.isoformat(),
        "currency": envelope.currency,
        "count": envelope.declared_count,
        "total_cents": envelope.declared_cents,
        "added_count": held.number,
        "added_cents": held.cents,
        "status": overall_status(envelope, totals),
        "cancellation": "CANCELLED" if envelope.cancelled_at else "NOT_CANCELLED",
        "funds": _step_json(step_of(conn, envelope.pk, "check_funds")),
        "block": block | {"reference": envelope.block_reference},
        "reserved_cents": envelope.reserved_cents,
        "totals": totals_json(totals),
        **totals_json(statement_totals(conn, envelope.pk)._asdict()),
    }


def totals_json(totals: Mapping[str, Sum]) -> Json:
    return {status: {"count": count, "cents": cents} for status, (count, cents) in totals.items()}


def detailed_json(conn: Connection, envelope: Envelope) -> Json:
    """With its batches."""
    counting = select(disbursements.c.batch, func.count()).filter_by(envelope_pk=envelope.pk)
    sizes = dict(conn.execute(counting.group_by(disbursements.c.batch)).all())
    batches: dict[int, Json] = {
        number: {"batch": number, "count": sizes.get(number, 0)} for number in range(1, envelope.batches + 1)
    }
    of_batches = select(steps).filter_by(envelope_pk=envelope.pk).where(steps.c.batch != WHOLE)
    for step in all_rows(conn, Step, of_batches.order_by(steps.c.pk)):
        batches[step.batch]["resolution" if step.job == "resolve" else "disbursement"] = _step_json(step)
    return envelope_json(conn, envelope) | {"batches": list(batches.values())}


def _step_json(step: Step) -> Json:
    untried, failed, done = STEP_STATUSES[step.job]
    status = failed if step.error_code and not step.unknown else untried
    return {
        "status": done if step.done else status,
        "attempts": step.attempts,
        "attempted_at": step.at and step.at.isoformat(timespec="seconds"),
        "error": step.error_code and {"code": step.error_code, "text": step.error_text},
    }


def list_envelopes(conn: Connection, *, after: int = 0) -> Iterator[Envelope]:
    """In the order of their creation, a page in memory at a time."""
    statement = select(envelopes).order_by(envelopes.c.pk).limit(PAGE)
    while page := all_rows(conn, Envelope, statement.where(envelopes.c.pk > after)):
        yield from page
        after = page[-1].pk


def newest_envelopes(conn: Connection, before: int | None) -> Iterator[Envelope]:
    statement = select(envelopes).order_by(envelopes.c.pk.desc()).limit(PAGE)
    while page := all_rows(conn, Envelope, statement.where(envelopes.c.pk < (before or 2**62))):
        yield from page
        before = page[-1].pk


def list_disbursements(
    conn: Connection, envelope: Envelope, status: str | None, *, after: int = 0
) -> Iterator[ListedDisbursement]:
    """In the order added, a page in memory at a time."""
    statement = DISBURSEMENT.where(disbursements.c.envelope_pk == envelope.pk).order_by(disbursements.c.pk)
    if status:
        statement = statement.where(STATUS.in_([status]))
    while page := all_rows(conn, ListedDisbursement, statement.where(disbursements.c.pk > after).limit(PAGE)):
        yield from page
        after = page[-1].pk


def disbursement_json(row: ListedDisbursement) -> Json:
    return dict(zip(row._fields[:-1], row, strict=False))


def masked_address(fa: str | None) -> str | None:
    """An address's layout varies. Its first long number is the account or the phone, and no branch code."""
    found = _LONG_NUMBER.search(fa or "")
    return mask(found[0]) if found else None
