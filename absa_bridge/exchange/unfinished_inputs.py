"""An INPUT file whose build paused or died before all its payments were marked."""

from sqlalchemy import Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.manifests import is_flight_in_doubt
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.transmissions import has_set_in
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import request_of
from absa_bridge.ledger.profiles import in_flight
from absa_bridge.ledger.statuses import SetState, TransmissionState
from absa_bridge.ledger.tables import Transmission, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.selection import PaymentAction, Selection, selected

UNFINISHED = "the work on it was interrupted"


def unfinished_file(bridge: Bridge, conn: Connection, name: str) -> Transmission | None:
    """Only one that is sure not to have left. A restored ledger may have one that was finished and sent."""
    flight = in_flight(conn, name)
    if flight and flight.state == TransmissionState.BUILT and has_set_in(conn, flight, SetState.PLANNED):
        return None if is_flight_in_doubt(bridge, conn, name) else flight
    return None


def void_before_stopping(
    bridge: Bridge, tx: Transaction, action: PaymentAction, selection: Selection
) -> None:
    """Or a hold or cancellation in bulk would miss what is marked, and that would go in a new file."""
    for name in bridge.settings.profiles:
        if flight := unfinished_file(bridge, tx.conn, name):
            spans = selected(
                tx, action, selection, ["pending", "held"] if action == "cancel" else ["pending"]
            )
            theirs = among(tx.conn, requests.c.pk, list({request_of(first) for first, _ in spans}))
            if tx.conn.scalar(select(requests.c.pk).where(theirs, requests.c.profile == name).limit(1)):
                TransmissionCloser(tx, flight).void_unsent(UNFINISHED)
