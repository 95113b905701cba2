"""Teaches an envelope in a ledger that was restored from a backup what has been paid since."""

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.absa import take_over_recovered
from absa_bridge.envelopes.doubts import find_forgotten
from absa_bridge.envelopes.items import release_unused, report_unpayable
from absa_bridge.envelopes.records import envelope_by_key


def catch_up(bridge: Bridge, envelope_pk: int) -> None:
    """In a transaction of its own, so that it stands even if what follows fails."""
    with bridge.ledger.write() as tx:
        envelope = envelope_by_key(tx.conn, envelope_pk)
        if take_over_recovered(tx, envelope):
            report_unpayable(tx, envelope)
            release_unused(tx, envelope)
        if envelope.completed_at:
            find_forgotten(bridge, tx, envelope)
