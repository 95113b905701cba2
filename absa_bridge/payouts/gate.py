"""The gate for one attempt to send a payout. Its limits held it on receipt, if it is over them."""

import logging

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.gate import Gate
from absa_bridge.payouts.approval import is_approved
from absa_bridge.payouts.seal import BROKEN, is_intact
from absa_bridge.payouts.store import change, differs_from_trail
from absa_bridge.payouts.tables import Payout

log = logging.getLogger(__name__)


class PayoutGate(Gate):
    def __init__(self, bridge: Bridge, tx: Transaction, payout: Payout) -> None:
        self.bridge, self.tx, self.payout = bridge, tx, payout
        self.withheld = False

    def seal(self) -> bool:
        return is_intact(self.tx.conn, self.tx.key, self.payout) or self._withhold(BROKEN)

    def hold(self) -> bool:
        why = differs_from_trail(self.tx.conn, self.payout)
        return why is None or self._withhold(why)

    def approval(self) -> bool:
        return is_approved(self.bridge, self.tx.conn, self.payout)

    def _withhold(self, why: str) -> bool:
        withhold(self.tx, self.payout, why)
        self.withheld = True
        return False


def withhold(tx: Transaction, payout: Payout, why: str) -> None:
    log.error("%s", change(tx, payout, {"withheld": why}, "payout.withheld", f"is withheld. {why}"))
