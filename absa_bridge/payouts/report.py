"""What the report says of payouts: those created or sent in its period."""

from collections.abc import Iterator
from datetime import date, datetime, time

from sqlalchemy import ColumnElement, Connection, func, select

from absa_bridge.clock import ZONE
from absa_bridge.ledger.columns import total
from absa_bridge.money import iso_amount
from absa_bridge.payouts.queries import remark, stream
from absa_bridge.payouts.tables import payouts
from absa_bridge.reports.section import Section
from absa_bridge.text import mask

# No key ends in `_cents`, which the report would show as rand.
_AMOUNT = {"currency": "Currency", "amount": "Amount", "minor_units": "In minor units"}
_TOTALS = {"status": "Status", "payouts": "Payouts", **_AMOUNT}
_PAYOUTS = {
    "id": "Id",
    "created_at": "Created",
    "iban": "IBAN",
    **_AMOUNT,
    "reference": "Reference",
    "status": "Status",
    "bank_ref": "Bank's id",
    "remark": "Remark",
}

Line = dict[str, str | int | None]


def report_sections(conn: Connection, first_day: date, last_day: date) -> list[Section]:
    # The calendar's first midnight cannot be turned into UTC.
    start = datetime.combine(max(first_day, date(1970, 1, 1)), time.min, ZONE)
    end = datetime.combine(max(last_day, start.date()), time.max, ZONE)
    in_period = payouts.c.created_at.between(start, end) | payouts.c.sent_at.between(start, end)
    totals = _totals(conn, in_period)
    if not totals:
        return []
    return [
        Section("payout_totals", "Payouts by currency", _TOTALS, totals),
        Section("payouts", "Payouts", _PAYOUTS, _lines(conn, in_period)),
    ]


def _totals(conn: Connection, in_period: ColumnElement[bool]) -> list[Line]:
    groups = (payouts.c.currency, payouts.c.status)
    query = select(*groups, func.count(), total(payouts.c.amount_cents)).where(in_period)
    return [
        {"status": status, "payouts": count, **_amount(minor_units, currency)}
        for currency, status, count, minor_units in conn.execute(query.group_by(*groups).order_by(*groups))
    ]


def _lines(conn: Connection, in_period: ColumnElement[bool]) -> Iterator[Line]:
    query = select(payouts).where(in_period).order_by(payouts.c.created_at, payouts.c.pk)
    for payout in stream(conn, query):
        yield {
            "id": payout.id,
            "created_at": payout.created_at.isoformat(timespec="seconds"),
            "iban": mask(payout.iban),
            **_amount(payout.amount_cents, payout.currency),
            "reference": payout.reference,
            "status": payout.status,
            "bank_ref": payout.bank_ref,
            "remark": remark(payout),
        }


def _amount(minor_units: int, currency: str) -> Line:
    return {"currency": currency, "amount": iso_amount(minor_units, currency), "minor_units": minor_units}
