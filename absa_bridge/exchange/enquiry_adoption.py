"""Gives each enquiry of an adopted INPUT its row: the one that the ledger has, or a new one."""

from collections.abc import Iterator, Sequence
from typing import IO

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.enquiries import EnquiryRecord, EnquirySet, read_enquiries
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.verification import store
from absa_bridge.verification.store import NewEnquiry
from absa_bridge.verification.tables import Enquiry

# An internal enquiry names no branch.
ABSA = "632005"


def adopt_enquiries(
    tx: Transaction,
    profile: str,
    tag: str,
    stream: IO[bytes],
    ids: Iterator[tuple[str, str]] | None,
) -> list[tuple[EnquirySet, Sequence[Enquiry]]]:
    """`ids` are the manifest's, if the file was ours. Otherwise a reference is the id, if it is free."""
    stream.seek(0)
    _, found = read_enquiries(stream)
    if not found or not all(user_set.enquiries for user_set in found):
        raise InvalidInput("The file has no EFTs, debit orders or enquiries.", code="no_payments")
    if len({user_set.department for user_set in found}) < len(found):
        raise InvalidInput(
            "Two sets of the file have one department code, so a REPLY could not tell them apart.",
            code="generation_repeated",
        )
    return [(user_set, _rows(tx, profile, tag, user_set, ids)) for user_set in found]


def _rows(
    tx: Transaction, profile: str, tag: str, user_set: EnquirySet, ids: Iterator[tuple[str, str]] | None
) -> list[Enquiry]:
    records = user_set.enquiries
    # Only our own references are never used again.
    ours = store.by_reference(tx.conn, profile, [one.reference for one in records]) if ids else {}
    wanted = [next(ids)[1] if ids else one.reference for one in records]
    taken = {"", *store.by_id(tx.conn, wanted)}
    chosen: list[str] = []
    new: list[tuple[str, EnquiryRecord]] = []
    for id, one in zip(wanted, records, strict=True):
        if known := ours.get((one.reference, one.account_number, one.id_number)):
            id = known.id
        else:
            id = f"{tag}-{user_set.generation}-{one.sequence}" if id in taken else id
            new.append((id, one))
        taken.add(id)
        chosen.append(id)
    store.add(
        tx,
        profile,
        [
            NewEnquiry(
                id, one.surname, one.branch_code or ABSA, one.account_number, one.id_number, one.initials
            )
            for id, one in new
        ],
        [one.reference for _, one in new],
    )
    stored = store.by_id(tx.conn, chosen)
    return [stored[id] for id in chosen]
