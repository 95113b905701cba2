"""The item for a request's EFTs that were rejected or came back, so that somebody is still owed."""

from sqlalchemy import bindparam, select

from absa_bridge.ledger.attention import Item, item_id, unresolved_id
from absa_bridge.ledger.tables import requests
from absa_bridge.ledger.transaction import Transaction

OWED = "owed"
# A program that submitted payments hears of their rejection from the events.
_IMPORTED_EFTS = select(requests.c.name, requests.c.profile, requests.c.received_at).where(
    requests.c.pk == bindparam("key"), requests.c.origin == "file", requests.c.kind == "eft"
)


def owed_item(tx: Transaction, request_pk: int) -> Item | None:
    request = tx.execute(_IMPORTED_EFTS, {"key": request_pk}).first()
    if request is None:
        return None
    text = (
        f"rejected or returned, of request {request.name} (imported {request.received_at.date()}), and still "
        "owed. Correct the details and send them again, or write them off."
    )
    id = unresolved_id(tx.conn, OWED, item_id(OWED, request_pk))
    return Item(id, OWED, text, request.profile, subject={"request": request.name})
