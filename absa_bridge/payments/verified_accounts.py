"""What the bank has said of the accounts of payments that have an ID number.

A payment that waits for an answer stays pending, so that every hold still applies to it, and no hold is ever
lifted without a person.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple, cast

from sqlalchemy import ColumnElement, Connection, select

from absa_bridge.formats.banks import masked_account
from absa_bridge.formats.common import ENQUIRY_ACCOUNT_DIGITS, Kind
from absa_bridge.formats.verification_results import outcome
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import Span, request_span, spans_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import Key
from absa_bridge.ledger.tables import Request, payments
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.guard_bits import Guard
from absa_bridge.settings.model import Guards
from absa_bridge.text import mask
from absa_bridge.verification import store
from absa_bridge.verification.rules import UNANSWERED, EnquiryStatus
from absa_bridge.verification.store import NewEnquiry
from absa_bridge.verification.tables import Enquiry, enquiries

Holder = tuple[str, str, str]
"""Branch code, account number without leading zeros, and ID number."""

IS_CHECKED = payments.c.cleared.bitwise_and(Guard.UNVERIFIED_ACCOUNT.value) == 0
"""No person has overruled the guard."""


class Identified(NamedTuple):
    """A payment that has an ID number."""

    pk: int
    id: str
    status: str
    reason_text: str | None
    payee: str | None
    account_name: str
    branch_code: str
    account_number: str
    id_number: str

    @property
    def holder(self) -> Holder:
        return self.branch_code, self.account_number.lstrip("0"), self.id_number


def identified(conn: Connection, span: Span, *conditions: ColumnElement[bool]) -> list[Identified]:
    found = select(*(payments.c[name] for name in Identified._fields)).order_by(payments.c.pk)
    found = found.where(payments.c.id_number.is_not(None), payments.c.pk.between(*span), *conditions)
    return all_rows(conn, Identified, found)


def latest_enquiries(conn: Connection, profile: str, found: Sequence[Identified]) -> dict[Holder, Enquiry]:
    """Only the latest about an account and its holder counts."""
    about = select(enquiries).where(among(conn, enquiries.c.account_number, [one.holder[1] for one in found]))
    return {
        (one.branch_code, one.account_number, one.id_number): one
        for one in all_rows(conn, Enquiry, about.order_by(enquiries.c.pk))
        if one.profile == profile
    }


def genuine(key: Key, latest: dict[Holder, Enquiry]) -> dict[Holder, Enquiry]:
    """An answer without its seal counts as never asked."""
    return {
        holder: one
        for holder, one in latest.items()
        if (store.is_genuine(key, one) if one.codes else one.status in (*UNANSWERED, EnquiryStatus.REJECTED))
    }


def _is_open(enquiry: Enquiry | None) -> bool:
    return enquiry is not None and not enquiry.codes and enquiry.status in UNANSWERED


def stops(enquiry: Enquiry, kind: str) -> bool:
    """Whether it has ended, and not well enough for a payment of this kind."""
    return not _is_open(enquiry) and outcome(enquiry.codes or "", cast(Kind, kind)) != "passed"


def awaiting_answer(conn: Connection, guards: Guards, request: Request) -> list[Span]:
    """Its pending payments whose enquiry is still open."""
    verifier = guards.verifier_of(request.profile)
    if verifier is None:
        return []
    found = identified(
        conn, request_span(request.pk, request.size), payments.c.status == "pending", IS_CHECKED
    )
    latest = latest_enquiries(conn, verifier, found) if found else {}
    return spans_of(one.pk for one in found if _is_open(latest.get(one.holder)))


def ask_where_needed(
    tx: Transaction, profile: str, kind: str, found: Sequence[Identified], *, again: bool
) -> dict[Holder, Enquiry]:
    """Returns the latest enquiries. With `again`, an old failure is not taken as the last word."""
    latest = genuine(tx.key, latest_enquiries(tx.conn, profile, found))
    new: dict[Holder, NewEnquiry] = {}
    for one in found:
        known = latest.get(one.holder)
        if known is None or (again and stops(known, kind)):
            id = f"{one.id[:55]}-{secrets.token_hex(4)}"
            new.setdefault(one.holder, NewEnquiry(id, one.account_name, *one.holder))
    if not new:
        return latest
    store.add(tx, profile, list(new.values()))
    too_long = [one.id for one in new.values() if len(one.account_number) > ENQUIRY_ACCOUNT_DIGITS]
    why = f"The bank verifies no account of more than {ENQUIRY_ACCOUNT_DIGITS} digits."
    store.reject(tx, [one._replace(reason=why) for one in store.by_id(tx.conn, too_long).values()], {})
    return genuine(tx.key, latest_enquiries(tx.conn, profile, found))


def result_text(payment: Identified, enquiry: Enquiry | None) -> str:
    """`FNB ****0001 for ID number ****9084: the ID number does not match (enquiry V1)`."""
    account = masked_account(payment.branch_code, payment.account_number)
    about = f"{account} for ID number {mask(payment.id_number)}"
    if enquiry is None:
        return f"{about}: not asked"
    return f"{about}: {(store.answer_of(enquiry) or 'no answer yet').rstrip('.')} (enquiry {enquiry.id})"
