"""Which statement line is which contra, and whose account a return has. Pure: no ledger, clock or network."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from absa_bridge.formats.records import Returned

Finding = Literal[
    "matched", "differs", "duplicate", "misplaced", "reversed", "provisional", "ambiguous", "unexpected"
]
"""Of a line. One without a finding is other activity. `reversed` are both a booking and its reversal."""

Standing = Literal["matched", "differs", "provisional", "ambiguous", "awaited"]
"""Of a contra."""

BY_REFERENCE = ("matched", "differs", "duplicate", "misplaced", "reversed")
SETTLING = ("matched", "provisional")

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class Contra:
    pk: int
    account: str
    cents: int
    reference: str
    sent: dt.date
    action_date: dt.date
    standing: Standing = "awaited"
    line: "Line | None" = None


@dataclass(eq=False, slots=True)
class Line:
    pk: int
    account: str
    cents: int
    reference: str
    days: frozenset[dt.date]
    """Its processing and effective dates."""
    latest: dt.date
    """Of those and its statement's."""
    ours: bool
    acb: bool
    finding: Finding | None = None
    contras: Sequence[Contra] = field(default_factory=tuple)
    """Those that the finding is about."""

    @property
    def repeats_its_contra(self) -> bool:
        return any((self.account, self.cents) == (one.account, one.cents) for one in self.contras)


def is_same_account(sent: str, returned: str) -> bool:
    """Leading zeros do not count. Of an account too long for an OUTPUT, either end may come back."""
    if sent == returned:
        return True
    digits, width = sent.lstrip("0"), Returned.account_number.length
    return returned.lstrip("0") in (digits[:width], digits[-width:].lstrip("0"))


def match_by_reference(lines: Sequence[Line], contras: Sequence[Contra]) -> None:
    """Gives lines their findings and contras their standings. Give both in the order of their dates."""
    with_reference = _grouped(contras, lambda contra: contra.reference)
    for reference, same in _grouped(lines, lambda line: line.reference).items():
        if reference and reference in with_reference:
            _match_one_reference(same, with_reference[reference])


def match_the_rest(lines: Sequence[Line], contras: Sequence[Contra]) -> None:
    """Where no reference fits: by account, amount and date, if each is the other's only candidate."""
    free = _grouped((contra for contra in contras if contra.line is None), _look)
    loose = [line for line in lines if line.finding is None and (line.acb or line.ours)]
    alike = _grouped(loose, lambda line: (line.account, line.cents, line.days, line.ours and line.reference))
    fitting = [(same, _candidates(same[0], free)) for same in alike.values()]
    fitting_lines: Counter[Contra] = Counter()
    for same, candidates in fitting:
        fitting_lines.update(dict.fromkeys(candidates, len(same)))
    for same, candidates in fitting:
        if len(candidates) == 1 and fitting_lines[candidates[0]] == 1:
            _join(same[0], candidates[0], "provisional")
        elif candidates:
            _leave_undecided(same, candidates, fitting_lines)
    for line in lines:
        if line.finding is None and line.ours:
            line.finding = "unexpected"


def _candidates(line: Line, free: dict[Hashable, list[Contra]]) -> list[Contra]:
    found = [contra for day in sorted(line.days) for contra in free.get((line.account, line.cents, day), [])]
    # Our reference may have been cut. Any other is another set's, such as one that we rolled back.
    return [contra for contra in found if not line.ours or contra.reference.startswith(line.reference)]


def _leave_undecided(lines: list[Line], candidates: list[Contra], fitting_lines: Counter[Contra]) -> None:
    for line in lines:
        line.finding, line.contras = "ambiguous", candidates
    for contra in candidates:
        # With fewer lines than sets, one of the sets is missing as well.
        if fitting_lines[contra] >= len(candidates):
            contra.standing = "ambiguous"


def _match_one_reference(lines: list[Line], contras: list[Contra]) -> None:
    """Our references are unique, but those of an adopted file need not be."""
    twins = _grouped(contras, _look)
    unclaimed = {look: same[::-1] for look, same in twins.items()}
    for line in lines:
        for day in sorted(line.days):
            if line.finding is None and (free := unclaimed.get((line.account, line.cents, day))):
                _join(line, free.pop(), "matched")
    same_amount = _grouped(contras, lambda contra: (contra.account, contra.cents))
    for line in lines:
        if line.finding is None:
            fitting = same_amount.get((line.account, line.cents), [])
            if contra := _nearest(line, (contra for contra in fitting if contra.line is None)):
                _join(line, contra, "matched")
    left_over = [line for line in lines if line.finding is None]
    for same in twins.values():
        _undo_guesses(same)
    for line in left_over:
        _explain(line, contras)
    _cancel_reversals(left_over)


def _undo_guesses(twins: list[Contra]) -> None:
    """Unless each has a line, nothing tells which of them the statement shows."""
    if all(contra.line for contra in twins):
        return
    for contra in twins:
        if contra.line:
            contra.line.finding, contra.line.contras = None, ()
            contra.standing, contra.line = "awaited", None


def _explain(line: Line, contras: list[Contra]) -> None:
    here = [contra for contra in contras if contra.account == line.account]
    if contra := _nearest(line, (contra for contra in here if contra.cents == line.cents)):
        line.finding, line.contras = "duplicate", [contra]
    elif contra := _nearest(line, (contra for contra in here if contra.line is None)):
        _join(line, contra, "differs")
    elif contra := _nearest(line, here):
        line.finding, line.contras = "differs", [contra]
    elif contra := _nearest(line, contras):
        line.finding, line.contras = "misplaced", [contra]


def _cancel_reversals(lines: list[Line]) -> None:
    """Once a set has its line, two more that cancel out on one account are no exception."""
    spare = (line for line in lines if line.contras and line.contras[0].standing == "matched")
    for same in _grouped(spare, lambda line: (line.contras[0], line.account, abs(line.cents))).values():
        debits, credits = [one for one in same if one.cents < 0], [one for one in same if one.cents > 0]
        for debit, credit in zip(debits, credits, strict=False):
            debit.finding = credit.finding = "reversed"


def _nearest(line: Line, contras: Iterable[Contra]) -> Contra | None:
    """A line cannot show a set that was sent after it."""
    possible = (contra for contra in contras if contra.sent <= line.latest)
    return min(possible, key=lambda contra: abs(contra.action_date - max(line.days)), default=None)


def _join(line: Line, contra: Contra, how: Literal["matched", "provisional", "differs"]) -> None:
    line.finding, line.contras = how, [contra]
    contra.standing, contra.line = how, line


def _look(contra: Contra) -> Hashable:
    return contra.account, contra.cents, contra.action_date


def _grouped(things: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups
