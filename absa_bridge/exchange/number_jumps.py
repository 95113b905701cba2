"""When the bank's numbers jump, a file that we rolled back unanswered may be the one that moved them."""

from itertools import takewhile

from sqlalchemy import select

from absa_bridge.ledger.statuses import TransmissionState
from absa_bridge.ledger.tables import payments, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import matching
from absa_bridge.ledger.user_sets import runs_of_set, sets_of
from absa_bridge.payments.guards import Guard, GuardCheck
from absa_bridge.settings.model import Guards

# Whoever lifts an operator's hold or a guard's would not be told of the doubt, so it takes their place.
# No guard would bring back a doubt about the imported file, so that hold stays.
_HELD_FOR_LESS = (payments.c.status == "held") & (
    payments.c.item.is_(None) | payments.c.guard.not_in([0, Guard.DOUBTFUL_FILE.value])
)


def hold_possibly_paid(tx: Transaction, guards: Guards, name: str) -> int:
    """Holds the unsent payments of such files, and returns how many."""
    guard_check = GuardCheck(tx, guards, name)
    ours = select(transmissions).filter_by(profile=name, adopted=False).order_by(transmissions.c.pk.desc())
    with tx.execute(ours) as newest_first:
        # A file of ours that was accepted shows that the bank took none of the earlier ones.
        since_last_accepted = list(
            takewhile(lambda sent: sent.state != TransmissionState.ACCEPTED, newest_first)
        )
    for sent in since_last_accepted:
        if sent.state in (TransmissionState.LOST, TransmissionState.VOID) or sent.resends:
            why = (
                f"The bank's numbers were not ours, so it may have paid transmission {sent.number} "
                f"(reference {sent.reference}), which we had rolled back. Ask it."
            )
            for user_set in sets_of(tx.conn, sent.pk):
                spans = [run.span for run in runs_of_set(tx.conn, user_set.pk)]
                guard_check.hold(matching(tx, spans, _HELD_FOR_LESS), why, source="held")
                guard_check.hold(spans, why)
    return guard_check.held
