"""What the ledger stores of a request's approval.

A record says what may leave, never what must wait, and has a keyed digest. So whoever edits or deletes one
can only make the request wait. It names the request's seal and the last event that put the request up for
approval, so that an older record cannot be put back either.
"""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime, time, timedelta

from sqlalchemy import Connection, bindparam, delete, insert, select

from absa_bridge.ledger.key_ranges import Span
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.ledger.tables import events
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.tables import ApprovalRow, approvals

WAITING, EXEMPT = "request.waiting", "request.exempt"
SIGNED, APPROVED, DECLINED = "request.signed", "request.approved", "request.declined"

_READ = select(approvals).where(approvals.c.number == bindparam("key"))
_DELETE = delete(approvals).where(approvals.c.number == bindparam("key"))
_ADD = insert(approvals)
# Without the kind, so that the query keeps to the index of a request's events.
_OF_REQUEST = select(events.c.pk, events.c.kind).where(
    events.c.request_pk == bindparam("key"), events.c.payment_pk.is_(None)
)
_LAST_EXEMPT = (
    select(events.c.data)
    .where(events.c.kind == EXEMPT, events.c.actor == bindparam("name"))
    .where(events.c.at >= bindparam("start"), events.c.at < bindparam("end"))
    .order_by(events.c.at.desc(), events.c.pk.desc())
    .limit(1)
)


@dataclass
class Approval:
    scope: str
    cents: int | None
    """The request's total in rand, or None if that is not known."""
    seal: str | None
    event: int | None = None
    earlier: dict[str, int] = field(default_factory=dict)
    """What its submitter sent that day without approval, by scope."""
    makers: list[str] = field(default_factory=list)
    """Who submitted or changed it."""
    approved: list[Span] = field(default_factory=list)
    approved_by: list[str] = field(default_factory=list)
    signed: list[Span] = field(default_factory=list)
    """What all of `signed_by` have seen, while more approvers are needed."""
    signed_by: list[str] = field(default_factory=list)
    declined_by: str | None = None


def read(conn: Connection, key_file: KeyFile, number: int) -> Approval | None:
    """None unless it is as this program wrote it."""
    row = first_row(conn, ApprovalRow, _READ, {"key": number})
    if row is None or not key_file.read(conn).matches(row.digest, "approval", number, row.content):
        return None
    found = Approval(**json.loads(row.content))
    found.approved = [(first, last) for first, last in found.approved]
    found.signed = [(first, last) for first, last in found.signed]
    return found


def write(tx: Transaction, number: int, approval: Approval) -> None:
    content = json.dumps(asdict(approval), separators=(",", ":"))
    digest = tx.key.digest("approval", number, content)
    tx.execute(_DELETE, {"key": number})
    tx.execute(_ADD, {"number": number, "content": content, "digest": digest})


def last_judged(conn: Connection, number: int) -> tuple[int | None, str | None]:
    """The key and kind of the last event that said whether the request needs approval."""
    found = conn.execute(_OF_REQUEST, {"key": number})
    return max(((pk, kind) for pk, kind in found if kind in (WAITING, EXEMPT)), default=(None, None))


def exempt_today(tx: Transaction) -> dict[str, int]:
    """What the actor has sent today without approval, by scope. Each such event has the running totals."""
    start = datetime.combine(tx.now.date(), time.min, tx.now.tzinfo)
    today = {"name": tx.actor.name, "start": start, "end": start + timedelta(days=1)}
    data = tx.execute(_LAST_EXEMPT, today).scalar()
    return dict(json.loads(data)["today"]) if data else {}
