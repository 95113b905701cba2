"""Plays the audit trail's status changes again, and compares the result with the payments."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from absa_bridge.ledger.fingerprints import fingerprint
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.ledger.tables import STRIDE, events, payments, requests, tallies

REQUESTS_AT_A_TIME = 2000
_CODES = {f"payment.{status}": code for code, status in enumerate(STATUSES)}


@dataclass
class _Replayed:
    statuses: bytearray
    """For each payment of a request, its place in STATUSES."""
    cents: int
    found: Counter[str] = field(default_factory=Counter)
    found_cents: int = 0


def check_statuses(conn: Connection) -> Iterator[str]:
    last_keys = (select(func.max(column)) for column in (requests.c.pk, events.c.request_pk))
    last = max(
        *(conn.scalar(key) or 0 for key in last_keys),
        (conn.scalar(select(func.max(payments.c.pk))) or 0) // STRIDE,
    )
    counted: Counter[tuple[str, str]] = Counter()
    for first in range(0, last + 1, REQUESTS_AT_A_TIME):
        yield from _check_requests(conn, first, first + REQUESTS_AT_A_TIME - 1, counted)
    for tally in conn.execute(select(tallies)):
        if (found := counted[tally.profile, tally.status]) != tally.payments:
            yield f"Profile {tally.profile} has {found} {tally.status} payments, and counts {tally.payments}."


def _check_requests(
    conn: Connection, first: int, last: int, counted: Counter[tuple[str, str]]
) -> Iterator[str]:
    replayed = _replay(conn, first, last)
    columns = (
        "pk",
        "id",
        "status",
        "branch_code",
        "account_number",
        "amount_cents",
        "reference",
        "fingerprint",
    )
    rows = select(*(payments.c[name] for name in columns)).execution_options(yield_per=5000)
    rows = rows.where(payments.c.pk.between(first * STRIDE, (last + 1) * STRIDE - 1))
    for key, id, status, branch, account, cents, reference, mark in conn.execute(rows):
        request_pk, place = divmod(key, STRIDE)
        request = replayed.get(request_pk)
        if request is None or not 0 < place <= len(request.statuses):
            yield f"Payment {id} is in the ledger, but the audit trail never received it."
            continue
        request.found[status] += 1
        request.found_cents += cents
        if status != (expected := STATUSES[request.statuses[place - 1]]):
            yield f"Payment {id} is {status} in the ledger, but {expected} by the audit trail."
        if not account.isdecimal() or mark != fingerprint(branch, account, cents, reference):
            yield f"Payment {id} has another branch, account, amount or reference than it was stored with."
    for row in conn.execute(select(requests).where(requests.c.pk.between(first, last))):
        request = replayed.pop(row.pk, _Replayed(bytearray(), 0))
        found = request.found
        counted.update({(row.profile, status): count for status, count in found.items()})
        if (found.total(), request.found_cents) != (len(request.statuses), request.cents):
            yield f"Request {row.name} has another count or total than the audit trail received."
        elif (row.size, row.pending, row.held) != (found.total(), found["pending"], found["held"]):
            yield f"Request {row.name} miscounts its payments."
    for request_pk in replayed:
        yield f"The audit trail received request {request_pk}, which is gone from the ledger."


def _replay(conn: Connection, first: int, last: int) -> dict[int, _Replayed]:
    changes = select(events.c.request_pk, events.c.kind, events.c.data).order_by(events.c.pk)
    changes = changes.where(events.c.request_pk.between(first, last)).execution_options(yield_per=1000)
    replayed: dict[int, _Replayed] = {}
    for request_pk, kind, text in conn.execute(changes):
        if kind not in _CODES and kind != "payment.corrected":
            continue
        try:
            data = json.loads(text)
            if kind not in _CODES:
                before, after = (data[side].get("amount_cents", 0) for side in ("before", "after"))
                replayed[request_pk].cents += after - before
                continue
            if not data["from"]:
                replayed[request_pk] = _Replayed(bytearray(data["count"]), data["cents"])
            for start, end in data["spans"]:
                change = bytes([_CODES[kind]]) * (end - start + 1)
                replayed[request_pk].statuses[start % STRIDE - 1 : end % STRIDE] = change
        except (ValueError, LookupError, TypeError, AttributeError):
            # An edited or missing event, which the check of the chain has named.
            continue
    return replayed
