"""An approver's yes or no."""

import hashlib
import json

from sqlalchemy import Connection, select

from absa_bridge.actors import USER_PREFIX
from absa_bridge.errors import Refused
from absa_bridge.ledger.key_ranges import overlap
from absa_bridge.ledger.tables import events
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.approval import record
from absa_bridge.payments.approval.changes import announce, complete
from absa_bridge.payments.approval.standing import Standing
from absa_bridge.payments.gate import SEAL_BROKEN
from absa_bridge.text import plural

_CHANGES = (record.WAITING, record.EXEMPT, "payment.corrected", "request.rescheduled")
_CANCELLATIONS = ("payment.cancelled", "payout.cancelled")


def version(found: Standing) -> str:
    """Names exactly what waits, so that an approval can be refused if that has changed since it was shown."""
    content = json.dumps([found.approval.seal, found.approval.event, found.waiting])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def makers(conn: Connection, found: Standing) -> set[str]:
    """Who submitted or changed it. The trail also knows of what was done before there were rules."""
    acts = select(events.c.kind, events.c.actor).filter_by(request_pk=found.subject.number).distinct()
    done = conn.execute(acts).all()
    # Whoever declined one retry may approve the next.
    declined = {actor for kind, actor in done if kind == record.DECLINED}
    cancelled = {actor for kind, actor in done if kind in _CANCELLATIONS} - declined
    changed = {actor for kind, actor in done if kind in _CHANGES}
    return {*found.approval.makers, *changed, *cancelled, *filter(None, [found.subject.submitted_by(conn)])}


def why_not_approve(conn: Connection, found: Standing, name: str) -> Refused | None:
    """What stands in this person's way, whatever total they give."""
    number = found.subject.number
    if refusal := _why_not_decide(conn, found):
        return refusal
    if any(_is_same_person(name, maker) for maker in makers(conn, found)):
        text = f"{name} submitted or changed request {number}, so someone else must approve it."
        return Refused(text, code="own_request")
    if name in found.approval.signed_by and len(found.approval.signed_by) < found.needed:
        text = f"{name} has approved request {number} already. It needs another approver."
        return Refused(text, code="approved_already")
    return None


def approve(tx: Transaction, found: Standing, cents: int, shown: str | None) -> None:
    subject, approval, needed, waiting = found
    if refusal := why_not_approve(tx.conn, found, tx.actor.name):
        raise refusal
    if not subject.is_intact(tx, waiting):
        raise Refused(
            f"Request {subject.number} is not what was submitted: it was changed in the database. "
            "Decline it, and tell your administrator.",
            code=SEAL_BROKEN,
        )
    if shown not in (None, version(found)):
        text = f"Request {subject.number} has changed since it was shown. Nothing was approved. Look again."
        raise Refused(text, code="request_changed")
    if cents != waiting.cents:
        raise Refused(
            f"{subject.amount(cents)} is not the total of what waits in request {subject.number}. "
            "Nothing was approved. Compare the request with your own figures.",
            code="total_differs",
        )
    if len(approval.signed_by) >= needed:
        complete(approval)
    approval.signed = list(overlap(approval.signed, waiting.spans) if approval.signed_by else waiting.spans)
    approval.signed_by.append(tx.actor.name)
    approvers = approval.signed_by
    text = f"Approved {_figures(found)}: approver {len(approvers)} of {needed}"
    if is_last := len(approvers) >= needed:
        subject.on_approval(tx, waiting)
        complete(approval)
    kind = record.APPROVED if is_last else record.SIGNED
    figures = {"count": waiting.payments, "cents": waiting.cents, "currency": subject.currency}
    announce(tx, subject, kind, text, waiting.spans, approvers=approvers, seal=approval.seal, **figures)
    record.write(tx, subject.number, approval)


def decline(tx: Transaction, found: Standing, reason: str) -> None:
    subject, approval, _, waiting = found
    if refusal := _why_not_decide(tx.conn, found):
        raise refusal
    text = f"Declined {_figures(found)}: {reason}"
    announce(tx, subject, record.DECLINED, text, waiting.spans, why=reason)
    subject.cancel(tx, waiting, f"Declined by {tx.actor.name}: {reason}")
    approval.signed, approval.signed_by, approval.declined_by = [], [], tx.actor.name
    record.write(tx, subject.number, approval)


def _is_same_person(name: str, maker: str) -> bool:
    """Also someone who worked from the shell, under an account with their user's name."""
    plain = name.removeprefix(USER_PREFIX)
    return maker in (name, plain) or maker.endswith(f"(sudo by {plain})")


def _why_not_decide(conn: Connection, found: Standing) -> Refused | None:
    number = found.subject.number
    if not found.subject.is_ready(conn):
        text = f"Request {number} is an envelope whose accounts are not all resolved yet."
        return Refused(text, code="not_resolved")
    if not found.waiting.payments:
        state = f"It is {found.state}." if found.state else "It needs none, or none of it is left to send."
        return Refused(f"Nothing in request {number} waits for approval. {state}", code="not_waiting")
    return None


def _figures(found: Standing) -> str:
    subject, waiting = found.subject, found.waiting
    payments = f"{plural(waiting.payments, 'payment')} ({subject.amount(waiting.cents)})"
    return f"{payments} of request {subject.number} ({subject.name})"
