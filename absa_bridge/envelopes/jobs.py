"""The jobs of envelopes. Cron, the watcher and Celery call the same ones, and each is safe to run twice."""

import logging
from collections.abc import Callable

from sqlalchemy import select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import bank_calls
from absa_bridge.envelopes.attention import HEARTBEAT, HEARTBEAT_EVERY, newly_late, report_incomplete
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.store import envelope_by_key
from absa_bridge.envelopes.tables import Envelope, Step, envelopes
from absa_bridge.envelopes.tables import steps as step_table
from absa_bridge.errors import Unavailable
from absa_bridge.exchange.restored import has_forgotten
from absa_bridge.ledger.job_runs import is_due, mark_run
from absa_bridge.ledger.rows import all_rows
from absa_bridge.settings.envelopes import JOBS, Envelopes, Job

log = logging.getLogger(__name__)


def run_due(bridge: Bridge) -> None:
    """Runs the jobs in their order, so that one pass can take an envelope all the way."""
    look_for_trouble(bridge)
    for job in JOBS:
        for key in due(bridge, job):
            if bridge.stopping.is_set():
                return
            run_step(bridge, job, key)


def look_for_trouble(bridge: Bridge) -> None:
    """Opens the items that no job would: a call whose process died, and an envelope left incomplete."""
    bank_calls.find_abandoned(bridge)
    late = select(envelopes).where(newly_late(bridge.clock().date()))
    with bridge.ledger.read() as conn:
        beats = bridge.settings.celery and is_due(conn, HEARTBEAT, HEARTBEAT_EVERY, bridge.clock())
        if not (beats or conn.execute(late.limit(1)).first()):
            return
    with bridge.ledger.write(SYSTEM) as tx:
        mark_run(tx, HEARTBEAT)
        for envelope in all_rows(tx.conn, Envelope, late):
            report_incomplete(tx, envelope)


def due(bridge: Bridge, job: Job) -> list[int]:
    """The keys of the steps that this job may take now, the oldest first."""
    with bridge.ledger.read() as conn:
        return sorted(conn.scalars(attempts.eligible(_settings(bridge), job, bridge.clock())))


def run_step(bridge: Bridge, job: Job, key: int) -> None:
    """One attempt, unless the step is no longer eligible or another process has it."""
    with bank_calls.step_lock(bridge, key) as taken:
        if not taken:
            return
        with bridge.ledger.read() as conn:
            wanted = attempts.eligible(_settings(bridge), job, bridge.clock()).where(step_table.c.pk == key)
            if not conn.execute(wanted).first():
                return
            step = attempts.step_by_key(conn, key)
        try:
            _attempt(bridge, step)
        except Unavailable:
            raise
        except Exception as error:
            log.debug("%s failed", job, exc_info=True)
            _record_failure(bridge, step, error)


def _attempt(bridge: Bridge, step: Step) -> None:
    # Here, so that a pass with nothing to do loads no HTTP client.
    from absa_bridge.envelopes.approval import may_move_money
    from absa_bridge.envelopes.connectors.registry import Program, program_of
    from absa_bridge.envelopes.recovery import catch_up, waits_for_lost_envelope
    from absa_bridge.envelopes.steps import disburse, funds, resolve

    work: dict[Job, Callable[[Bridge, Program, Step], None]] = {
        "resolve": resolve.resolve,
        "check_funds": funds.check_funds,
        "block_funds": funds.block_funds,
        "disburse": disburse.disburse,
    }
    caught_up = catch_up(bridge, step.envelope_pk)
    with bridge.ledger.read() as conn:
        if not may_move_money(bridge, conn, step):
            return
        envelope = envelope_by_key(conn, step.envelope_pk)
    moves_money = step.job in ("block_funds", "disburse")
    if moves_money and (not caught_up or has_forgotten(bridge)):
        return
    program = program_of(bridge.settings, envelope)
    if not (moves_money and waits_for_lost_envelope(bridge, program)):
        work[step.job](bridge, program, step)


def _record_failure(bridge: Bridge, step: Step, error: Exception) -> None:
    with bridge.ledger.write(SYSTEM) as tx:
        if isinstance(error, Declined):
            attempts.fail(tx, _settings(bridge), step, error)
        elif attempts.step_by_key(tx.conn, step.pk).call:
            bank_calls.leave_unknown(tx, step, bank_calls.explain(error))
        else:
            attempts.fail(tx, _settings(bridge), step, Declined("error", bank_calls.explain(error)))


def _settings(bridge: Bridge) -> Envelopes:
    assert bridge.settings.envelopes is not None
    return bridge.settings.envelopes
