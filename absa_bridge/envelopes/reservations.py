"""A reservation is only in the ledger, so an imported EFT can spend it. Whoever imports is told."""

from collections import Counter

from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.payments.queue import Queued
from absa_bridge.settings.model import Settings
from absa_bridge.text import mask


def warn_of_spent_reservations(tx: Transaction, settings: Settings, queued: Queued) -> list[str]:
    if settings.envelopes is None:
        return []
    # Late, so that an import without envelopes does not load them.
    from absa_bridge.envelopes.connectors.absa import AbsaConnector

    connectors: dict[str, AbsaConnector] = {}
    imported: Counter[str] = Counter()
    for request in queued.requests:
        if request.terms.kind == "eft" and request.terms.account:
            connector = AbsaConnector(settings, request.terms.profile, request.terms.account)
            connectors[connector.account_number] = connector
            imported[connector.account_number] += request.cents
    warnings = []
    for number, connector in connectors.items():
        funds = connector.within(tx).funds()
        if funds and funds.reserved and funds.available < 0:
            spent = min(-funds.available, funds.reserved, imported[number])
            warnings.append(
                f"These EFTs spend {rand(spent)} that is reserved for envelopes. Account {mask(number)} is "
                f"{rand(-funds.available)} short: {funds.describe()}. Fund the account, or `hold` them."
            )
    return warnings
