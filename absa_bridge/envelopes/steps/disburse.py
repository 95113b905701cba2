"""The disburse job: one batch to the bank."""

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import bank_calls, tables
from absa_bridge.envelopes.attention import has_batches_to_pay, release_unused, report_unpayable
from absa_bridge.envelopes.connector import Disbursement
from absa_bridge.envelopes.connectors.registry import Program, connector_view
from absa_bridge.envelopes.gate import DisbursementGate
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.steps.addresses import split_payable
from absa_bridge.envelopes.store import change_each, change_where, envelope_by_key, in_state, sum_where
from absa_bridge.envelopes.tables import IN_DOUBT, Envelope, Step, disbursements
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.text import plural


def disburse(bridge: Bridge, program: Program, step: Step) -> None:
    while not bridge.stopping.is_set() and _pay_next_part(bridge, program, step):
        pass


def _pay_next_part(bridge: Bridge, program: Program, step: Step) -> bool:
    """Returns whether there may be more."""
    with bridge.ledger.write(SYSTEM) as tx:
        if not attempts.may_go_on(tx.conn, step):
            return False
        envelope = envelope_by_key(tx.conn, step.envelope_pk)
        gate = DisbursementGate(bridge, tx, envelope, step, program.connector.batch_size)
        if not gate.ask():
            return False
        view = connector_view(envelope, tx.now.date())
        part = _next_part(tx, program, envelope, gate.rows)
        ids = [one.id for one in part]
        if not part or program.in_ledger:
            if part:
                program.within(tx).disburse(view, part)
            return _record_paid(tx, step, ids)
        change_where(tx, among(tx.conn, disbursements.c.id, ids), state=State.SENDING)
        amount = money(sum(one.amount_cents for one in part), envelope.currency)
        call = bank_calls.record_intent(
            tx, envelope, step, f"sending {plural(len(part), 'payment')} ({amount})"
        )
    with bank_calls.calling(bridge, envelope, step, call, ids):
        program.connector.disburse(view, part)
    with bridge.ledger.write(SYSTEM) as tx:
        attempts.change_step(tx, step, call=None, unknown=False)
        attempts.drop_item(tx, step)
        return _record_paid(tx, step, ids)


def _next_part(
    tx: Transaction, program: Program, envelope: Envelope, rows: list[tables.Disbursement]
) -> list[Disbursement]:
    """Addresses are judged again, because the settings or the ledger may have changed since they came."""
    part, faults = split_payable(tx, program, rows, {row.id: row.fa for row in rows})
    if faults:
        change_each(
            tx,
            [
                {"key": row.pk, "state": State.UNPAYABLE, "note": faults[row.id]}
                for row in rows
                if row.id in faults
            ],
        )
        report_unpayable(tx, envelope, grown=True)
    return part


def _record_paid(tx: Transaction, step: Step, ids: list[str]) -> bool:
    """Returns whether the batch has more."""
    change_where(tx, among(tx.conn, disbursements.c.id, ids), state=State.DISBURSED, note=None)
    if not finish_if_complete(tx, step):
        return sum_where(tx.conn, in_state(step.envelope_pk, [State.RESOLVED], step.batch)).number > 0
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    count, cents = sum_where(tx.conn, in_state(envelope.pk, [State.DISBURSED], step.batch))
    attempts.attempted(tx, step, None, f"{plural(count, 'payment')} ({money(cents, envelope.currency)})")
    return False


def finish_if_complete(tx: Transaction, step: Step) -> bool:
    if sum_where(
        tx.conn, in_state(step.envelope_pk, [State.UNRESOLVED, State.RESOLVED, *IN_DOUBT], step.batch)
    ).number:
        return False
    attempts.finish(tx, step)
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    if not has_batches_to_pay(tx, envelope):
        release_unused(tx, envelope)
    return True
