"""Calls to a bank that cannot tell a repeat.

The intent is committed before the call, and the step's lock is held until its outcome is. So an intent whose
lock is free belongs to a process that died. Each call also leaves a note in the archive, by which a ledger
that was restored from a backup learns of calls that it has forgotten.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import ColumnElement, insert, select

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.attention import release_unused
from absa_bridge.envelopes.call_journal import Note, Notes
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.store import change_where, envelope_by_key, in_state, record, sum_where
from absa_bridge.envelopes.tables import calls, disbursements
from absa_bridge.envelopes.tables import steps as step_table
from absa_bridge.envelopes.wording import command, money, quoted
from absa_bridge.errors import BridgeError, Refused, describe
from absa_bridge.exchange.restored import before_sending
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.text import plural

UNKNOWN = "envelope_unknown"
# Steps share locks, because each name is a file beside an SQLite ledger. One that finds its lock taken waits
# for the next pass.
LOCKS = 64


def turn(bridge: Bridge, step_pk: int) -> AbstractContextManager[bool]:
    return bridge.ledger.lock(f"envelope step {step_pk % LOCKS}")


def intend(tx: Transaction, envelope: Record, step: Record, text: str) -> str:
    """Returns the call's name. Names sort in the order of the calls."""
    name = f"{tx.last_event:012}-{secrets.token_hex(8)}"
    tx.execute(insert(calls), {"envelope_pk": envelope.pk, "name": name})
    attempts.change_step(tx, step, call=name)
    record(tx, envelope, "call", f"{attempts.subject(envelope, step)}: {text}", call=name)
    return name


@contextmanager
def calling(
    bridge: Bridge, envelope: Record, step: Record, name: str, ids: Sequence[str] = ()
) -> Iterator[None]:
    """Around the call, which pays `ids` or else blocks. Any error but `Declined` leaves it in doubt."""
    notes = Notes(bridge.archive, envelope.id)
    block = {column: getattr(envelope, column) for column in ("connector", "account", "block_cents")}
    try:
        _put_in_journal(bridge)
        notes.write(name, Note(envelope.id, f"{bridge.clock():%Y-%m-%d %H:%M}", block, list(ids)))
        yield
    except Declined:
        with bridge.ledger.write() as tx:
            _take_back(tx, step, name)
        notes.remove(name)
        raise


def _put_in_journal(bridge: Bridge) -> None:
    try:
        before_sending(bridge)
    except (Refused, OSError) as error:
        raise Declined("archive", f"The archive's journal cannot be written: {describe(error)}") from None


def explain(error: Exception) -> str:
    return quoted(error) if isinstance(error, BridgeError) else f"{type(error).__name__}: {quoted(error)}."


def _take_back(tx: Transaction, step: Record, name: str) -> None:
    if attempts.step_by_key(tx.conn, step.pk).call == name:
        attempts.change_step(tx, step, call=None)
        not_paid(tx, in_state(step.envelope_pk, ["sending"], step.batch))
        release_unused(tx, envelope_by_key(tx.conn, step.envelope_pk))


def not_paid(tx: Transaction, condition: ColumnElement[bool]) -> None:
    """They wait again, but for those that were cancelled in the meantime."""
    withdrawn = disbursements.c.withdrawn
    change_where(tx, condition & withdrawn.is_not(None), state="cancelled", note=withdrawn)
    change_where(tx, condition & withdrawn.is_(None), state="resolved")


def leave_unknown(tx: Transaction, step: Record, why: str) -> None:
    change_where(tx, in_state(step.envelope_pk, ["sending"], step.batch), state="unknown")
    attempts.change_step(tx, step, call=None, unknown=True)
    attempts.attempted(tx, step, "unknown_outcome", f"The outcome is unknown. {why}")
    ask_operator(tx, step)


def ask_operator(tx: Transaction, step: Record) -> None:
    step = attempts.step_by_key(tx.conn, step.pk)
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    if step.job == "block_funds":
        question = f"whether it blocked {money(envelope.block_cents, envelope.currency)}"
        yes, no = "blocked --reference REFERENCE", "not-blocked"
    else:
        count, cents = sum_where(tx.conn, in_state(envelope.pk, ["unknown"], step.batch))
        question = (
            f"whether it paid the {plural(count, 'disbursement')} ({money(cents, envelope.currency)}) that "
            f"{command('show', envelope.id, '--status unknown')} lists in this batch"
        )
        yes, no = f"paid --batch {step.batch}", f"not-paid --batch {step.batch}"
    answers = [command("outcome", envelope.id, f"{answer} --reason TEXT") for answer in (yes, no)]
    text = (
        f"{attempts.subject(envelope, step)}: {step.error_text} It is not repeated. Ask the bank {question}, "
        f"then run {' or '.join(answers)}."
    )
    attempts.raise_item(tx, step, UNKNOWN, text)


def find_abandoned(bridge: Bridge) -> None:
    """Makes the calls of processes that died unknown."""
    with bridge.ledger.read() as conn:
        keys = conn.scalars(select(step_table.c.pk).where(step_table.c.call.is_not(None))).all()
    for key in keys:
        with turn(bridge, key) as taken:
            if not taken:
                continue
            with bridge.ledger.write() as tx:
                step = attempts.step_by_key(tx.conn, key)
                if step.call:
                    leave_unknown(
                        tx, step, "The process that made the call ended before it had recorded an answer."
                    )
