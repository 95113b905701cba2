"""Everything that a report says, whatever its format."""

import datetime as dt
from collections.abc import Generator, Iterator, Sequence

from sqlalchemy import select

from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.tables import meta, tallies
from absa_bridge.money import rand
from absa_bridge.reports import balances, lists, people, totals
from absa_bridge.reports.number_gaps import numbering
from absa_bridge.reports.owed import still_owed
from absa_bridge.reports.period import Period, Row
from absa_bridge.reports.section import Section
from absa_bridge.reports.verdict import Tables, judge
from absa_bridge.text import plural


class Report:
    """Write it once, while the period's connection is open."""

    def __init__(
        self, period: Period, now: dt.datetime, extras: Sequence[Section], attention: Sequence[Item]
    ) -> None:
        """`attention` is all that `status` lists."""
        self.period, self.now, self.extras = period, now, extras
        self.head = period.conn.execute(select(meta.c.last_event, meta.c.last_hash)).one()
        today = now.date()
        own = [
            lists.open_exceptions(period, today),
            totals.bridge(period),
            *balances.balances(period),
            totals.daily(period),
            lists.resolved_exceptions(period),
            lists.other_items(period, attention),
            lists.returns_by_reason(period),
            lists.unpaids(period),
            lists.redirects(period),
            lists.rollbacks(period),
            lists.actions(period),
            people.submitted_requests(period),
            people.corrections(period),
            *numbering(period),
            lists.user_sets(period),
            lists.our_lines(period),
            lists.other_activity(period),
            lists.archived(period),
        ]
        self.sections = {section.key: section for section in (*own, *extras)}
        self.tables: Tables = {one.key: one.rows for one in own if isinstance(one.rows, list)}
        lacking = balances.lacking_statements(period, today, self.tables["bridge"])
        verdict = judge(self.tables, lacking, self._remarks(), ended=period.last < today)
        self.verdict = verdict.with_owed(still_owed(period))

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

    def close(self) -> None:
        """A list that was cut short still holds a cursor."""
        for section in self.sections.values():
            if isinstance(section.rows, Generator):
                section.rows.close()

    def _remarks(self) -> Iterator[str]:
        unsent = select(total(tallies.c.payments)).where(tallies.c.status.in_(["pending", "held"]))
        if count := self.period.conn.scalar(unsent.where(self.period.of_profile(tallies.c.profile))):
            yield f"Waiting to be sent, or held: {plural(count, 'payment')}."
        if cents := totals.earlier_returns_awaited(self.period):
            yield f"{rand(cents)} was returned before this period, and no statement shows that yet."
        if self.extras:
            yield "The verdict covers only what went through Absa's files."
