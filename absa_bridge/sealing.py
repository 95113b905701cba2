"""Seals all that a ledger could still send, as it stands: on an upgrade, and when a lost key is replaced."""

from typing import get_args

from sqlalchemy import delete, select

from absa_bridge.envelopes.seal import seal_disbursements
from absa_bridge.envelopes.store import in_state, rows_where
from absa_bridge.envelopes.tables import IN_DOUBT, WAITING, Envelope, envelopes
from absa_bridge.exchange.file_seal import seal_file
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import recorded_fingerprint, seals
from absa_bridge.ledger.seals import SealKind
from absa_bridge.ledger.tables import requests, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.seal import seal_request
from absa_bridge.payouts.seal import seal_payouts
from absa_bridge.payouts.tables import Status, payouts


def seal_on_upgrade(tx: Transaction) -> bool:
    """Only before the archive has seen a key in use. So a ledger that is made to look old gains nothing."""
    if recorded_fingerprint(tx.conn) or tx.key_file.in_use:
        return False
    if any(tx.execute(select(table.c.pk).limit(1)).first() for table in (requests, payouts, envelopes)):
        seal_everything(tx)
        tx.record("seal.upgraded", {"text": "Sealed what the ledger had before it was upgraded."})
        return True
    return False


def seal_everything(tx: Transaction) -> None:
    """The caller notes the key's use after the commit, so that a crash before it leaves this to do again."""
    tx.key = tx.key_file.adopt(tx.conn)
    tx.accept_trail()
    tx.execute(delete(seals).where(seals.c.kind.in_(get_args(SealKind))))
    # Paid ones too: they may come back unpaid, and be retried.
    for request_pk in tx.conn.scalars(select(requests.c.pk)).all():
        seal_request(tx, request_pk)
    in_flight = select(transmissions.c.file_pk).filter_by(ended_at=None, adopted=False)
    for file_pk in tx.conn.scalars(in_flight).all():
        seal_file(tx, file_by_key(tx.conn, file_pk))
    seal_payouts(tx, payouts.c.status == Status.PENDING)
    for envelope in all_rows(tx.conn, Envelope, select(envelopes)):
        for batch in range(1, envelope.batches + 1):
            seal_disbursements(
                tx, envelope, rows_where(tx.conn, in_state(envelope.pk, WAITING + IN_DOUBT, batch))
            )
