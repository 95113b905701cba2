"""What an operator does to an envelope that needs attention. Each returns a sentence on what it did."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, select

from absa_bridge.envelopes import bank_calls
from absa_bridge.envelopes.attention import release_unused, report_unpayable
from absa_bridge.envelopes.seal import altered, seal_disbursements
from absa_bridge.envelopes.statements.handler import match_again, require_no_debit
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.steps.disburse import finish_if_complete
from absa_bridge.envelopes.steps.funds import mark_blocked
from absa_bridge.envelopes.store import change_where, in_state, named_in, rows_where, sum_where
from absa_bridge.envelopes.tables import Envelope, Step, disbursements
from absa_bridge.envelopes.tables import steps as step_table
from absa_bridge.errors import Refused
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seals import remove_seals
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.remedies import Action
from absa_bridge.settings.envelopes import BATCH_SIZE
from absa_bridge.text import first_few, plural

_ONE_BATCH = Action("Name one", "envelopes outcome", "--reason TEXT --batch NUMBER -- {envelope} ANSWER")


class UnknownPayments(NamedTuple):
    """Unknown payments by id, or by batch, or else those of the only batch that has any."""

    batch: int | None
    ids: Sequence[str]


def reset(tx: Transaction, envelope: Envelope, reason: str) -> str:
    """An unknown outcome is no failure, and stays as it is."""
    failed = select(step_table).filter_by(envelope_pk=envelope.pk, unknown=False)
    found = all_rows(tx.conn, Step, failed.where(attempts.IS_OPEN, step_table.c.attempts > 0))
    if not found:
        raise Refused(
            f"Envelope {envelope.id} has no failed attempts to reset. "
            "If an outcome is unknown, record what the bank did.",
            code="nothing_to_reset",
        )
    for step in found:
        attempts.reset_attempts(tx, step)
    return _done(
        tx, "reset", reason, f"Reset the attempts of {plural(len(found), 'job')} of envelope {envelope.id}"
    )


def resolve_again(tx: Transaction, envelope: Envelope, ids: Sequence[str], reason: str) -> str:
    """Those named, or else all the unpayable. They get batches of their own, to hold up no others."""
    chosen = named_in(tx.conn, envelope, ids) if ids else in_state(envelope.pk, [State.UNPAYABLE])
    found = tx.execute(
        select(disbursements.c.pk, disbursements.c.id, disbursements.c.state).where(chosen)
    ).all()
    if wrong := [
        f"{row.id} is {row.state}" for row in found if row.state not in (State.UNPAYABLE, State.RESOLVED)
    ]:
        raise Refused(
            f"{first_few(wrong)}. Only one that is unpayable, or resolved and unpaid, is resolved again.",
            code="not_resolvable",
        )
    if not found:
        raise Refused(f"Envelope {envelope.id} has no unpayable disbursements.", code="nothing_unpayable")
    keys = sorted(row.pk for row in found)
    forgotten = dict.fromkeys(["fa", "resolved_name", "phone", "email", "note"])
    for start in range(0, len(keys), BATCH_SIZE):
        part = among(tx.conn, disbursements.c.pk, keys[start : start + BATCH_SIZE])
        rows = rows_where(tx.conn, part)
        edited = altered(tx.conn, tx.key, envelope, rows)
        seal_disbursements(tx, envelope, [row._replace(fa=None) for row in rows if row.id not in edited])
        remove_seals(tx.conn, "disbursement", list(edited))
        change_where(
            tx, part, state=State.UNRESOLVED, batch=attempts.open_batch(tx, envelope.pk), **forgotten
        )
    report_unpayable(tx, envelope)
    text = f"{plural(len(keys), 'disbursement')} of envelope {envelope.id} will be resolved again"
    return _done(tx, "resolve-again", reason, text)


def record_blocked(tx: Transaction, envelope: Envelope, reference: str | None, reason: str) -> str:
    """With no reference, the bank did not block."""
    step = attempts.step_of(tx.conn, envelope.pk, "block_funds")
    if not step.unknown:
        raise Refused(
            f"Envelope {envelope.id} has no block whose outcome is unknown.", code="outcome_not_unknown"
        )
    if reference is None:
        attempts.change_step(tx, step, unknown=False, error_code="not_blocked", error_text=reason)
        attempts.reset_attempts(tx, step)
        return _done(tx, "outcome", reason, f"The bank did not block funds for envelope {envelope.id}")
    mark_blocked(tx, step, reference)
    # After a restore the check may be still to do, and the block would make it fail.
    attempts.finish(tx, attempts.step_of(tx.conn, envelope.pk, "check_funds"))
    return _done(
        tx, "outcome", reason, f"The bank blocked funds for envelope {envelope.id} under {reference}"
    )


def record_paid(
    tx: Transaction, envelope: Envelope, which: UnknownPayments, reason: str, *, paid: bool
) -> str:
    chosen, batches = _unknown_payments(tx, envelope, *which)
    count, cents = sum_where(tx.conn, chosen)
    match_again(tx, envelope)
    if paid:
        change_where(tx, chosen, state=State.DISBURSED)
    else:
        require_no_debit(tx.conn, chosen)
        bank_calls.not_paid(tx, chosen)
    for number in batches:
        step = attempts.step_of(tx.conn, envelope.pk, "disburse", number)
        if sum_where(tx.conn, in_state(envelope.pk, [State.UNKNOWN], number)).number:
            bank_calls.ask_operator(tx, step)
            continue
        attempts.change_step(tx, step, unknown=False, error_code=None, error_text=None)
        if not finish_if_complete(tx, step):
            attempts.reset_attempts(tx, step)
    release_unused(tx, envelope)
    named = first_few(which.ids) if which.ids else f"batch {batches[0]}"
    text = (
        f"The bank {'paid' if paid else 'did not pay'} {plural(count, 'disbursement')} "
        f"({money(cents, envelope.currency)}) of envelope {envelope.id}: {named}"
    )
    return _done(tx, "outcome", reason, text)


def _unknown_payments(
    tx: Transaction, envelope: Envelope, batch: int | None, ids: Sequence[str]
) -> tuple[ColumnElement[bool], list[int]]:
    """Those that the operator means, and their batches."""
    if ids:
        named = named_in(tx.conn, envelope, ids)
        rows = rows_where(tx.conn, named)
        if wrong := [f"{row.id} is {row.state}" for row in rows if row.state != State.UNKNOWN]:
            raise Refused(
                f"{first_few(wrong)}, and not unknown. Nothing was changed.", code="outcome_not_unknown"
            )
        return named, sorted({row.batch for row in rows})
    unknown = in_state(envelope.pk, [State.UNKNOWN], batch)
    batches = sorted(tx.execute(select(disbursements.c.batch).where(unknown).distinct()).scalars())
    if not batches:
        where = "" if batch is None else f" in batch {batch}"
        raise Refused(
            f"Envelope {envelope.id} has no payment{where} whose outcome is unknown.",
            code="outcome_not_unknown",
        )
    if len(batches) > 1:
        raise Refused(
            f"Batches {first_few(list(map(str, batches)))} each have an unknown outcome. Say which.",
            code="batch_needed",
            actions=[_ONE_BATCH._replace(arguments={"envelope": envelope.id})],
        )
    return unknown, batches


def _done(tx: Transaction, action: str, reason: str, text: str) -> str:
    tx.record_action(f"envelopes {action}", reason, text)
    return f"{text}."
