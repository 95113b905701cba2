"""The disburse job: one batch to the bank."""

from sqlalchemy import select

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import bank_calls
from absa_bridge.envelopes.attention import has_batches_to_pay, release_unused, report_unpayable
from absa_bridge.envelopes.connector import Disbursement
from absa_bridge.envelopes.connectors.registry import Program, as_told
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.steps.addresses import screen
from absa_bridge.envelopes.store import change_each, change_where, envelope_by_key, in_state, sum_where
from absa_bridge.envelopes.tables import IN_DOUBT, disbursements
from absa_bridge.envelopes.wording import money
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.text import plural


def disburse(bridge: Bridge, program: Program, step: Record) -> None:
    while not bridge.stopping.is_set() and _pay_next_part(bridge, program, step):
        pass


def _pay_next_part(bridge: Bridge, program: Program, step: Record) -> bool:
    """Returns whether there may be more."""
    with bridge.ledger.write() as tx:
        if not attempts.may_go_on(tx.conn, step):
            return False
        envelope = envelope_by_key(tx.conn, step.envelope_pk)
        told = as_told(envelope, tx.now.date())
        part = _next_part(tx, program, envelope, step)
        ids = [one.id for one in part]
        if not part or program.in_ledger:
            if part:
                program.within(tx).disburse(told, part)
            return _record_paid(tx, step, ids)
        change_where(tx, among(tx.conn, disbursements.c.id, ids), state="sending")
        amount = money(sum(one.amount_cents for one in part), envelope.currency)
        call = bank_calls.intend(tx, envelope, step, f"sending {plural(len(part), 'payment')} ({amount})")
    with bank_calls.calling(bridge, envelope, step, call, ids):
        program.connector.disburse(told, part)
    with bridge.ledger.write() as tx:
        attempts.change_step(tx, step, call=None, unknown=False)
        attempts.drop_item(tx, step)
        return _record_paid(tx, step, ids)


def _next_part(tx: Transaction, program: Program, envelope: Record, step: Record) -> list[Disbursement]:
    """Addresses are judged again, because the settings or the ledger may have changed since they came."""
    resolved = select(disbursements).where(in_state(envelope.pk, ["resolved"], step.batch))
    rows = tx.execute(resolved.order_by(disbursements.c.pk).limit(program.connector.batch_size)).all()
    part, faults = screen(tx, program, rows, {row.id: row.fa for row in rows})
    if faults:
        change_each(
            tx,
            [
                {"key": row.pk, "state": "unpayable", "note": faults[row.id]}
                for row in rows
                if row.id in faults
            ],
        )
        report_unpayable(tx, envelope, grown=True)
    return part


def _record_paid(tx: Transaction, step: Record, ids: list[str]) -> bool:
    """Returns whether the batch has more."""
    change_where(tx, among(tx.conn, disbursements.c.id, ids), state="disbursed", note=None)
    if not finish_if_through(tx, step):
        return sum_where(tx.conn, in_state(step.envelope_pk, ["resolved"], step.batch)).number > 0
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    count, cents = sum_where(tx.conn, in_state(envelope.pk, ["disbursed"], step.batch))
    attempts.attempted(tx, step, None, f"{plural(count, 'payment')} ({money(cents, envelope.currency)})")
    return False


def finish_if_through(tx: Transaction, step: Record) -> bool:
    if sum_where(
        tx.conn, in_state(step.envelope_pk, ["unresolved", "resolved", *IN_DOUBT], step.batch)
    ).number:
        return False
    attempts.finish(tx, step)
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    if not has_batches_to_pay(tx, envelope):
        release_unused(tx, envelope)
    return True
