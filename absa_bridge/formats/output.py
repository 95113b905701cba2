"""OUTPUT: payments that came back (unpaids), and payments sent on to a new account (redirects)."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import date
from typing import IO

from absa_bridge.formats.base_reader import Reading
from absa_bridge.formats.common import FileHeader, Kind, Problem
from absa_bridge.formats.records import (
    BankHeader,
    RedirectItem,
    ReturnsHeader,
    ReturnsTrailer,
    UnpaidItem,
    UserHeader,
)
from fixed_width import RecordError
from fixed_width.codegen import Read

_COUNTS_AND_TOTALS = ("debit_count", "credit_count", "debit_cents", "credit_cents")
_SIDES = {"eft": ("credit_count", "credit_cents"), "debit_order": ("debit_count", "debit_cents")}
_HASH_LIMIT = 10**ReturnsTrailer.hash_total.length


# Not frozen, which would make each several times as slow to build.
@dataclass(slots=True)
class OutputItem:
    line: int
    user_code: str
    own_branch: str
    own_account: str
    action_date: date
    kind: Kind
    transmission_date: date
    sequence: int
    branch_code: str
    account_number: str
    """The field holds 16 digits, so a longer account cannot be here in full."""
    amount_cents: int
    reference: str
    """All 30 characters: the short name, then the caller's reference."""
    name: str


@dataclass(slots=True)
class Unpaid(OutputItem):
    reason: str
    qualifier: str


@dataclass(slots=True)
class Redirect(OutputItem):
    new_branch_code: str
    new_account_number: str
    new_account_type: int


_ITEMS: dict[str, type[Unpaid | Redirect]] = {"013": Unpaid, "017": Redirect}


def _parser(kind: type[OutputItem]) -> Read:
    """Gives an item's fields in their order, after the line and those of its set."""
    record = RedirectItem if kind is Redirect else UnpaidItem
    return record.parser(*(field.name for field in fields(kind) if field.name in record.fields))


class OutputReader:
    """Iterate once. What it yields can be trusted only when the iteration has ended without FormatError."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._reading = Reading(stream)
        header = self._reading.header(BankHeader)
        self.header = FileHeader(header.mode, header.date, header.client_code)
        self.warnings: list[Problem] = self._reading.warnings
        self._user: UserHeader | None = None
        self._set: ReturnsHeader | None = None
        self._user_totals: Counter[str] = Counter()
        self._set_totals: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Unpaid | Redirect]:
        for first, run in self._reading.runs_until("999"):
            record_id = UserHeader.record_id.cut(run[0])
            if record_id in _ITEMS:
                yield from self._items(_ITEMS[record_id], enumerate(run, first))
            else:
                for line, text in enumerate(run, first):
                    self._read_record(record_id, line, text)
        self._require_no_open_user(self._reading.last_line)
        self._reading.finish_transmission()

    def _read_record(self, record_id: str, line: int, text: str) -> None:
        match record_id:
            case "010":
                self._start_user(line, text)
            case "011" | "016":
                self._start_set(line, text)
            case "014" | "018":
                self._end_set(line, text)
            case "019":
                self._end_user(line, text)
            case _:
                self._reading.pass_over(line, text)

    def _start_user(self, line: int, text: str) -> None:
        self._require_no_open_user(line)
        self._user = self._reading.parse(UserHeader, line, text)
        self._user_totals = Counter()

    def _start_set(self, line: int, text: str) -> None:
        self._require_no_open_set(line)
        self._set = self._reading.parse(ReturnsHeader, line, text)
        self._set_totals = Counter()
        if self._user is None:
            self._reading.problem(line, "the set has no user code header (010) before it")
        elif self._set:
            self._reading.expect(line, self._set, "the user code header has", user_code=self._user.user_code)

    def _items(
        self, kind: type[Unpaid | Redirect], numbered: Iterator[tuple[int, str]]
    ) -> Iterator[Unpaid | Redirect]:
        parse, redirects = _parser(kind), kind is Redirect
        within = self._set if self._set and self._set.redirects == redirects else None
        for line, text in numbered:
            try:
                values = parse(text, line)
            except RecordError as error:
                self._reading.problem(line, error.reason)
                continue
            self._reading.check_mode(line, text)
            if within is None:
                what = "redirects" if redirects else "unpaids"
                self._reading.problem(line, f"the item is outside a set of {what}")
                continue
            item = kind(
                line, within.user_code, within.own_branch, within.own_account, within.action_date, *values
            )
            self._count(item)
            yield item

    def _count(self, item: OutputItem) -> None:
        totals = self._set_totals
        count, cents = _SIDES[item.kind]
        totals[count] += 1
        totals[cents] += item.amount_cents
        totals["hash_total"] += int(item.account_number)

    def _end_set(self, line: int, text: str) -> None:
        current = self._leave_set()
        trailer = self._reading.parse(ReturnsTrailer, line, text)
        if current is None:
            self._reading.problem(line, "the trailer closes no set")
        elif trailer:
            totals = {name: self._set_totals[name] for name in _COUNTS_AND_TOTALS}
            self._reading.expect(
                line,
                trailer,
                "the set's records give",
                record_id="018" if current.redirects else "014",
                hash_total=self._set_totals["hash_total"] % _HASH_LIMIT,
                **totals,
            )

    def _end_user(self, line: int, text: str) -> None:
        self._require_no_open_set(line)
        user, self._user = self._user, None
        trailer = self._reading.parse(ReturnsTrailer, line, text)
        if user is None:
            self._reading.problem(line, "the trailer closes no user code")
        elif trailer:
            totals = {name: self._user_totals[name] for name in _COUNTS_AND_TOTALS}
            self._reading.expect(line, trailer, "the user code's records give", **totals)
            # The bank itself has sent a wrong hash here, over right counts and totals.
            if trailer.hash_total != self._user_totals["hash_total"] % _HASH_LIMIT:
                self._reading.warn(line, "the user code's hash total is not the sum of its accounts")

    def _require_no_open_set(self, line: int) -> None:
        if self._set:
            self._reading.problem(line, "the set before this line has no trailer")
            self._leave_set()

    def _leave_set(self) -> ReturnsHeader | None:
        current, self._set = self._set, None
        if current:
            self._user_totals.update(self._set_totals)
        return current

    def _require_no_open_user(self, line: int) -> None:
        self._require_no_open_set(line)
        if self._user:
            self._reading.problem(line, f"user code {self._user.user_code} has no trailer (019)")
