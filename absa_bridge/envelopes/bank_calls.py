"""Calls to a bank that cannot tell a repeat.

The intent is committed before the call, and the step's lock is held until its outcome is. So an intent whose
lock is free belongs to a process that died. Each call also leaves a note in the archive, by which a ledger
that was restored from a backup learns of calls that it has forgotten.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import ColumnElement, insert, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.attention import release_unused
from absa_bridge.envelopes.call_journal import Note, Notes
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.store import change_where, envelope_by_key, in_state, record, sum_where
from absa_bridge.envelopes.tables import Envelope, Step, calls, disbursements
from absa_bridge.envelopes.tables import steps as step_table
from absa_bridge.errors import BridgeError, Refused, describe
from absa_bridge.exchange.restored import before_sending
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.text import excerpt, plural

UNKNOWN = "envelope_unknown"
# Steps share locks, because each name is a file beside an SQLite ledger. One that finds its lock taken waits
# for the next pass.
LOCKS = 64


def step_lock(bridge: Bridge, step_pk: int) -> AbstractContextManager[bool]:
    return bridge.ledger.lock(f"envelope step {step_pk % LOCKS}")


def record_intent(tx: Transaction, envelope: Envelope, step: Step, text: str) -> str:
    """Returns the call's name. Names sort in the order of the calls."""
    name = f"{tx.last_event:012}-{secrets.token_hex(8)}"
    tx.execute(insert(calls), {"envelope_pk": envelope.pk, "name": name})
    attempts.change_step(tx, step, call=name)
    record(tx, envelope, "call", f"{attempts.subject(envelope, step)}: {text}", call=name)
    return name


@contextmanager
def calling(
    bridge: Bridge, envelope: Envelope, step: Step, name: str, ids: Sequence[str] = ()
) -> Iterator[None]:
    """Around the call, which pays `ids` or else blocks. Any error but `Declined` leaves it in doubt."""
    notes = Notes(bridge.archive, envelope.id)
    block = {column: getattr(envelope, column) for column in ("connector", "account", "block_cents")}
    try:
        _put_in_journal(bridge)
        notes.write(name, Note(envelope.id, f"{bridge.clock():%Y-%m-%d %H:%M}", block, list(ids)))
        yield
    except Declined:
        with bridge.ledger.write(SYSTEM) as tx:
            _undo_declined_call(tx, step, name)
        notes.remove(name)
        raise


def _put_in_journal(bridge: Bridge) -> None:
    try:
        before_sending(bridge)
    except (Refused, OSError) as error:
        raise Declined("archive", f"The archive's journal cannot be written: {describe(error)}") from None


def explain(error: Exception) -> str:
    return excerpt(error) if isinstance(error, BridgeError) else f"{type(error).__name__}: {excerpt(error)}."


def _undo_declined_call(tx: Transaction, step: Step, name: str) -> None:
    if attempts.step_by_key(tx.conn, step.pk).call == name:
        attempts.change_step(tx, step, call=None)
        not_paid(tx, in_state(step.envelope_pk, [State.SENDING], step.batch))
        release_unused(tx, envelope_by_key(tx.conn, step.envelope_pk))


def not_paid(tx: Transaction, condition: ColumnElement[bool]) -> None:
    """They wait again, but for those that were cancelled in the meantime."""
    withdrawn = disbursements.c.withdrawn
    change_where(tx, condition & withdrawn.is_not(None), state=State.CANCELLED, note=withdrawn)
    change_where(tx, condition & withdrawn.is_(None), state=State.RESOLVED)


def leave_unknown(tx: Transaction, step: Step, why: str) -> None:
    change_where(tx, in_state(step.envelope_pk, [State.SENDING], step.batch), state=State.UNKNOWN)
    attempts.change_step(tx, step, call=None, unknown=True)
    attempts.attempted(tx, step, "unknown_outcome", f"The outcome is unknown. {why}")
    ask_operator(tx, step)


def ask_operator(tx: Transaction, step: Step) -> None:
    step = attempts.step_by_key(tx.conn, step.pk)
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    if step.job == "block_funds":
        count, cents = None, envelope.block_cents
        question = f"whether it blocked {money(cents, envelope.currency)}"
    else:
        count, cents = sum_where(tx.conn, in_state(envelope.pk, [State.UNKNOWN], step.batch))
        question = (
            f"whether it paid the {plural(count, 'disbursement')} ({money(cents, envelope.currency)}) "
            "in this batch whose status is unknown"
        )
    text = (
        f"{attempts.subject(envelope, step)}: {step.error_text} It is not repeated. Ask the bank {question}, "
        "then record its answer."
    )
    attempts.raise_item(tx, step, UNKNOWN, text, count, cents)


def find_abandoned(bridge: Bridge) -> None:
    """Makes the calls of processes that died unknown."""
    with bridge.ledger.read() as conn:
        keys = conn.scalars(select(step_table.c.pk).where(step_table.c.call.is_not(None))).all()
    for key in keys:
        with step_lock(bridge, key) as taken:
            if not taken:
                continue
            with bridge.ledger.write(SYSTEM) as tx:
                step = attempts.step_by_key(tx.conn, key)
                if step.call:
                    leave_unknown(
                        tx, step, "The process that made the call ended before it had recorded an answer."
                    )
