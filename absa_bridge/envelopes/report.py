"""What the report says of envelopes."""

from collections.abc import Iterator
from datetime import date

from sqlalchemy import Connection, select

from absa_bridge.envelopes.queries import overall_status, totals_by_status
from absa_bridge.envelopes.statements.facts import statement_totals
from absa_bridge.envelopes.tables import Envelope, disbursements, envelopes
from absa_bridge.ledger.rows import all_rows
from absa_bridge.money import decimal
from absa_bridge.reports.section import Section

_IDENTITY = {"id": "Envelope", "program": "Programme", "cycle": "Cycle", "date": "Date", "status": "Status"}
_OUTCOMES = ("settled", "disbursed", "rejected", "cancelled", "unpayable")
# The last two are parts of "disbursed".
_FIGURES = ("declared", *_OUTCOMES, "open", "reconciled", "reversed")


def report_sections(conn: Connection, first_day: date, last_day: date) -> list[Section]:
    """The envelopes that are scheduled for these days, as they stand now."""
    scheduled = select(envelopes).where(envelopes.c.date.between(first_day, last_day))
    found = all_rows(conn, Envelope, scheduled.order_by(envelopes.c.date, envelopes.c.pk))
    sections = []
    if in_rand := [envelope for envelope in found if envelope.currency == "ZAR"]:
        columns = _IDENTITY | {"count": "Count"} | {f"{name}_cents": name.capitalize() for name in _FIGURES}
        sections.append(Section("envelopes", "Envelopes", columns, list(_rows(conn, in_rand))))
    if foreign := [envelope for envelope in found if envelope.currency != "ZAR"]:
        columns = (
            _IDENTITY
            | {"count": "Count", "currency": "Currency"}
            | {name: name.capitalize() for name in _FIGURES}
        )
        sections.append(
            Section("foreign_envelopes", "Envelopes in other currencies", columns, list(_rows(conn, foreign)))
        )
    return sections


def _rows(conn: Connection, found: list[Envelope]) -> Iterator[dict[str, str | int | None]]:
    for envelope in found:
        totals = totals_by_status(conn, disbursements.c.envelope_pk == envelope.pk)
        cents = dict.fromkeys(_FIGURES, 0) | {"declared": envelope.declared_cents}
        for status, figures in totals.items():
            cents[status if status in _OUTCOMES else "open"] += figures.cents
        shown = statement_totals(conn, envelope.pk)
        cents |= {"reconciled": shown.reconciled.cents, "reversed": shown.reversed.cents}
        row: dict[str, str | int | None] = {
            "id": envelope.id,
            "program": envelope.program,
            "cycle": envelope.cycle,
            "date": envelope.date.isoformat(),
            "status": overall_status(envelope, totals),
            "count": envelope.declared_count,
        }
        if envelope.currency == "ZAR":
            yield row | {f"{name}_cents": amount for name, amount in cents.items()}
        else:
            yield (
                row
                | {"currency": envelope.currency}
                | {name: decimal(amount) for name, amount in cents.items()}
            )
