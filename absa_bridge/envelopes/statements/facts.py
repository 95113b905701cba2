"""What the statements show of disbursements. One that came back stays reconciled, and is reversed too."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from absa_bridge.envelopes.statements.tables import Fact, Line, facts, lines
from absa_bridge.envelopes.store import Sum
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.rows import all_rows


class StatementTotals(NamedTuple):
    reconciled: Sum
    reversed: Sum


class Shown(NamedTuple):
    debit: Line | None
    """It is reconciled if it has one."""
    reversal: Line | None
    others: list[Line]
    """Second debits, credits that are not its reversal, and lines of a wrong amount."""


def statement_totals(conn: Connection, envelope_pk: int) -> StatementTotals:
    counting = select(func.count(), total(facts.c.amount_cents)).where(facts.c.envelope_pk == envelope_pk)
    return StatementTotals(
        *(
            Sum(*conn.execute(counting.where(line.is_not(None))).one())
            for line in (facts.c.debit, facts.c.reversal)
        )
    )


def lines_of(conn: Connection, disbursement_pks: Sequence[int]) -> dict[int, list[Line]]:
    """Earliest first, whatever the order in which they came."""
    found: dict[int, list[Line]] = {}
    named = all_rows(conn, Line, select(lines).where(among(conn, lines.c.disbursement_pk, disbursement_pks)))
    for line in sorted(named, key=lambda one: (one.entry_date, -one.balance_cents, one.digest)):
        found.setdefault(line.disbursement_pk or 0, []).append(line)
    return found


def shown_on_statements(conn: Connection, disbursement_pks: Sequence[int]) -> dict[int, Shown]:
    """A disbursement that no line names is left out."""
    named = lines_of(conn, disbursement_pks)
    shown = {}
    for fact in all_rows(conn, Fact, select(facts).where(among(conn, facts.c.disbursement_pk, list(named)))):
        own = {line.digest: line for line in named[fact.disbursement_pk]}
        debit, reversal = own.pop(fact.debit or "", None), own.pop(fact.reversal or "", None)
        shown[fact.disbursement_pk] = Shown(debit, reversal, list(own.values()))
    return shown
