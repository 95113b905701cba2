"""Reads and checks an INPUT, ours or another system's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from typing import IO, NamedTuple

from absa_bridge.formats.base_reader import Reading
from absa_bridge.formats.common import LAST_NUMBER, Kind, Problem
from absa_bridge.formats.input_totals import SHORT_ACCOUNT_DIGITS, SetTotals
from absa_bridge.formats.input_writer import InputHeader
from absa_bridge.formats.records import (
    CONTRA_TYPES,
    PAYMENT_TYPES,
    SERVICE_IDS,
    OurHeader,
    Payment,
    SetContra,
    SetHeader,
    SetTrailer,
)
from fixed_width import RecordError


class SetStart(NamedTuple):
    line: int
    kind: Kind
    user_code: str
    generation: int
    first_sequence: int
    action_date: date
    """The first. Another system's set may have later ones too."""
    service: str


class Entry(NamedTuple):
    line: int
    sequence: int
    own_branch: str
    own_account: str
    branch_code: str
    account_number: str
    account_type: int
    amount_cents: int
    action_date: date
    short_name: str
    reference: str
    name: str


class Contra(NamedTuple):
    """Balances the entries since the set's start or its last contra."""

    line: int
    sequence: int
    own_branch: str
    own_account: str
    amount_cents: int
    action_date: date
    reference: str


class SetEnd(NamedTuple):
    line: int
    last_sequence: int


Item = SetStart | Entry | Contra | SetEnd


@dataclass(slots=True)
class _OpenSet:
    header: SetHeader
    next_sequence: int
    totals: SetTotals = field(default_factory=SetTotals)
    leader: Payment | None = None
    """The first payment that no contra has balanced yet."""
    prefix: str = "\n"
    """The leader's columns before the sequence. A record that starts with them needs fewer checks."""
    unbalanced_cents: int = 0
    damaged: bool = False
    """A record was unreadable, so the totals would only repeat that problem."""


