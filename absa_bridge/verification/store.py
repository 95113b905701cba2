"""Stores enquiries and their outcomes. Every change of an enquiry's status is made here."""

import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, insert, select, update

from absa_bridge.formats.verification_results import describe, outcome, results_of
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import Key
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.verification.rules import EnquiryStatus
from absa_bridge.verification.tables import Enquiry, enquiries, sent_enquiries

_SEAL = "enquiry result"
_CHANGE = update(enquiries).where(enquiries.c.pk == bindparam("key"))


class NewEnquiry(NamedTuple):
    id: str
    account_name: str
    branch_code: str
    account_number: str
    id_number: str
    initials: str = ""


def counted(count: int) -> str:
    return f"{count:,} {'enquiry' if count == 1 else 'enquiries'}"


def add(tx: Transaction, profile: str, new: Sequence[NewEnquiry], references: Sequence[str] = ()) -> None:
    """Only an adopted file brings its own `references`."""
    if not new:
        return
    references = references or [secrets.token_hex(10).upper() for _ in new]
    rows = [
        one._asdict() | {"account_number": one.account_number.lstrip("0") or "0", "reference": reference}
        for one, reference in zip(new, references, strict=True)
    ]
    adding = insert(enquiries).values(
        profile=profile, status=EnquiryStatus.PENDING, created_at=tx.now, changed_at=tx.now
    )
    tx.execute(adding, rows)
    data = {"text": f"Queued {counted(len(new))}.", "ids": [one.id for one in new]}
    tx.record("verification.added", data, profile=profile)


def by_id(conn: Connection, ids: Sequence[str]) -> dict[str, Enquiry]:
    named = select(enquiries).where(among(conn, enquiries.c.id, ids))
    return {one.id: one for one in all_rows(conn, Enquiry, named)}


def by_reference(
    conn: Connection, profile: str, references: Sequence[str]
) -> dict[tuple[str, str, str], Enquiry]:
    """By reference, account and ID number. Of another system's that share all three, the latest."""
    named = select(enquiries).where(among(conn, enquiries.c.reference, references)).order_by(enquiries.c.pk)
    found = (one for one in all_rows(conn, Enquiry, named) if one.profile == profile)
    return {(one.reference, one.account_number, one.id_number): one for one in found}


def of_set(conn: Connection, set_pk: int) -> dict[int, Enquiry]:
    """By sequence, wherever they have gone since."""
    placed = select(sent_enquiries.c.sequence, enquiries).where(
        sent_enquiries.c.set_pk == set_pk, enquiries.c.pk == sent_enquiries.c.enquiry_pk
    )
    return {sequence: Enquiry(*rest) for sequence, *rest in conn.execute(placed.order_by("sequence"))}


def move(tx: Transaction, found: Sequence[Enquiry], status: EnquiryStatus, set_pk: int | None) -> None:
    """A step on the way to the bank, or back. The trail has it as a step of the transmission."""
    if found:
        values = {"status": status, "set_pk": set_pk, "changed_at": tx.now, "reason": None}
        tx.execute(update(enquiries).where(among(tx.conn, enquiries.c.pk, [one.pk for one in found])), values)


def reject(tx: Transaction, found: Sequence[Enquiry], evidence: Mapping[str, object]) -> None:
    """Each has its `reason`."""
    _end(tx, [(one._replace(status=EnquiryStatus.REJECTED), evidence) for one in found])


def answer(tx: Transaction, answers: Sequence[tuple[Enquiry, str, Mapping[str, object]]]) -> list[Enquiry]:
    """Each with the bank's codes, and the file and line that have them."""
    ended = []
    for enquiry, codes, evidence in answers:
        one = enquiry._replace(status=EnquiryStatus(outcome(codes)), codes=codes, reason=None)
        ended.append((one._replace(seal=tx.key.digest(_SEAL, *_sealed(one))), evidence))
    _end(tx, ended)
    return [one for one, _ in ended]


def is_genuine(key: Key, enquiry: Enquiry) -> bool:
    """Whether its answer is the bank's, and not somebody's edit of the database."""
    return enquiry.seal is not None and key.matches(enquiry.seal, _SEAL, *_sealed(enquiry))


def _sealed(one: Enquiry) -> tuple[object, ...]:
    return one.pk, one.profile, one.branch_code, one.account_number, one.id_number, one.codes


def _end(tx: Transaction, ended: Sequence[tuple[Enquiry, Mapping[str, object]]]) -> None:
    if not ended:
        return
    rows = [
        {"key": one.pk, "status": one.status, "codes": one.codes, "seal": one.seal, "reason": one.reason}
        for one, _ in ended
    ]
    tx.execute(_CHANGE.values(changed_at=tx.now), rows)
    for one, evidence in ended:
        data = {"text": f"Enquiry {one.id} {one.status}: {answer_of(one)}", "publish": outcome_json(one)}
        tx.record(f"verification.{one.status}", {**data, **evidence}, profile=one.profile)


def answer_of(enquiry: Enquiry) -> str | None:
    """In words."""
    return describe(enquiry.codes) if enquiry.codes else enquiry.reason


def outcome_json(enquiry: Enquiry) -> Json:
    return {
        "id": enquiry.id,
        "status": enquiry.status,
        "results": results_of(enquiry.codes),
        "answer": answer_of(enquiry),
        "profile": enquiry.profile,
    }


def as_json(enquiry: Enquiry) -> Json:
    details = {name: getattr(enquiry, name) for name in (*NewEnquiry._fields, "codes")}
    times = {"created_at": enquiry.created_at, "changed_at": enquiry.changed_at}
    return outcome_json(enquiry) | details | {k: at.isoformat(timespec="seconds") for k, at in times.items()}
