"""Approval of payouts. Those of one currency that came in one file or call are one request."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, select, update

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.key_ranges import contains
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.approval.rules import Scope
from absa_bridge.payments.approval.standing import Standing, State, standing, unapproved
from absa_bridge.payments.approval.subject import Part, Subject
from absa_bridge.payments.tables import OtherRequest, other_requests
from absa_bridge.payouts.queries import in_time
from absa_bridge.payouts.seal import is_intact
from absa_bridge.payouts.tables import IS_OPEN, Payout, payouts


@dataclass(frozen=True, kw_only=True)
class PayoutRequest(Subject):
    archive: Archive
    now: datetime

    def is_unsent(self) -> ColumnElement[bool]:
        # One that was tried until its time ran out is an operator's business, and no approval revives it.
        alive = (payouts.c.attempts == 0) | payouts.c.held.is_not(None) | in_time(self.now)
        return and_(IS_OPEN, payouts.c.withheld.is_(None), alive)

    def shown(self, row: Json) -> Json:
        status = "cancelled" if row["cancelled"] else "held" if row["held"] else row["status"]
        return {
            "id": row["id"],
            "name": None,
            "account": row["iban"],
            "reference": row["reference"],
            "status": status,
        }

    def is_intact(self, tx: Transaction, part: Part) -> bool:
        return all(is_intact(tx.conn, tx.key, payout) for payout in self._rows(tx, part))

    def _rows(self, tx: Transaction, part: Part) -> list[Payout]:
        rows = (all_rows(tx.conn, Payout, select(payouts).where(self.within(span))) for span in part.spans)
        return [payout for found in rows for payout in found]

    def cancel(self, tx: Transaction, part: Part, reason: str) -> None:
        # Here, so that `status` does not load it.
        from absa_bridge.payouts.holds import cancel

        cancel(self.archive, tx, self._rows(tx, part), reason)

    def on_approval(self, tx: Transaction, part: Part) -> None:
        for span in part.spans:
            tx.execute(update(payouts).where(self.within(span)).values(released_at=tx.now))


def subject_of(bridge: Bridge, request: OtherRequest) -> PayoutRequest:
    return PayoutRequest(
        request.number,
        request.name,
        Scope("payout", None),
        request.currency,
        request.received_at,
        payouts,
        payouts.c.request_number == request.number,
        archive=bridge.archive,
        now=bridge.clock(),
    )


def _subject_numbered(bridge: Bridge, conn: Connection, number: int | None) -> PayoutRequest | None:
    request = first_row(conn, OtherRequest, select(other_requests).filter_by(number=number, kind="payout"))
    return request and subject_of(bridge, request)


def is_approved(bridge: Bridge, conn: Connection, payout: Payout) -> bool:
    """Or needs no approval."""
    if not bridge.settings.approvals:
        return True
    subject = _subject_numbered(bridge, conn, payout.request_number)
    if subject is None or subject.currency != payout.currency:
        return False
    return not contains(unapproved(bridge, conn, subject), payout.pk)


def waiting_payouts(bridge: Bridge, conn: Connection) -> Iterator[Standing]:
    if not bridge.settings.approvals:
        return
    with_open = other_requests.c.number.in_(select(payouts.c.request_number).where(IS_OPEN))
    requests = all_rows(conn, OtherRequest, select(other_requests).where(with_open))
    found = (standing(bridge, conn, subject_of(bridge, request)) for request in sorted(requests))
    yield from (one for one in found if one.waiting.payments)


class Approvals:
    """The state of each of many payouts, at the cost of one look at each request."""

    def __init__(self, bridge: Bridge, conn: Connection) -> None:
        self.bridge, self.conn = bridge, conn
        self._known: dict[int | None, Standing | None] = {}

    def state(self, payout: Payout) -> State | None:
        if not self.bridge.settings.approvals:
            return None
        number = payout.request_number
        if number not in self._known:
            subject = _subject_numbered(self.bridge, self.conn, number)
            self._known[number] = standing(self.bridge, self.conn, subject) if subject else None
        found = self._known[number]
        if found is None:
            return None
        waits = contains(found.waiting.spans, payout.pk)
        return "waiting" if waits else found._replace(waiting=Part()).state
