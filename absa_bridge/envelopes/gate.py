"""The gate for the next part of an envelope's batch. An EFT meets holds and limits at its INPUT file."""

from collections.abc import Sequence

from sqlalchemy import select

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.approval import may_move_money
from absa_bridge.envelopes.attention import report_unpayable
from absa_bridge.envelopes.seal import BROKEN, altered
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import change_where, envelope_item, in_state
from absa_bridge.envelopes.tables import Disbursement, Envelope, Step, disbursements
from absa_bridge.ledger.attention import item_id, open_item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.gate import DATABASE_EDITED, Gate
from absa_bridge.text import first_few


class DisbursementGate(Gate):
    def __init__(self, bridge: Bridge, tx: Transaction, envelope: Envelope, step: Step, most: int) -> None:
        self.bridge, self.tx, self.envelope, self.step = bridge, tx, envelope, step
        resolved = select(disbursements).where(in_state(envelope.pk, [State.RESOLVED], step.batch))
        self.rows = all_rows(tx.conn, Disbursement, resolved.order_by(disbursements.c.pk).limit(most))
        """After `ask`, those that may go."""

    def seal(self) -> bool:
        self.rows = keep_intact(self.tx, self.envelope, self.rows)
        return True

    def approval(self) -> bool:
        return may_move_money(self.bridge, self.tx.conn, self.step)


def keep_intact(tx: Transaction, envelope: Envelope, rows: Sequence[Disbursement]) -> list[Disbursement]:
    """The others become unpayable."""
    if ids := altered(tx.conn, tx.key, envelope, rows):
        change_where(tx, among(tx.conn, disbursements.c.id, list(ids)), state=State.UNPAYABLE, note=BROKEN)
        report_unpayable(tx, envelope, grown=True)
        text = (
            f"Disbursements of envelope {envelope.id} were changed in the database, and are not paid "
            f"({first_few(sorted(ids))}). Find out who changed them, and whether they were paid before."
        )
        id = item_id(DATABASE_EDITED, envelope.id, tx.last_event)
        open_item(tx, envelope_item(id, DATABASE_EDITED, text, envelope, len(ids), None))
    return [row for row in rows if row.id not in ids]
