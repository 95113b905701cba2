"""Each attempt to send each payment. There may be millions, so they are tuples that share a set's part."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from absa_bridge.ledger.key_ranges import pieces
from absa_bridge.ledger.statuses import SETS_IN_FLIGHT
from absa_bridge.ledger.tables import (
    STRIDE,
    contras,
    files,
    members,
    payments,
    requests,
    transmissions,
)
from absa_bridge.reconciliation.bulk_rows import BATCH
from absa_bridge.reconciliation.contra_rules import SETTLING
from absa_bridge.reconciliation.corrections import Corrections
from absa_bridge.reconciliation.tables import IS_RETURNED, returns
from absa_bridge.reports.lists import SET_SOURCES, sent_contras
from absa_bridge.reports.period import Period, Row, source, source_headings
from absa_bridge.reports.section import Section

KEY = "payments"
OWN = {
    "id": "Payment",
    "account_name": "Name",
    "reference": "Reference",
    "reason": "Reason now",
    "amount_cents": "Amount",
    "branch_code": "Branch",
    "account_number": "Account",
    "status": "Status now",
    "code": "Code now",
    "outcome": "This attempt",
    "sequence": "Sequence",
    "line": "INPUT line",
    **source_headings("OUTPUT", "output_"),
}
SHARED = {
    "request": "Request",
    "kind": "Kind",
    "date": "Action date",
    "own_account": "Own account",
    "transmission": "Transmission",
    "user_code": "User code",
    "generation": "Generation",
    "match": "Match",
    **{name: heading for name, heading in SET_SOURCES.items() if name not in OWN},
}

_PAYMENTS = (
    select(payments.c.id, payments.c.account_name, payments.c.reference, payments.c.reason_text)
    .add_columns(payments.c.amount_cents, payments.c.branch_code, payments.c.account_number)
    .add_columns(payments.c.status, payments.c.reason_code)
    .where(payments.c.pk.between(bindparam("first"), bindparam("last")))
    .order_by(payments.c.pk)
)
_RETURNED = (
    select(returns.c.sequence, *source(files, returns.c.line))
    .join_from(returns, files, files.c.pk == returns.c.file_pk)
    .where(returns.c.transmission_date == bindparam("sent"), returns.c.user_code == bindparam("user_code"))
    .where(returns.c.sequence.between(bindparam("first"), bindparam("last")))
    .where(returns.c.contra_pk == bindparam("contra_pk"), IS_RETURNED)
)
_NO_OUTPUT = (None, None, None)


class Piece(NamedTuple):
    shared: Row
    rows: list[tuple[Any, ...]]
    """In the order of OWN."""


def payment_pieces(period: Period) -> Iterator[Piece]:
    runs = (
        sent_contras(period)
        .add_columns(members, contras.c.sequence, transmissions.c.date.label("sent"))
        .add_columns(requests.c.name.label("request"))
        .join(members, members.c.contra_pk == contras.c.pk)
        .join(requests, requests.c.pk == members.c.first_payment // STRIDE)
        .order_by(members.c.first_sequence)
    )
    corrections = Corrections(period.conn)
    for run in period.rows(runs):
        shared = run | period.own_account(run["own_account"]) | {"date": str(run["date"])}
        for first, last in pieces((run["first_payment"], run["last_payment"]), BATCH):
            rows = _rows(period, run, first, last)
            if corrections.may_concern(run["contra_pk"]):
                for index, row in enumerate(rows):
                    rows[index] = tuple(
                        map(corrections.as_sent(first + index, run["contra_pk"]).get, OWN, row)
                    )
            yield Piece({name: shared[name] for name in SHARED}, rows)


def _rows(period: Period, run: Row, first: int, last: int) -> list[tuple[Any, ...]]:
    start = run["first_sequence"] + first - run["first_payment"]
    numbers = {name: run[name] for name in ("sent", "user_code", "contra_pk")}
    found = period.conn.execute(_RETURNED, numbers | {"first": start, "last": start + last - first})
    returned = {row[0]: row[1:] for row in found}
    outcome = _outcome(run)
    to_line = run["line"] - run["sequence"]
    rows = []
    for sequence, payment in enumerate(
        period.conn.execute(_PAYMENTS, {"first": first, "last": last}).all(), start
    ):
        output = returned.get(sequence)
        rows.append(
            (
                *payment,
                "returned" if output else outcome,
                sequence,
                sequence + to_line,
                *(output or _NO_OUTPUT),
            )
        )
    return rows


def _outcome(run: Row) -> str:
    if run["state"] == "accepted":
        return "settled" if run["match"] in SETTLING else "accepted"
    return "in flight" if run["state"] in SETS_IN_FLIGHT else "not accepted"


def payment_section(period: Period) -> Section:
    rows = (
        dict(zip(OWN, row, strict=True)) | piece.shared
        for piece in payment_pieces(period)
        for row in piece.rows
    )
    return Section(KEY, "Payments", OWN | SHARED, rows)
