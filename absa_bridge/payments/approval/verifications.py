"""The verification results that an approver is shown with a request."""

from collections import Counter

from sqlalchemy import Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.tables import Request, requests
from absa_bridge.payments.verified_accounts import genuine, identified, latest_enquiries, result_text, stops

LISTED = 100


def verifications(bridge: Bridge, conn: Connection, number: int, changed: list[Json]) -> Json | None:
    """None if none of its payments has an ID number. Each of the `changed` payees gets its `verification`."""
    request = first_row(conn, Request, select(requests).filter_by(pk=number))
    verifier = request and bridge.settings.guards.verifiers.get(request.profile)
    found = identified(conn, request_span(request.pk, request.size)) if request and verifier else []
    if not (request and verifier and found):
        return None
    latest = genuine(bridge.ledger.key_file.read(conn), latest_enquiries(conn, verifier, found))
    listed = []
    for one in found:
        enquiry = latest.get(one.holder)
        status = str(enquiry.status) if enquiry else "not asked"
        if enquiry and status == "passed" and stops(enquiry, request.kind):
            status = "failed"
        listed.append({"id": one.id, "payee": one.payee, "status": status, "text": result_text(one, enquiry)})
    listed.sort(key=lambda one: one["status"] == "passed")
    of_payee = {one["payee"]: one["text"] for one in reversed(listed)}
    for payee in changed:
        payee["verification"] = of_payee.get(payee["payee"])
    return {"counts": dict(Counter(one["status"] for one in listed)), "payments": listed[:LISTED]}
