"""What an approver must see first among a request's waiting payments: changed accounts and new payees."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from absa_bridge.formats.banks import masked_account
from absa_bridge.ledger.key_ranges import Span, contains, pieces
from absa_bridge.ledger.tables import Request, events, payments, requests

LISTED = 50

_LAST, _OTHER, _OTHERS_REQUEST = payments.alias("last"), payments.alias("other"), requests.alias("its")


class Notable(NamedTuple):
    id: str
    account_name: str
    payee: str | None
    branch_code: str
    account_number: str
    amount_cents: int
    status: str
    previous_account: str | None = None
    """Masked, with its bank."""
    verification: tuple[str, str] | None = None
    """The status of the last enquiry about the account, and its answer in words."""


@dataclass
class Notables:
    count: int = 0
    cents: int = 0
    listed: list[Notable] = field(default_factory=list)
    """The largest."""

    def add(self, one: Notable) -> None:
        self.count += 1
        self.cents += one.amount_cents
        if len(self.listed) < LISTED or one.amount_cents > self.listed[-1].amount_cents:
            self.listed = sorted([*self.listed, one], key=lambda each: -each.amount_cents)[:LISTED]


@dataclass
class Review:
    changed: Notables = field(default_factory=Notables)
    """Corrected by a person, or not the account on which the payee was last paid."""
    new: Notables = field(default_factory=Notables)
    without_payee: int = 0
    """These have no payee code, so there is nothing to compare them with."""
    held: int = 0


def review(conn: Connection, request: Request, spans: Sequence[Span]) -> Review:
    result, corrected = Review(), dict(_corrections(conn, request, spans))
    last_paid = (
        select(_OTHER.c.pk)
        .join_from(_OTHER, _OTHERS_REQUEST, _OTHERS_REQUEST.c.pk == _OTHER.c.request_pk)
        .where(_OTHER.c.payee == payments.c.payee, _OTHER.c.status.in_(["accepted", "settled"]))
        .where(_OTHERS_REQUEST.c.profile == request.profile, _OTHERS_REQUEST.c.kind == request.kind)
        .order_by(_OTHER.c.pk.desc())
        .limit(1)
        .correlate(payments)
        .scalar_subquery()
    )
    rows = select(payments.c.pk, _LAST.c.branch_code, func.ltrim(_LAST.c.account_number, "0"))
    rows = rows.add_columns(*payments.c[Notable._fields[:-2]])
    rows = rows.outerjoin_from(payments, _LAST, _LAST.c.pk == last_paid)
    for piece in (piece for span in spans for piece in pieces(span)):
        for row in conn.execute(rows.where(payments.c.pk.between(*piece))).all():
            (key, branch, number), one = row[:3], Notable._make((*row[3:], None, None))
            result.held += one.status == "held"
            result.without_payee += not one.payee
            if key in corrected:
                before = corrected[key]
                branch = before.get("branch_code", one.branch_code)
                number = before.get("account_number", one.account_number)
            if branch is None:
                if one.payee:
                    result.new.add(one)
            elif key in corrected or (branch, number) != (one.branch_code, one.account_number.lstrip("0")):
                result.changed.add(one._replace(previous_account=masked_account(branch, number)))
    return result


def _corrections(
    conn: Connection, request: Request, spans: Sequence[Span]
) -> Iterator[tuple[int, dict[str, str]]]:
    """The newest first, so that the first details of each payment come last."""
    found = select(events.c.payment_pk, events.c.data).filter_by(request_pk=request.pk)
    found = found.where(events.c.kind + "" == "payment.corrected").order_by((events.c.pk + 0).desc())
    first: dict[int, dict[str, str]] = {}
    for key, data in conn.execute(found):
        before = json.loads(data)["before"]
        if contains(spans, key) and before.keys() & {"branch_code", "account_number"}:
            first[key] = first.get(key, {}) | before
            yield key, first[key]
