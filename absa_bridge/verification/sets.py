"""What becomes of a set's enquiries when its file is built, answered or given up."""

from collections.abc import Mapping, Sequence

from sqlalchemy import insert

from absa_bridge.ledger.attention import Item, item_id, open_item
from absa_bridge.ledger.tables import UserSet
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.verification import store
from absa_bridge.verification.rules import EnquiryStatus
from absa_bridge.verification.tables import Enquiry, sent_enquiries


def submit(tx: Transaction, set_pk: int, found: Sequence[Enquiry]) -> None:
    """In the file's order."""
    places = [{"sequence": sequence, "enquiry_pk": one.pk} for sequence, one in enumerate(found, 1)]
    tx.execute(insert(sent_enquiries).values(set_pk=set_pk), places)
    store.move(tx, [one for one in found if one.codes is None], EnquiryStatus.SUBMITTED, set_pk)


def accept(tx: Transaction, user_set: UserSet) -> None:
    """Wherever they have gone since. The answer may have come before the REPLY."""
    unanswered = [one for one in store.of_set(tx.conn, user_set.pk).values() if one.codes is None]
    store.move(tx, unanswered, EnquiryStatus.ACCEPTED, user_set.pk)


def put_back(tx: Transaction, user_set: UserSet) -> None:
    store.move(tx, list(_submitted(tx, user_set).values()), EnquiryStatus.PENDING, None)


def reject(
    tx: Transaction,
    user_set: UserSet,
    why: str,
    evidence: Mapping[str, object],
    only: Mapping[int, str] | None = None,
) -> None:
    """`only` has the sequences to reject, each with its own reason."""
    submitted = _submitted(tx, user_set)
    reasons = dict.fromkeys(submitted, why) if only is None else only
    found = [one._replace(reason=reasons[place]) for place, one in submitted.items() if place in reasons]
    if not found:
        return
    store.reject(tx, found, evidence)
    text = f"{why} Not verified: {store.counted(len(found))}. To ask again, add them under new ids."
    id = item_id("verification_rejected", user_set.pk, found[0].reference)
    open_item(tx, Item(id, "verification_rejected", text, found[0].profile, count=len(found)))


def _submitted(tx: Transaction, user_set: UserSet) -> dict[int, Enquiry]:
    return {
        sequence: one
        for sequence, one in store.of_set(tx.conn, user_set.pk).items()
        if (one.status, one.set_pk) == (EnquiryStatus.SUBMITTED, user_set.pk)
    }
