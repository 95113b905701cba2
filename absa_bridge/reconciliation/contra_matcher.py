"""Matches statement lines to accepted contras, and settles their payments.

Findings are derived, never accumulated: new evidence has every line and contra that it can touch judged
afresh, which is why the order of the files does not matter.
"""

import datetime as dt
from collections import Counter
from collections.abc import Collection

from sqlalchemy import ColumnElement, bindparam, func, or_, select, update

from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows, one_row
from absa_bridge.ledger.tables import contras
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, move
from absa_bridge.ledger.user_sets import runs_of_contra
from absa_bridge.reconciliation import contra_rules
from absa_bridge.reconciliation.contra_exceptions import line_exception, missing_exception
from absa_bridge.reconciliation.contra_rules import BY_REFERENCE, SETTLING
from absa_bridge.reconciliation.evidence_rows import FILED_CONTRAS, FILED_LINES, FiledContra, FiledLine
from absa_bridge.reconciliation.exceptions import replace_item
from absa_bridge.reconciliation.tables import IS_AWAITED, IS_ENTRY, lines, matches, statements
from calendars import Calendar

_LINES = FILED_LINES.where(IS_ENTRY)
_LOOSE_LINE = or_(lines.c.finding.is_(None), lines.c.finding.not_in(BY_REFERENCE))
_LOOSE_CONTRA = matches.c.standing.not_in(BY_REFERENCE)
_MARK_LINE = update(lines).where(lines.c.pk == bindparam("key"))
_MARK_CONTRA = update(matches).where(matches.c.contra_pk == bindparam("key"))


def match_contras(tx: Transaction, mode: str, references: Collection[str], days: Collection[dt.date]) -> None:
    """For new lines or newly accepted contras, which have these references and dates."""
    scope = _Scope(tx, mode)
    scope.load_references(list(references))
    contra_rules.match_by_reference(*scope.in_order())
    scope.load_look_alikes(set(days))
    contra_rules.match_the_rest(*scope.in_order())
    scope.store_lines()
    scope.store_contras()


def find_missing(tx: Transaction, calendar: Calendar, mode: str, account: str) -> None:
    of_account = (statements.c.account == account, statements.c.mode == mode)
    latest = tx.execute(select(func.max(statements.c.date)).where(*of_account)).scalar()
    if latest is None:
        return
    awaited = FILED_CONTRAS.where(IS_AWAITED, matches.c.account == account, matches.c.mode == mode)
    for row in all_rows(
        tx.conn, FiledContra, awaited.where(matches.c.item.is_(None), contras.c.action_date < latest)
    ):
        due = calendar.next_business_day(row.action_date)
        if due <= latest:
            id = replace_item(tx, None, missing_exception(row, due))
            tx.execute(_MARK_CONTRA, {"key": row.contra_pk, "item": id})


