"""Everything that a report says, whatever its format."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import select

from absa_bridge.ledger.tables import meta
from absa_bridge.money import plural, rand
from absa_bridge.reconciliation.report import bridging, listings
from absa_bridge.reconciliation.report.numbering import numbering
from absa_bridge.reconciliation.report.period import Period, Row
from absa_bridge.reconciliation.sections import Section


@dataclass(frozen=True)
class Verdict:
    state: Literal["reconciled", "incomplete", "exceptions"]
    text: str
    notes: list[str]


class Report:
    """Write it once, while the period's connection is open."""

    def __init__(self, period: Period, now: dt.datetime, extras: Sequence[Section], other_items: int) -> None:
        """`other_items` are those in `status` that are not exceptions."""
        self.period, self.now, self.extras = period, now, extras
        self.head = period.conn.execute(select(meta.c.last_event, meta.c.last_hash)).one()
        own = [
            listings.open_exceptions(period, now.date()),
            bridging.bridge(period),
            bridging.balances(period),
            bridging.daily(period),
            listings.resolved_exceptions(period),
            listings.returns_by_reason(period),
            listings.unpaids(period),
            listings.redirects(period),
            listings.rollbacks(period),
            listings.actions(period),
            *numbering(period),
            listings.user_sets(period),
            listings.our_lines(period),
            listings.other_activity(period),
            listings.archived(period),
        ]
        self.sections = {section.key: section for section in (*own, *extras)}
        self.verdict = self._judge(other_items)

    @property
    def facts(self) -> Row:
        """What stands above the sections."""
        return {
            "from": str(self.period.first),
            "to": str(self.period.last),
            "profile": self.period.profile,
            "written_at": self.now.isoformat(timespec="seconds"),
            "audit_events": self.head.last_event,
            "audit_head": self.head.last_hash,
        }

    def rows(self, key: str) -> list[Any]:
        """Only for the sections that are lists, and can be read again."""
        return list(self.sections[key].rows)

    def sum(self, key: str, name: str) -> int:
        return sum(abs(row[name]) for row in self.rows(key))

    def _judge(self, other_items: int) -> Verdict:
        lacking = list(self._lacking())
        notes = [*lacking, *self._cautions(other_items)]
        if count := len(self.rows("exceptions")):
            worth = rand(self.sum("exceptions", "amount_cents"))
            return Verdict("exceptions", f"{plural(count, 'exception')} worth {worth}", notes)
        if lacking:
            return Verdict("incomplete", "No exceptions, but not yet fully reconciled", notes)
        return Verdict("reconciled", "Reconciled", notes)

    def _lacking(self) -> Iterator[str]:
        yield from self._amounts(
            [
                ("in_flight_cents", "is in flight, and awaits the bank's REPLY."),
                ("sets_awaited_cents", "was accepted, and awaits its statement."),
                ("returns_awaited_cents", "was returned, and no statement shows that yet."),
                ("unexplained_cents", "of the bridge is unexplained. Run `absa-bridge audit verify`."),
            ]
        )
        if gaps := sum(row["explanation"] is None for row in self.rows("number_breaks")):
            yield f"The numbers have {plural(gaps, 'gap')} that nothing explains."

    def _cautions(self, other_items: int) -> Iterator[str]:
        yield from self._amounts(
            [("provisional_cents", "is matched provisionally, by amount and date alone.")]
        )
        if resolved := len(self.rows("resolved")):
            worth = rand(self.sum("resolved", "amount_cents"))
            yield f"An operator resolved {plural(resolved, 'exception')} worth {worth}."
        if other_items:
            yield f"`absa-bridge status` lists {plural(other_items, 'other item')} for a person."
        if not self.rows("bridge"):
            yield "No set, return or statement line of ours falls in this period."

    def _amounts(self, sayings: Iterable[tuple[str, str]]) -> Iterator[str]:
        for name, saying in sayings:
            if cents := self.sum("bridge", name):
                yield f"{rand(cents)} {saying}"
