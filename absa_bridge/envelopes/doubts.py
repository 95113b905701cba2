"""Calls to a bank that cannot tell a repeat.

The intent is committed before the call, and the step's lock is held until its outcome is. So an intent whose
lock is free belongs to a process that died. Each call also leaves a note in the archive, by which a ledger
that was restored from a backup learns of calls that it has forgotten.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqlalchemy import ColumnElement, insert, select

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import steps
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.items import release_unused, report_unpayable
from absa_bridge.envelopes.records import (
    change_envelope,
    change_where,
    envelope_by_key,
    in_state,
    record,
    rows_where,
    sum_where,
)
from absa_bridge.envelopes.tables import WAITING, calls, disbursements
from absa_bridge.envelopes.tables import steps as step_table
from absa_bridge.envelopes.wording import command, money, quoted
from absa_bridge.errors import BridgeError, describe
from absa_bridge.ledger.archive import sync
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import plural

UNKNOWN = "envelope_unknown"
NOTES = ".envelopes"
# Steps share locks, because each name is a file beside an SQLite ledger. One that finds its lock taken waits
# for the next pass.
LOCKS = 64


def turn(bridge: Bridge, step_pk: int) -> AbstractContextManager[bool]:
    return bridge.ledger.lock(f"envelope step {step_pk % LOCKS}")


def intend(tx: Transaction, envelope: Record, step: Record, text: str) -> str:
    """Returns the call's name."""
    name = secrets.token_hex(16)
    tx.execute(insert(calls), {"envelope_pk": envelope.pk, "name": name})
    steps.change_step(tx, step, call=name)
    record(tx, envelope, "call", f"{steps.subject(envelope, step)}: {text}", call=name)
    return name


@contextmanager
def calling(
    bridge: Bridge, envelope: Record, step: Record, name: str, ids: Sequence[str] = ()
) -> Iterator[None]:
    """Around the call, which pays `ids` or else blocks. Any error but `Declined` leaves it in doubt."""
    note = _folder(bridge, envelope) / name
    block = {column: getattr(envelope, column) for column in ("connector", "account", "block_cents")}
    try:
        _write_note(bridge, note, {"envelope": envelope.id, "block": block, "ids": ids})
        yield
    except Declined:
        with bridge.ledger.write() as tx:
            _take_back(tx, step, name)
        # One that stays costs no more than a needless question after a restore.
        with suppress(OSError):
            note.unlink()
        raise


def explain(error: Exception) -> str:
    return quoted(error) if isinstance(error, BridgeError) else f"{type(error).__name__}: {quoted(error)}."


def _take_back(tx: Transaction, step: Record, name: str) -> None:
    if steps.step_by_key(tx.conn, step.pk).call == name:
        steps.change_step(tx, step, call=None)
        not_paid(tx, in_state(step.envelope_pk, ["sending"], step.batch))
        release_unused(tx, envelope_by_key(tx.conn, step.envelope_pk))


def not_paid(tx: Transaction, condition: ColumnElement[bool]) -> None:
    """They wait again, but for those that were cancelled in the meantime."""
    withdrawn = disbursements.c.withdrawn
    change_where(tx, condition & withdrawn.is_not(None), state="cancelled", note=withdrawn)
    change_where(tx, condition & withdrawn.is_(None), state="resolved")


def leave_unknown(tx: Transaction, step: Record, why: str) -> None:
    change_where(tx, in_state(step.envelope_pk, ["sending"], step.batch), state="unknown")
    steps.change_step(tx, step, call=None, unknown=True)
    steps.attempted(tx, step, "unknown_outcome", f"The outcome is unknown. {why}")
    ask_operator(tx, step)


def ask_operator(tx: Transaction, step: Record) -> None:
    step = steps.step_by_key(tx.conn, step.pk)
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
        f"{steps.subject(envelope, step)}: {step.error_text} It is not repeated. Ask the bank {question}, "
        f"then run {' or '.join(answers)}."
    )
    steps.raise_item(tx, step, UNKNOWN, text)


def find_abandoned(bridge: Bridge) -> None:
    """Makes the calls of processes that died unknown."""
    with bridge.ledger.read() as conn:
        keys = conn.scalars(select(step_table.c.pk).where(step_table.c.call.is_not(None))).all()
    for key in keys:
        with turn(bridge, key) as taken:
            if not taken:
                continue
            with bridge.ledger.write() as tx:
                step = steps.step_by_key(tx.conn, key)
                if step.call:
                    leave_unknown(
                        tx, step, "The process that made the call ended before it had recorded an answer."
                    )


def find_forgotten(bridge: Bridge, tx: Transaction, envelope: Record) -> None:
    """Makes the calls that only the archive knows of unknown. The envelope must be complete."""
    folder = _folder(bridge, envelope)
    noted = {path.name for path in folder.glob("*")}
    if not noted:
        return
    known = tx.execute(select(calls.c.name).where(calls.c.envelope_pk == envelope.pk)).scalars()
    doubted: dict[int, Record] = {}
    for name in sorted(noted.difference(known)):
        tx.execute(insert(calls), {"envelope_pk": envelope.pk, "name": name})
        doubted |= {step.pk: step for step in _steps_of_note(tx, envelope, folder / name)}
    for step in doubted.values():
        steps.change_step(tx, step, done=False, ended_at=envelope.cancelled_at)
        leave_unknown(tx, step, "The archive shows a call that this ledger forgot when it was restored.")
    if doubted:
        report_unpayable(tx, envelope)


def _steps_of_note(tx: Transaction, envelope: Record, path: Path) -> list[Record]:
    try:
        note = json.loads(path.read_bytes())
    except ValueError:
        raise Declined("archive", f"{path} in the archive is damaged. Restore it from a backup.") from None
    if not note["ids"]:
        change_envelope(tx, envelope.pk, **note["block"])
        return [steps.step_of(tx.conn, envelope.pk, "block_funds")]
    sent = among(tx.conn, disbursements.c.id, note["ids"]) & in_state(envelope.pk, WAITING)
    batches = {row.batch for row in rows_where(tx.conn, sent)}
    change_where(tx, sent, state="unknown", note=None)
    return [steps.step_of(tx.conn, envelope.pk, "disburse", batch) for batch in batches]


def _folder(bridge: Bridge, envelope: Record) -> Path:
    return bridge.archive.root / NOTES / hashlib.sha256(envelope.id.encode()).hexdigest()[:32]


def _write_note(bridge: Bridge, path: Path, content: dict[str, object]) -> None:
    try:
        with bridge.archive.scratch() as scratch:
            scratch.write_text(json.dumps(content))
            sync(scratch)
            for folder in (path.parent.parent, path.parent):
                folder.mkdir(mode=0o700, exist_ok=True)
                sync(folder.parent)
            scratch.replace(path)
            sync(path.parent)
    except OSError as error:
        raise Declined("archive", f"The archive cannot be written: {describe(error)}") from None
