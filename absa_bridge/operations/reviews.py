"""A request as its approver should see it."""

from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.ledger.payment_queries import Json, of_profiles
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.tables import requests
from absa_bridge.operations.approvals import NO_NUMBER, find_request, show_request
from absa_bridge.operations.browsing import LARGE
from absa_bridge.payments.approval import decisions
from absa_bridge.payments.approval.efts import PaymentRequest
from absa_bridge.payments.approval.review import Notable, Review, review
from absa_bridge.verification.store import answer_of, is_genuine
from absa_bridge.verification.tables import Enquiry, enquiries


class Reviewed(NamedTuple):
    request: Json
    review: Review | None
    """Only while EFTs or debit orders wait."""


def review_request(bridge: Bridge, actor: Actor, number: int) -> Reviewed:
    """It reads all that waits in the request."""
    actor.require(Right.READ)
    shown = show_request(bridge, actor, number)
    with bridge.ledger.read() as conn:
        found = find_request(bridge, conn, actor, number)
        if decisions.version(found) != shown["version"]:
            raise Refused(f"Request {number} changed while it was read. Look again.", code="request_changed")
        if not isinstance(found.subject, PaymentRequest) or not found.waiting.payments:
            return Reviewed(shown, None)
        request = found.subject.request
        result = review(conn, request, found.waiting.spans)
        verifier = bridge.settings.guards.verifiers.get(request.profile, request.profile)
        # The check against the payment's own ID number comes before any other about its account.
        identified = shown["verifications"]["payments"] if shown["verifications"] else []
        own = {one["id"]: (one["status"], one["text"]) for one in identified}
        for group in (result.changed, result.new):
            group.listed = [
                one._replace(verification=own.get(one.id) or _last_enquiry(bridge, conn, verifier, one))
                for one in group.listed
            ]
        return Reviewed(shown, result)


def _last_enquiry(bridge: Bridge, conn: Connection, profile: str, one: Notable) -> tuple[str, str] | None:
    about = select(enquiries).filter_by(
        account_number=one.account_number.lstrip("0"), branch_code=one.branch_code, profile=profile
    )
    enquiry = first_row(conn, Enquiry, about.order_by(enquiries.c.pk.desc()).limit(1))
    if enquiry is None:
        return None
    if enquiry.codes and not is_genuine(bridge.ledger.key_file.read(conn), enquiry):
        return "unknown", "The stored answer is not the bank's."
    answer = answer_of(enquiry) or "no answer yet"
    said = f"Asked on {enquiry.created_at.date()} about {enquiry.account_name}: {answer}"
    return enquiry.status, said


def is_long_to_review(bridge: Bridge, actor: Actor, number: int) -> bool:
    """False for a number that is not the actor's to see, which `review_request` then refuses."""
    actor.require(Right.READ)
    size = select(requests.c.size).filter_by(pk=min(number, NO_NUMBER)).where(*of_profiles(actor.profiles))
    with bridge.ledger.read() as conn:
        return (conn.scalar(size) or 0) > LARGE


def what_waits(bridge: Bridge, actor: Actor, number: int) -> Json:
    """The figures to confirm a decision with. Refused if nothing waits."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        subject, _, _, waiting = found = find_request(bridge, conn, actor, number)
    if not waiting.payments:
        text = f"Nothing in request {number} waits for approval. It is {found.state or 'not in need of any'}."
        raise Refused(text, code="not_waiting")
    about = {
        "number": number,
        "name": subject.name,
        "kind": subject.kind,
        "version": decisions.version(found),
    }
    return about | {"count": waiting.payments, "amount": subject.amount(waiting.cents)}
