"""The jobs that check and block an envelope's funds."""

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import bank_calls
from absa_bridge.envelopes.attention import release_unused
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.connectors.registry import Program, connector_view
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.store import change_envelope, envelope_by_key, owed_cents
from absa_bridge.envelopes.tables import Envelope, Step
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.text import excerpt

NOTHING_OWED = "nothing is left to pay"


def check_funds(bridge: Bridge, program: Program, step: Step) -> None:
    with bridge.ledger.write(SYSTEM) as tx:
        envelope = envelope_by_key(tx.conn, step.envelope_pk)
        view, cents = connector_view(envelope, tx.now.date()), owed_cents(tx.conn, envelope.pk)
        if cents and program.in_ledger:
            program.within(tx).check_funds(view, cents)
    if cents and not program.in_ledger:
        try:
            program.connector.check_funds(view, cents)
        except Declined:
            raise
        except Exception as error:
            # A check changes nothing, so it is safe to repeat.
            raise Declined("no_answer", bank_calls.explain(error)) from error
    with bridge.ledger.write(SYSTEM) as tx:
        attempts.succeed(
            tx, step, f"{money(cents, envelope.currency)} is available" if cents else NOTHING_OWED
        )


def block_funds(bridge: Bridge, program: Program, step: Step) -> None:
    with bridge.ledger.write(SYSTEM) as tx:
        if not attempts.may_go_on(tx.conn, step):
            return
        cents = owed_cents(tx.conn, step.envelope_pk)
        if not cents:
            attempts.succeed(tx, step, NOTHING_OWED)
            return
        source = {"connector": program.connector_name, "account": program.account}
        envelope = change_envelope(tx, step.envelope_pk, block_cents=cents, **source)
        view = connector_view(envelope, tx.now.date())
        if program.in_ledger:
            _record_block(tx, step, program.within(tx).block_funds(view, cents))
            return
        call = bank_calls.record_intent(tx, envelope, step, f"asking for {money(cents, envelope.currency)}")
    with bank_calls.calling(bridge, envelope, step, call):
        reference = program.connector.block_funds(view, cents)
        if not (isinstance(reference, str) and reference and reference.isprintable()):
            raise ValueError(f"the block's reference is {reference!r}")
    with bridge.ledger.write(SYSTEM) as tx:
        _record_block(tx, step, reference)


def _record_block(tx: Transaction, step: Step, reference: str) -> None:
    envelope = mark_blocked(tx, step, reference)
    attempts.attempted(
        tx, step, None, f"{money(envelope.block_cents, envelope.currency)} under {excerpt(reference)}"
    )


def mark_blocked(tx: Transaction, step: Step, reference: str) -> Envelope:
    envelope = change_envelope(tx, step.envelope_pk, block_reference=reference)
    attempts.change_step(tx, step, call=None, unknown=False)
    attempts.finish(tx, step)
    # It may have been cancelled during the call.
    release_unused(tx, envelope)
    return envelope
