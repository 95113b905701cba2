"""The resolve job: one batch's financial addresses from the mapper."""

from collections.abc import Mapping, Sequence

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import mapper
from absa_bridge.envelopes.approval import subject_of
from absa_bridge.envelopes.attention import report_unpayable
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.connectors.registry import Program
from absa_bridge.envelopes.gate import keep_intact
from absa_bridge.envelopes.mapper import Resolution
from absa_bridge.envelopes.seal import seal_disbursements
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.steps.addresses import split_payable
from absa_bridge.envelopes.store import change_each, envelope_by_key, in_state, rows_where, sum_where
from absa_bridge.envelopes.tables import Disbursement, Step, disbursements
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import spans_of
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.approval.changes import withdraw
from absa_bridge.text import first_few

NEVER_ANSWERED = Resolution("The mapper left it out of its answers, or gave answers that do not agree.")


def resolve(bridge: Bridge, program: Program, step: Step) -> None:
    unresolved = in_state(step.envelope_pk, [State.UNRESOLVED], step.batch)
    with bridge.ledger.write(SYSTEM) as tx:
        # Checked before the mapper is asked too, or an edit could be undone while it answers.
        rows = keep_intact(tx, envelope_by_key(tx.conn, step.envelope_pk), rows_where(tx.conn, unresolved))
    if not _ask_in_parts(bridge, program, step, rows):
        return
    with bridge.ledger.write(SYSTEM) as tx:
        if not attempts.may_go_on(tx.conn, step):
            return
        left_out = [row.id for row in rows_where(tx.conn, unresolved)]
        if left_out and step.attempts + 1 < program.settings.attempts_for("resolve"):
            raise Declined("incomplete_answer", f"The mapper gave no clear answer for {first_few(left_out)}.")
        # On the last attempt they are set aside, so that they hold up no others.
        _store(tx, program, step, dict.fromkeys(left_out, NEVER_ANSWERED))
        found, unpayable = (
            sum_where(tx.conn, in_state(step.envelope_pk, [state], step.batch)).number
            for state in (State.RESOLVED, State.UNPAYABLE)
        )
        attempts.succeed(tx, step, f"{found:,} found" + (f", {unpayable:,} unpayable" if unpayable else ""))


def _ask_in_parts(bridge: Bridge, program: Program, step: Step, rows: Sequence[Disbursement]) -> bool:
    """Each answer is stored as it comes, so a later attempt asks only for the rest. False if told to stop."""
    size = program.settings.mapper.batch_size
    while rows:
        if bridge.stopping.is_set():
            return False
        wanted = {row.id: row.beneficiary_id for row in rows[:size]}
        try:
            answers = mapper.ask(program.settings.mapper, wanted, bridge.clock())
        except Declined as failure:
            if failure.code != mapper.TOO_MANY or len(wanted) == 1:
                raise
            size = len(wanted) // 2
            continue
        with bridge.ledger.write(SYSTEM) as tx:
            if not attempts.may_go_on(tx.conn, step):
                return False
            _store(tx, program, step, answers)
            if bridge.settings.approvals:
                subject = subject_of(bridge.settings, tx.conn, envelope_by_key(tx.conn, step.envelope_pk))
                withdraw(tx, bridge.settings, subject, spans_of(row.pk for row in rows[:size]))
        rows = rows[size:]
    return True


def _store(tx: Transaction, program: Program, step: Step, answers: Mapping[str, Resolution]) -> None:
    answered = rows_where(tx.conn, among(tx.conn, disbursements.c.id, list(answers)))
    envelope = envelope_by_key(tx.conn, step.envelope_pk)
    rows = keep_intact(tx, envelope, [row for row in answered if row.state == State.UNRESOLVED])
    seal_disbursements(tx, envelope, [row._replace(fa=answers[row.id].fa) for row in rows])
    _, faults = split_payable(tx, program, rows, {id: answer.fa for id, answer in answers.items()})
    changes = []
    for row in rows:
        answer = answers[row.id]
        fault = answer.fault or faults.get(row.id)
        found = {"fa": answer.fa, "resolved_name": answer.name, "phone": answer.phone, "email": answer.email}
        changes.append(
            {"key": row.pk, "state": State.UNPAYABLE if fault else State.RESOLVED, "note": fault, **found}
        )
    change_each(tx, changes)
    if faults:
        report_unpayable(tx, envelope, grown=True)
