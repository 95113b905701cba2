"""What each job may take now, and the record of its attempts."""

import logging
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Select, exists, insert, or_, select, update

from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.store import change_envelope, envelope_by_key, envelope_item, record
from absa_bridge.envelopes.tables import Envelope, Step, envelopes, steps
from absa_bridge.ledger import attention
from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.envelopes import Envelopes, Job
from absa_bridge.text import excerpt, plural

OUT_OF_ATTEMPTS = "envelope_attempts"
LONGEST_ERROR = 600
WHOLE = 0
"""The batch of a step that is about the whole envelope."""
IS_OPEN = steps.c.ended_at.is_(None)

_DOING = {
    "resolve": "resolving",
    "check_funds": "checking funds",
    "block_funds": "blocking funds",
    "disburse": "disbursing",
}

log = logging.getLogger(__name__)


def open_steps(tx: Transaction, envelope_pk: int, batch: int) -> None:
    jobs = ("check_funds", "block_funds") if batch == WHOLE else ("resolve", "disburse")
    tx.execute(insert(steps), [{"envelope_pk": envelope_pk, "job": job, "batch": batch} for job in jobs])


def open_batch(tx: Transaction, envelope_pk: int) -> int:
    batch = change_envelope(tx, envelope_pk, batches=envelopes.c.batches + 1).batches
    open_steps(tx, envelope_pk, batch)
    return batch


def eligible(settings: Envelopes, job: Job, now: datetime) -> Select[int]:
    """The keys of the steps that this job may take now. A first attempt waits for no interval."""
    every = settings.every_for(job)
    # Cron starts a little early or late, and an hourly attempt must not slip a whole round for that.
    rested = now - every + min(every / 60, timedelta(seconds=30))
    return (
        select(steps.c.pk)
        .join_from(steps, envelopes)
        .where(IS_OPEN, steps.c.job == job, steps.c.call.is_(None), ~steps.c.unknown)
        # Without its item, one that is past a limit that was lowered would wait in silence.
        .where(or_(steps.c.attempts < settings.attempts_for(job), steps.c.item.is_(None)))
        # A clock that was set far back must not stop it, nor one that is a little behind hurry it.
        .where(or_(steps.c.attempts == 0, steps.c.at <= rested, steps.c.at > now + every))
        .where(*_preconditions(job, now))
    )


def _preconditions(job: Job, now: datetime) -> list[ColumnElement[bool]]:
    ready = [envelopes.c.date <= now.date(), envelopes.c.completed_at.is_not(None)]
    return {
        "resolve": [],
        "check_funds": ready,
        "block_funds": [*ready, _is_done("check_funds", WHOLE)],
        "disburse": [*ready, _is_done("block_funds", WHOLE), _is_done("resolve", steps.c.batch)],
    }[job]


def _is_done(job: Job, batch: int | ColumnElement[int]) -> ColumnElement[bool]:
    other = steps.alias()
    same = (other.c.envelope_pk == steps.c.envelope_pk) & (other.c.job == job) & (other.c.batch == batch)
    return exists().where(same, other.c.done)


def step_by_key(conn: Connection, key: int) -> Step:
    return one_row(conn, Step, select(steps).where(steps.c.pk == key))


def step_of(conn: Connection, envelope_pk: int, job: Job, batch: int = WHOLE) -> Step:
    return one_row(conn, Step, select(steps).filter_by(envelope_pk=envelope_pk, job=job, batch=batch))


def may_go_on(conn: Connection, step: Step) -> bool:
    """Since the step was picked, its envelope may have been cancelled, or our lock lost with a connection."""
    current = step_by_key(conn, step.pk)
    return current.ended_at is None and current.call is None and not current.unknown


def change_step(tx: Transaction, step: Step, **values: object) -> Step:
    return one_row(tx.conn, Step, update(steps).filter_by(pk=step.pk).values(values).returning(steps))


def subject(envelope: Envelope, step: Step) -> str:
    batch = f" batch {step.batch}" if step.batch else ""
    return f"Envelope {envelope.id}, {_DOING[step.job]}{batch}"


def attempted(tx: Transaction, step: Step, code: str | None, text: str) -> Step:
    """Counts an attempt, which went well if it has no error code."""
    error = {"error_code": code, "error_text": text if code else None}
    step = change_step(tx, step, attempts=steps.c.attempts + 1, at=tx.now, **error)
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    line = f"{subject(envelope, step)}: {text}"
    record(tx, envelope, step.job, line, batch=step.batch, attempt=step.attempts, error=code)
    log.log(logging.WARNING if code else logging.INFO, "%s", line)
    return step


def succeed(tx: Transaction, step: Step, text: str) -> None:
    finish(tx, attempted(tx, step, None, text))


def finish(tx: Transaction, step: Step) -> None:
    drop_item(tx, step)
    change_step(tx, step, done=True, ended_at=tx.now, error_code=None, error_text=None)


def fail(tx: Transaction, settings: Envelopes, step: Step, failure: Declined) -> None:
    code, why = excerpt(failure.code) or "declined", excerpt(failure, LONGEST_ERROR)
    step = attempted(tx, step, code, why)
    if not may_go_on(tx.conn, step):
        return
    if step.attempts < settings.attempts_for(step.job):
        drop_item(tx, step)
        return
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    text = (
        f"{subject(envelope, step)}: given up after {plural(step.attempts, 'attempt')} ({code}). "
        f"{why} Once that is put right, try it again."
    )
    raise_item(tx, step, OUT_OF_ATTEMPTS, text, None, None)


def raise_item(
    tx: Transaction, step: Step, kind: str, text: str, count: int | None, cents: int | None
) -> None:
    """A new item each time, because one that an operator has resolved would stay closed."""
    drop_item(tx, step)
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    part = {"block": envelope.id} if step.job == "block_funds" else {"batch": step.batch or None}
    id = attention.item_id(kind, step.pk, tx.last_event)
    item = envelope_item(id, kind, text, envelope, count, cents, **part)
    attention.open_item(tx, item)
    change_step(tx, step, item=item.id)


def drop_item(tx: Transaction, step: Step) -> None:
    if id := step_by_key(tx.conn, step.pk).item:
        attention.close_item(tx, id)
        change_step(tx, step, item=None)


def reset_attempts(tx: Transaction, step: Step) -> None:
    """The next pass takes it."""
    drop_item(tx, step)
    change_step(tx, step, attempts=0)
