"""Approval of the requests that go in Absa's files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.key_ranges import Span, request_of, request_span
from absa_bridge.ledger.payment_queries import Json, has_any
from absa_bridge.ledger.rows import all_rows, one_row
from absa_bridge.ledger.seals import stored_seal
from absa_bridge.ledger.tables import Request, events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, move
from absa_bridge.payments.approval import changes
from absa_bridge.payments.approval.rules import Scope
from absa_bridge.payments.approval.standing import Standing, standing
from absa_bridge.payments.approval.subject import Part, Subject
from absa_bridge.payments.seal import SealBroken, require_intact
from absa_bridge.settings.model import Settings


@dataclass(frozen=True, kw_only=True)
class PaymentRequest(Subject):
    request: Request

    @property
    def kind(self) -> str:
        return self.request.kind

    def is_unsent(self) -> ColumnElement[bool]:
        # The release of an adopted payment is what puts it up for approval.
        return payments.c.status.in_(["pending"] if self.request.origin == "adopted" else ["pending", "held"])

    def within(self, span: Span) -> ColumnElement[bool]:
        return payments.c.pk.between(max(span[0], self.span[0]), min(span[1], self.span[1]))

    def seal(self, conn: Connection) -> str | None:
        return stored_seal(conn, "request", str(self.number))

    def submitted_by(self, conn: Connection) -> str | None:
        first = select(events.c.actor).filter_by(request_pk=self.number).order_by(events.c.pk + 0)
        name: str | None = conn.scalar(first.limit(1))
        return name

    def shown(self, row: Json) -> Json:
        account = f"{row['branch_code']} {row['account_number']}"
        return {"name": row["account_name"], "account": account} | {
            name: row[name] for name in ("id", "reference", "status")
        }

    def is_intact(self, tx: Transaction, part: Part) -> bool:
        try:
            require_intact(tx, self.number, part.spans)
        except SealBroken:
            return False
        return True

    def cancel(self, tx: Transaction, part: Part, reason: str) -> None:
        move(tx, part.spans, Move(["pending", "held"], "cancelled", Reason("operator", None, reason)))


def subject_of(request: Request) -> PaymentRequest:
    span = request_span(request.pk, request.size)
    scope = Scope("envelope" if request.origin == "envelope" else request.kind, request.profile)
    its = payments.c.pk.between(*span)
    return PaymentRequest(
        request.pk, request.name, scope, "ZAR", request.received_at, payments, its, span, request=request
    )


def subject_numbered(conn: Connection, number: int) -> PaymentRequest:
    return subject_of(one_row(conn, Request, select(requests).filter_by(pk=number)))


def needs_approval_again(tx: Transaction, settings: Settings, spans: Iterable[Span]) -> int:
    """The transaction's actor has changed these payments, or queued them again. Returns how many wait.

    Call it once they have their new status and seal. The rest of their request keeps its approval.
    """
    if not settings.approvals:
        return 0
    count = 0
    for number, group in groupby(sorted(spans), key=lambda span: request_of(span[0])):
        subject = subject_numbered(tx.conn, number)
        part = subject.unsent(tx.conn, list(group))
        if part.payments and changes.changed(tx, settings, subject, part.spans, part.cents):
            count += part.payments
    return count


def released(tx: Transaction, settings: Settings, spans: Iterable[Span]) -> int:
    """Another system sent an adopted payment, so no approver has seen it. Returns how many wait."""
    if not settings.approvals:
        return 0
    adopted = cache(lambda number: subject_numbered(tx.conn, number).request.origin == "adopted")
    return needs_approval_again(tx, settings, [span for span in spans if adopted(request_of(span[0]))])


def waiting_requests(
    bridge: Bridge, conn: Connection, *only: ColumnElement[bool], most: int | None = None
) -> Iterator[Standing]:
    """The EFT and debit-order requests in which anything waits for approval, oldest first.

    Each takes several queries, so they are looked at as they are taken, up to `most` of each profile.
    """
    if not bridge.settings.approvals:
        return
    # A query for each status, so that each has its index.
    unsent = {
        request.pk: request
        for status in ("pending", "held")
        for request in all_rows(conn, Request, select(requests).where(*only, has_any(status)))
    }
    given = Counter[str]()
    for _, request in sorted(unsent.items()):
        if given[request.profile] != most:
            found = standing(bridge, conn, subject_of(request))
            if found.waiting.payments:
                given[request.profile] += 1
                yield found
