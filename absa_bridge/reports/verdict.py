"""The report's first words. Nothing is called reconciled while any part of it is unproven."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from absa_bridge.money import rand
from absa_bridge.reports.owed import Owed
from absa_bridge.reports.period import Row
from absa_bridge.text import plural

# While one of these is open, the ledger may not hold all that the bank has said or done.
DOUBTFUL_KINDS = ("halt", "bank_file", "unfinished_file", "reply_differs", "archive_gap")

_UNPROVEN = {
    "in_flight_cents": "is in flight, and awaits the bank's REPLY.",
    "sets_awaited_cents": "was accepted, and awaits its statement.",
    "returns_awaited_cents": "was returned, and no statement shows that yet.",
    "later_exceptions_cents": "on the statements belongs to open exceptions that are dated after the period.",
    "twice_cents": "was accepted in two sets, and has come back from neither: it may have been paid twice.",
    "unexplained_cents": "of the totals is unexplained. Verify the audit trail.",
}

Tables = Mapping[str, Sequence[Row]]
"""The rows of the report's short sections, by their keys."""


@dataclass(frozen=True)
class Verdict:
    state: Literal["exceptions", "incomplete", "empty", "provisional", "reconciled"]
    text: str
    notes: list[str]
    owed_cents: int = 0

    @property
    def tone(self) -> str:
        """The state whose colour it has. It is not green while a payee is owed."""
        return "incomplete" if self.owed_cents and self.state != "exceptions" else self.state

    def with_owed(self, owed: Owed) -> "Verdict":
        text, notes = self.text, list(self.notes)
        if owed.open.payments:
            text += f". {rand(owed.open.cents)} is still owed for {plural(owed.open.payments, 'payment')}"
        if owed.untracked.payments:
            notes.append(
                f"{plural(owed.untracked.payments, 'EFT')} of the period ({rand(owed.untracked.cents)}) "
                "failed and did not go again from here. No item covers them, so check that they were paid."
            )
        return replace(self, text=text, notes=notes, owed_cents=owed.open.cents)


def judge(tables: Tables, lacking: Iterable[str], remarks: Iterable[str], *, ended: bool) -> Verdict:
    """What is `lacking` keeps the period from being reconciled, and `remarks` do not."""
    unproven = [*_unproven(tables), *lacking]
    notes = [*unproven, *_cautions(tables), *remarks]
    if tables["exceptions"]:
        return Verdict("exceptions", _worth(tables["exceptions"]), notes)
    if unproven:
        return Verdict("incomplete", "No exceptions, but not yet fully reconciled", notes)
    if not (tables["bridge"] or tables["balances"] or tables["resolved"]):
        return Verdict("empty", "Nothing to reconcile", notes)
    provisional = size(tables["bridge"], "provisional_cents")
    text = "Provisionally reconciled" if provisional else "Reconciled"
    if not ended:
        text += " so far"
    if resolved := len(tables["resolved"]):
        text += f", with {plural(resolved, 'exception')} resolved by an operator"
    return Verdict("provisional" if provisional else "reconciled", text, notes)


def size(rows: Iterable[Row], name: str) -> int:
    """Differences in opposite directions must not cancel out."""
    return sum(abs(row[name]) for row in rows)


def _worth(exceptions: Sequence[Row]) -> str:
    return f"{plural(len(exceptions), 'exception')} worth {rand(size(exceptions, 'amount_cents'))}"


def _unproven(tables: Tables) -> Iterator[str]:
    for name, saying in _UNPROVEN.items():
        if cents := size(tables["bridge"], name):
            yield f"{rand(cents)} {saying}"
    listed = tables["exceptions"] or tables["resolved"] or size(tables["bridge"], "later_exceptions_cents")
    if not listed and (cents := size(tables["bridge"], "exceptions_cents")):
        yield f"{rand(cents)} of the difference belongs to exceptions of another profile or period."
    if gaps := sum(row["explanation"] is None for row in tables["number_breaks"]):
        yield f"The numbers have {plural(gaps, 'gap')} that nothing explains."
    if kinds := sorted({row["kind"] for row in tables["attention"]}.intersection(DOUBTFUL_KINDS)):
        yield f"The ledger may lack some of the bank's answers. These items are open: {', '.join(kinds)}."


def _cautions(tables: Tables) -> Iterator[str]:
    if cents := size(tables["bridge"], "provisional_cents"):
        yield f"{rand(cents)} is matched provisionally, by amount and date alone."
    if tables["resolved"]:
        yield f"An operator resolved {_worth(tables['resolved'])}."