class InputReader:
    """Iterate once. What it yields can be trusted only when the iteration has ended without FormatError."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._reading = Reading(stream)
        header = self._reading.header(OurHeader)
        self.header = InputHeader(*(getattr(header, name) for name in InputHeader._fields))
        self.warnings: list[Problem] = self._reading.warnings
        self._set: _OpenSet | None = None
        self._generations: set[tuple[str, int]] = set()
        self._previous: dict[str, _OpenSet] = {}
        self._parse_payment = Payment.parser(
            "sequence",
            "branch_code",
            "account_number",
            "long_account",
            "account_type",
            "amount_cents",
            "action_date",
            "short_name",
            "reference",
            "name",
        )

    def __iter__(self) -> Iterator[Item]:
        item: Item | None
        for line, text in self._reading.until("999"):
            current = self._set
            if current and text.startswith(current.prefix):
                item = self._entry(current, line, text)
            else:
                item = self._item(line, text)
            if item:
                yield item
        self._require_no_open_set(self._reading.last_line)
        self._reading.finish_transmission()

    def _item(self, line: int, text: str) -> Item | None:
        record_type = SetHeader.record_type.cut(text)
        if SetHeader.kind.cut(text) not in SERVICE_IDS:
            self._reading.pass_over(line, text)
        elif record_type == SetHeader.record_type.default:
            return self._start(line, text)
        elif self._set is None:
            self._reading.problem(line, "the record is outside any user set")
        elif record_type in PAYMENT_TYPES:
            return self._leading_entry(self._set, line, text)
        elif record_type in CONTRA_TYPES:
            return self._contra(self._set, line, text)
        elif record_type == SetTrailer.record_type.default:
            return self._end(self._set, line, text)
        else:
            self._unreadable(self._set, line, f"a user set has no record of type {record_type!a}")
        return None

    def _start(self, line: int, text: str) -> SetStart | None:
        self._require_no_open_set(line)
        header = self._reading.parse(SetHeader, line, text)
        if header is None:
            return None
        self._check_follows(line, header)
        self._set = self._previous[header.user_code] = _OpenSet(header, header.first_sequence)
        return SetStart(
            line,
            header.kind,
            header.user_code,
            header.generation,
            header.first_sequence,
            header.first_action_date,
            header.service,
        )

    def _check_follows(self, line: int, header: SetHeader) -> None:
        """A gap is for the bank to judge. A repeat would make its answers ambiguous."""
        if (header.user_code, header.generation) in self._generations:
            self._reading.problem(line, f"generation {header.generation} is in the file twice")
        self._generations.add((header.user_code, header.generation))
        before = self._previous.get(header.user_code)
        if before is None:
            return
        if header.generation != before.header.generation % LAST_NUMBER + 1:
            self._reading.warn(line, f"generation {header.generation} follows {before.header.generation}")
        if header.first_sequence != before.next_sequence and not before.damaged:
            report = (
                self._reading.warn if header.first_sequence > before.next_sequence else self._reading.problem
            )
            report(line, f"sequence {header.first_sequence} follows {before.next_sequence - 1}")

    def _leading_entry(self, current: _OpenSet, line: int, text: str) -> Entry | None:
        payment = self._reading.parse(Payment, line, text)
        if payment is None:
            self._skip(current)
            return None
        self._check_transfer(current, line, payment)
        current.leader = payment
        current.prefix = text[: Payment.sequence.offset]
        return self._entry(current, line, text)

    def _entry(self, current: _OpenSet, line: int, text: str) -> Entry | None:
        try:
            values = self._parse_payment(text, line)
        except RecordError as error:
            self._unreadable(current, line, error.reason)
            return None
        sequence, branch, account, long_account, account_type, cents, day, short_name, reference, name = (
            values
        )
        leader, totals = current.leader, current.totals
        assert leader is not None
        if sequence != current.next_sequence:
            self._wrong_sequence(current, line, sequence)
        if day != leader.action_date:
            self._reading.problem(line, f"the action date is {day}, after payments for {leader.action_date}")
        current.next_sequence += 1
        current.unbalanced_cents += cents
        totals.payments += 1
        totals.account_sum += int(account)
        if long_account != "0":
            account = long_account
            totals.account_sum += int(account[-SHORT_ACCOUNT_DIGITS:])
        own_branch, own_account = leader.own_branch, leader.own_account
        return Entry(
            line,
            sequence,
            own_branch,
            own_account,
            branch,
            account,
            account_type,
            cents,
            day,
            short_name,
            reference,
            name,
        )

    def _contra(self, current: _OpenSet, line: int, text: str) -> Contra | None:
        contra = self._reading.parse(SetContra, line, text)
        if contra is None:
            self._skip(current)
        else:
            self._check_contra(current, line, contra)
            current.next_sequence += 1
            current.totals.contras += 1
            current.totals.contra_cents += contra.amount_cents
            current.totals.account_sum += int(contra.account_number)
        current.totals.payment_cents += current.unbalanced_cents
        current.leader, current.prefix, current.unbalanced_cents = None, "\n", 0
        if contra is None:
            return None
        return Contra(line, *(getattr(contra, name) for name in Contra._fields[1:]))

    def _check_contra(self, current: _OpenSet, line: int, contra: SetContra) -> None:
        self._check_transfer(current, line, contra)
        if contra.sequence != current.next_sequence:
            self._wrong_sequence(current, line, contra.sequence)
        if (contra.branch_code, contra.account_number) != (contra.own_branch, contra.own_account):
            self._reading.problem(line, "the contra's branch and account are not its own branch and account")
        if current.damaged:
            return
        if current.leader is None:
            self._reading.problem(line, "the contra has no payments before it")
            return
        self._reading.expect(
            line,
            contra,
            "its payments have",
            amount_cents=current.unbalanced_cents,
            action_date=current.leader.action_date,
        )

    def _check_transfer(self, current: _OpenSet, line: int, record: Payment | SetContra) -> None:
        header, leader = current.header, current.leader
        self._reading.expect(
            line,
            record,
            "the set header has",
            kind=header.kind,
            record_type=header.kind,
            user_code=header.user_code,
        )
        if not header.first_action_date <= record.action_date <= header.last_action_date:
            self._reading.problem(line, f"the action date {record.action_date} is outside the set header's")
        if leader and (record.own_branch, record.own_account) != (leader.own_branch, leader.own_account):
            self._reading.problem(line, "the own branch and account differ from the payment before")

    def _end(self, current: _OpenSet, line: int, text: str) -> SetEnd | None:
        self._set = None
        trailer = self._reading.parse(SetTrailer, line, text)
        if trailer is None:
            return None
        repeated = ("kind", "user_code", "first_sequence", "first_action_date", "last_action_date")
        header_values = {name: getattr(current.header, name) for name in repeated}
        self._reading.expect(line, trailer, "the set header has", **header_values)
        if not current.damaged:
            self._check_totals(current, line, trailer)
        return SetEnd(line, trailer.last_sequence)

    def _check_totals(self, current: _OpenSet, line: int, trailer: SetTrailer) -> None:
        if current.leader:
            self._reading.problem(line, "the set's last payments have no contra")
        elif not current.totals.payments:
            self._reading.problem(line, "the set has no payments")
        else:
            totals = current.totals.trailer_values(current.header.kind)
            last = current.next_sequence - 1
            self._reading.expect(line, trailer, "the set's records give", last_sequence=last, **totals)

    def _require_no_open_set(self, line: int) -> None:
        if self._set:
            self._reading.problem(line, f"the set of generation {self._set.header.generation} has no trailer")
            self._set = None

    def _wrong_sequence(self, current: _OpenSet, line: int, sequence: int) -> None:
        place = Payment.sequence.place
        self._reading.problem(line, f"{place} is {sequence}, but the next is {current.next_sequence}")
        # Go on from here, so that one missing record is one problem.
        current.next_sequence = sequence

    def _unreadable(self, current: _OpenSet, line: int, reason: str) -> None:
        self._reading.problem(line, reason)
        self._skip(current)

    def _skip(self, current: _OpenSet) -> None:
        current.damaged = True
        current.next_sequence += 1