class _Scope:
    """The stored rows that are being judged, each beside its new verdict."""

    def __init__(self, tx: Transaction, mode: str) -> None:
        self.tx, self.mode = tx, mode
        self.lines: dict[int, tuple[FiledLine, contra_rules.Line]] = {}
        self.contras: dict[int, tuple[FiledContra, contra_rules.Contra]] = {}

    def load_references(self, references: list[str]) -> None:
        self._load_lines(among(self.tx.conn, lines.c.reference, references))
        self._load_contras(among(self.tx.conn, contras.c.reference, references))

    def load_look_alikes(self, days: set[dt.date]) -> None:
        """All without a reference that could compete for one another. A line's two dates can join days."""
        days = days | self._days()
        while True:
            self._load_contras(_LOOSE_CONTRA & contras.c.action_date.in_(days))
            amounts = {row.cents for row, _ in self.lines.values()}
            amounts |= {row.cents for row, _ in self.contras.values()}
            alike = _LOOSE_LINE & among(self.tx.conn, lines.c.cents, list(amounts))
            self._load_lines(alike & lines.c.processing_date.in_(days))
            self._load_lines(alike & lines.c.effective_date.in_(days))
            if self._days() <= days:
                return
            days |= self._days()

    def in_order(self) -> tuple[list[contra_rules.Line], list[contra_rules.Contra]]:
        return (
            [line for row, line in self._lines_in_order() if row.counted],
            [contra for _, (_, contra) in sorted(self.contras.items())],
        )

    def store_lines(self) -> None:
        marks: list[tuple[FiledLine, Item | None, dict[str, object]]] = []
        seen: Counter[tuple[str | None, int | None]] = Counter()
        for row, line in self._lines_in_order():
            about = [self.contras[contra.pk][0] for contra in line.contras[:3]]
            contra_pk = about[0].contra_pk if about and line.finding != "ambiguous" else None
            # A reversed duplicate keeps its number, or its resolution would pass to the next one.
            was_duplicate = line.finding == "reversed" and line.repeats_its_contra
            counted = ("duplicate" if was_duplicate else line.finding, contra_pk)
            seen[counted] += 1
            first = line.contras[0].line if line.finding == "duplicate" else None
            also = [self.lines[first.pk][0]] if first else []
            item = line_exception(row, line, about, also, seen[counted])
            marks.append((row, item, {"key": row.pk, "finding": line.finding, "contra_pk": contra_pk}))
        # An exception can pass from one line to another, and must not close on the way.
        current = {item.id for _, item, _ in marks if item}
        for row, item, mark in marks:
            mark["item"] = replace_item(self.tx, None if row.item in current else row.item, item)
        if marks:
            self.tx.execute(_MARK_LINE, [mark for _, _, mark in marks])

    def store_contras(self) -> None:
        marks = []
        for key, (row, contra) in sorted(self.contras.items()):
            line_pk = contra.line and contra.line.pk
            if (contra.standing, line_pk) == (row.standing, row.line_pk):
                continue
            replace_item(self.tx, row.item, None)
            marks.append({"key": key, "standing": contra.standing, "line_pk": line_pk, "item": None})
            if (contra.standing in SETTLING) != (row.standing in SETTLING):
                spans = [run.span for run in runs_of_contra(self.tx.conn, key)]
                move(self.tx, spans, self._change(row, contra))
        if marks:
            self.tx.execute(_MARK_CONTRA, marks)

    def _change(self, before: FiledContra, contra: contra_rules.Contra) -> Move:
        if contra.line and contra.standing in SETTLING:
            line = self.lines[contra.line.pk][0]
            text = f"On statement {line.number} of {line.date}"
            if contra.standing == "provisional":
                text += ". Provisional: the line has the set's amount and date, but not its reference."
            details = {"text": text, "file": line.file_pk, "line": line.line}
            details["provisional"] = contra.standing == "provisional"
            return Move(["accepted"], "settled", under=contra.pk, details=details)
        # Safe, because nothing is ever sent again from either status.
        line = one_row(self.tx.conn, FiledLine, _LINES.where(lines.c.pk == before.line_pk))
        text = f"Later evidence puts its match on statement {line.number} in doubt."
        details = {"text": text, "file": line.file_pk, "line": line.line}
        return Move(["settled"], "accepted", under=contra.pk, details=details)

    def _lines_in_order(self) -> list[tuple[FiledLine, contra_rules.Line]]:
        return sorted(self.lines.values(), key=lambda one: (one[0].date, one[0].number, one[0].place))

    def _days(self) -> set[dt.date]:
        days = {contra.action_date for _, contra in self.contras.values()}
        return days.union(*(line.days for _, line in self.lines.values()))

    def _load_lines(self, wanted: ColumnElement[bool]) -> None:
        for row in all_rows(self.tx.conn, FiledLine, _LINES.where(statements.c.mode == self.mode, wanted)):
            if row.pk not in self.lines:
                days = frozenset((row.processing_date, row.effective_date))
                figures = (row.pk, row.account, row.cents, row.reference, days, max(row.date, *days))
                line = contra_rules.Line(*figures, ours=bool(row.ours), acb=row.description.startswith("ACB"))
                self.lines[row.pk] = row, line

    def _load_contras(self, wanted: ColumnElement[bool]) -> None:
        for row in all_rows(
            self.tx.conn, FiledContra, FILED_CONTRAS.where(matches.c.mode == self.mode, wanted)
        ):
            if row.contra_pk not in self.contras:
                figures = (row.contra_pk, row.account, row.cents, row.reference, row.sent, row.action_date)
                self.contras[row.contra_pk] = row, contra_rules.Contra(*figures)
