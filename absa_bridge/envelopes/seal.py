"""A disbursement's seal. It is made on receipt, and made again with each address that the mapper gives.

One that is paid or cancelled loses its seal, so a state that is edited back pays nothing.
"""

from collections.abc import Sequence

from sqlalchemy import Connection

from absa_bridge.envelopes.tables import Disbursement, Envelope
from absa_bridge.ledger.seal_key import Key, Seal
from absa_bridge.ledger.seals import add_seals, remove_seals, stored_seals
from absa_bridge.ledger.transaction import Transaction

BROKEN = "It was changed in the database after it was submitted, so it cannot be paid under this id."


def seal_disbursements(tx: Transaction, envelope: Envelope, rows: Sequence[Disbursement]) -> None:
    remove_seals(tx.conn, "disbursement", [row.id for row in rows])
    digests = ((row.id, tx.key.digest("disbursement", *_covered(envelope, row))) for row in rows)
    add_seals(tx.conn, [Seal("disbursement", id, digest, "") for id, digest in digests])


def altered(conn: Connection, key: Key, envelope: Envelope, rows: Sequence[Disbursement]) -> set[str]:
    """The ids of those that are not as they were sealed."""
    stored = stored_seals(conn, "disbursement", [row.id for row in rows])
    return {
        row.id
        for row in rows
        if not key.matches(stored.get(row.id), "disbursement", *_covered(envelope, row))
    }


def _covered(envelope: Envelope, row: Disbursement) -> list[object]:
    terms = [envelope.id, envelope.program, envelope.cycle, envelope.date, envelope.currency]
    return [
        *terms,
        row.pk,
        row.id,
        row.beneficiary_id,
        row.beneficiary_name,
        row.amount_cents,
        row.narrative,
        row.fa,
    ]
