"""The payments that wait for the bank to verify their accounts."""

from sqlalchemy import ColumnElement, Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Request, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.verified_accounts import awaiting_answer
from absa_bridge.settings.model import Guards


def awaits_verification(bridge: Bridge, conn: Connection, which: ColumnElement[bool]) -> bool:
    """Whether any pending payment of these requests does."""
    guards = bridge.settings.guards
    found = (
        all_rows(conn, Request, select(requests).where(which, has_any("pending")))
        if guards.verify_accounts
        else []
    )
    return any(awaiting_answer(conn, guards, request) for request in found)


def review_unsent(tx: Transaction, guards: Guards) -> None:
    """After enquiries have ended, so that a failure shows at once and not when the payment is due."""
    if not guards.verify_accounts:
        return
    unsent = {
        request
        for status in ("pending", "held")
        for request in all_rows(tx.conn, Request, select(requests).where(has_any(status)))
    }
    for request in sorted(unsent, key=lambda request: request.pk):
        check = GuardCheck(tx, guards, request.profile)
        check.against_verification(request.kind, request_span(request.pk, request.size))
