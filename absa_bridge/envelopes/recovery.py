"""Teaches an envelope in a ledger that was restored from a backup what has been paid since."""

from sqlalchemy import Connection, insert, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.attention import release_unused, report_unpayable
from absa_bridge.envelopes.bank_calls import leave_unknown
from absa_bridge.envelopes.call_journal import Note, Notes
from absa_bridge.envelopes.connectors.absa import take_over_recovered
from absa_bridge.envelopes.connectors.registry import Program
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.store import change_envelope, change_where, envelope_by_key, rows_where
from absa_bridge.envelopes.tables import IN_DOUBT, Envelope, Step, calls, disbursements
from absa_bridge.envelopes.tables import steps as step_table
from absa_bridge.exchange.restored import LOST_ENVELOPE, report_lost_envelopes
from absa_bridge.ledger.attention import IS_OPEN, Item, as_item, close_item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.journal import lost_calls
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Attention, items
from absa_bridge.ledger.transaction import Transaction


def catch_up(bridge: Bridge, envelope_pk: int) -> bool:
    """False while a forgotten call is still to be asked about, and so nothing may go to the bank.

    In a transaction of its own, so that it stands even if what follows fails.
    """
    with bridge.ledger.write(SYSTEM) as tx:
        envelope = envelope_by_key(tx.conn, envelope_pk)
        for item in _lost_envelopes(tx.conn):
            notes = [bridge.archive.root / call["path"] for call in item.evidence]
            if item.evidence[0]["envelope"] == envelope.id and not any(
                lost_calls(bridge.archive, tx.conn, notes)
            ):
                close_item(tx, item.id)
        if take_over_recovered(tx, envelope):
            report_unpayable(tx, envelope)
            release_unused(tx, envelope)
        # Until it is complete, it may lack disbursements that a note names.
        return not (envelope.completed_at or envelope.cancelled_at) or mark_forgotten_calls_unknown(
            bridge, tx, envelope
        )


def waits_for_lost_envelope(bridge: Bridge, program: Program) -> bool:
    """A lost envelope may come back under new ids. Its programme is known by connector and account."""
    with bridge.ledger.read() as conn:
        lost = {
            (call["connector"], call["account"]) for item in _lost_envelopes(conn) for call in item.evidence
        }
    return not program.in_ledger and bool(lost & {(program.connector_name, program.account), (None, None)})


def _lost_envelopes(conn: Connection) -> list[Item]:
    return [
        as_item(row)
        for row in all_rows(conn, Attention, select(items).where(IS_OPEN, items.c.kind == LOST_ENVELOPE))
    ]


def mark_forgotten_calls_unknown(bridge: Bridge, tx: Transaction, envelope: Envelope) -> bool:
    """Makes the calls that only the archive knows of unknown, the oldest first.

    One that repeats a call in doubt waits for that one's answer, which says nothing about it. So does one
    whose batch has an open question, because the answer is given for the whole batch.
    """
    notes = Notes(bridge.archive, envelope.id)
    questions = select(step_table.c.batch).filter_by(envelope_pk=envelope.pk, unknown=True)
    known = tx.execute(select(calls.c.name).where(calls.c.envelope_pk == envelope.pk)).scalars().all()
    forgotten = sorted(notes.names().difference(known))
    asked = set(tx.execute(questions).scalars()) if forgotten else set()
    report_lost_envelopes(bridge, tx, [notes.folder / name for name in forgotten])
    caught_up = True
    for name in forgotten:
        note = notes.read(name)
        doubted = (
            _mark_payments_unknown(tx, envelope.pk, note, asked)
            if note.ids
            else _mark_block_unknown(tx, envelope.pk, note)
        )
        if doubted is None:
            caught_up = False
            continue
        tx.execute(insert(calls), {"envelope_pk": envelope.pk, "name": name})
        for step in doubted:
            attempts.change_step(tx, step, done=False, ended_at=envelope.cancelled_at)
            leave_unknown(
                tx,
                step,
                f"The archive shows a call of {note.at} that this ledger forgot when it was restored. "
                "What the bank said about an earlier call does not hold for it.",
            )
        report_unpayable(tx, envelope)
    return caught_up


def _mark_block_unknown(tx: Transaction, envelope_pk: int, note: Note) -> list[Step] | None:
    """The steps that become unknown, or None if the call has to wait."""
    step = attempts.step_of(tx.conn, envelope_pk, "block_funds")
    if step.unknown or step.call:
        return None
    # No call follows a block that stands, so that block is the last call's.
    return [] if change_envelope(tx, envelope_pk, **note.block).block_reference else [step]


def _mark_payments_unknown(
    tx: Transaction, envelope_pk: int, note: Note, asked: set[int]
) -> list[Step] | None:
    ours = among(tx.conn, disbursements.c.id, note.ids) & (disbursements.c.envelope_pk == envelope_pk)
    unpaid = ours & (disbursements.c.state != State.DISBURSED)
    rows = rows_where(tx.conn, unpaid)
    if any(row.state in IN_DOUBT or row.batch in asked for row in rows):
        return None
    change_where(tx, unpaid & (disbursements.c.state == State.CANCELLED), withdrawn=disbursements.c.note)
    change_where(tx, unpaid, state=State.UNKNOWN, note=None)
    batches = sorted({row.batch for row in rows})
    return [attempts.step_of(tx.conn, envelope_pk, "disburse", batch) for batch in batches]
