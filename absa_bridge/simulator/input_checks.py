"""The simulated bank's judgement of an INPUT.

It shares only the record declarations with the product. The counting is its own on purpose: a
mistake in the product's writer or sequencer must not be repeated here.
"""

from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import IO, TypeVar

from absa_bridge.formats.charset import CHARACTERS
from absa_bridge.formats.enquiry_records import SET_ID
from absa_bridge.formats.records import (
    CONTRA_TYPES,
    PAYMENT_TYPES,
    OurHeader,
    Payment,
    SetContra,
    SetHeader,
    SetTrailer,
    Trailer,
    Transmitted,
)
from absa_bridge.simulator.enquiries import check_set
from absa_bridge.simulator.messages import BankMessage, CheckedFile, CheckedSet, Remark
from absa_bridge.simulator.state import Client, State
from fixed_width import RecordError

R = TypeVar("R", bound=Transmitted)

_ALLOWED = CHARACTERS.encode()
_ACCOUNT_TYPES = frozenset({1, 2, 3, 4, 6})


def check_input(stream: IO[bytes], state: State, client: Client, today: date) -> CheckedFile:
    """Changes nothing in `state`."""
    return _FileCheck(stream, state, client, today).run()


def _after(number: int) -> int:
    return 1 if number == 9999 else number + 1


class _Malformed(Exception):
    """The bank stops reading, and rejects the whole file."""

    def __init__(self, finding: BankMessage) -> None:
        self.finding = finding


class _FileCheck:
    def __init__(self, stream: IO[bytes], state: State, client: Client, today: date) -> None:
        self._state, self._client, self._today = state, client, today
        self._verdict = CheckedFile(client.mode, client.code, today)
        self._line = 0
        self._records = self._read(stream)
        # Where each user code would stand if this file went through.
        self._generations = dict(state.generations)
        self._sequences: dict[str, int] = {}

    def run(self) -> CheckedFile:
        try:
            self._check_header()
            while not (text := next(self._records)).startswith("999"):
                if text.startswith(SET_ID):
                    self._check_enquiries(text)
                else:
                    self._check_set(self._parse(SetHeader, text))
            if self._parse(Trailer, text).records != self._line:
                raise _Malformed(BankMessage.RECORD_COUNT)
            if next(self._records, None):
                raise _Malformed(BankMessage.UNREADABLE)
        except StopIteration:
            self._remark(BankMessage.RECORD_COUNT)
        except RecordError:
            self._remark(BankMessage.UNREADABLE, self._line)
        except _Malformed as error:
            self._remark(error.finding, self._line)
        return self._verdict

    def _read(self, stream: IO[bytes]) -> Iterator[str]:
        for raw in iter(partial(stream.readline, 2 * Transmitted.length), b""):
            self._line += 1
            record = raw.rstrip(b"\r\n")
            # The real bank has taken files whose last record alone was trimmed.
            if len(record) != Transmitted.length and not record.startswith(b"999"):
                raise _Malformed(BankMessage.RECORD_LENGTH)
            # A contact record's mobile number opens with a plus.
            if record.translate(None, _ALLOWED) not in (b"", b"+" * record.startswith(b"032")):
                raise _Malformed(BankMessage.CHARACTER)
            yield record.decode()

    def _parse(self, record: type[R], text: str) -> R:
        parsed = record.parse(text)
        if parsed.mode != self._verdict.mode:
            raise _Malformed(BankMessage.MODE)
        return parsed

    def _remark(self, finding: BankMessage, line: int = 0) -> None:
        self._verdict.remarks.append(Remark(finding, line))

    def _check_header(self) -> None:
        header = OurHeader.parse(next(self._records))
        self._verdict = CheckedFile(
            header.mode, header.client_code, header.date, header.transmission, header.reference
        )
        if self._state.files_to_reject:
            self._remark(BankMessage.TOLD_TO_REJECT)
        if header.date > self._today:
            self._remark(BankMessage.FUTURE_FILE)
        if header.client_code != self._client.code:
            self._remark(BankMessage.CLIENT_CODE)
        elif header.mode != self._client.mode:
            self._remark(BankMessage.MODE)
        elif header.mode == "test":
            self._remark(BankMessage.NUMBER_NOT_CHECKED)
            self._remark(BankMessage.NO_LIVE_DATA)
        elif header.transmission != _after(self._state.transmission):
            self._remark(BankMessage.TRANSMISSION_NUMBER)

    def _check_set(self, header: SetHeader) -> None:
        judged = CheckedSet(header, self._line)
        check = _SetCheck(judged, self._state, self._today)
        user_code = header.user_code
        used = self._state.sequences.get(user_code, {}).get(self._verdict.date, 0)
        if header.generation != _after(self._generations.get(user_code, 0)):
            # As at the real bank, a set behind a rejected one hears nothing of its sequence numbers.
            check.remark(BankMessage.GENERATION)
        elif header.first_sequence != self._sequences.get(user_code, used) + 1:
            check.remark(BankMessage.SEQUENCE)
        self._check_records(check)
        self._verdict.sets.append(judged)
        if judged.accepted:
            self._generations[user_code] = header.generation
            self._sequences[user_code] = judged.last_sequence

    def _check_enquiries(self, first: str) -> None:
        accepted = [one.header.generation for one in self._verdict.enquiry_sets if one.accepted]
        judged = check_set(first, self._records, [self._state.enquiry_generation, *accepted][-1])
        for text in judged.records:
            self._parse(Transmitted, text)
        self._verdict.enquiry_sets.append(judged)

    def _check_records(self, check: "_SetCheck") -> None:
        while True:
            text = next(self._records)
            if text.startswith(check.payment_prefix):
                check.payment(text)
                continue
            record_type = SetHeader.record_type.cut(text)
            if record_type in PAYMENT_TYPES:
                check.first_payment(self._parse(Payment, text), text)
            elif record_type in CONTRA_TYPES:
                check.contra(self._parse(SetContra, text))
            else:
                check.trailer(self._parse(SetTrailer, text))
                return


class _SetCheck:
    def __init__(self, judged: CheckedSet, state: State, today: date) -> None:
        self._judged, self._header, self._state, self._today = judged, judged.header, state, today
        self._parse = Payment.parser(
            "sequence", "account_number", "long_account", "account_type", "amount_cents", "action_date"
        )
        self._said: set[Remark] = set()
        self._first: Payment | None = None
        self.payment_prefix = "\n"
        """What the payments up to the next contra all start with."""
        self._wrong_branch = self._names_no_more = False
        self._payments = self._payment_cents = self._cents_at_last_contra = self._hash = 0

    def remark(self, finding: BankMessage, sequence: int = 0) -> None:
        """A sequence number blames that record, so faults of the set as a whole go without one."""
        remark = Remark(finding, sequence)
        if remark not in self._said:
            self._said.add(remark)
            self._judged.remarks.append(remark)

    def first_payment(self, payment: Payment, text: str) -> None:
        if self._first is not None:
            self.remark(BankMessage.CONTRA)
        self._check_belongs(payment)
        self._first = payment
        self._wrong_branch = self._is_wrong_branch(payment.own_branch, payment.own_account)
        self.payment_prefix = text[: Payment.sequence.offset]
        self.payment(text)

    def payment(self, text: str) -> None:
        sequence, short, long, account_type, cents, action_date = self._parse(text, None)
        self._count(sequence)
        self._payments += 1
        self._payment_cents += cents
        self._hash += int(short) + int(long) % 10**11
        account = short if long == "0" else long
        if self._first and action_date != self._first.action_date:
            self.remark(BankMessage.CONTRA)
        if self._wrong_branch:
            self.remark(BankMessage.OWN_BRANCH, sequence)
        if not cents or account_type not in _ACCOUNT_TYPES:
            self.remark(BankMessage.BAD_DETAILS, sequence)
        if (account == "0" or account in self._state.bad_accounts) and not self._names_no_more:
            self.remark(BankMessage.BAD_ACCOUNT, sequence)
            self._names_no_more = self._state.names_first_bad_account
        if account in self._state.doubtful_accounts:
            self.remark(BankMessage.DOUBTFUL_ACCOUNT, sequence)

    def contra(self, contra: SetContra) -> None:
        self._check_belongs(contra)
        self._count(contra.sequence)
        self._hash += int(contra.account_number)
        self._judged.contras.append(contra)
        if self._is_wrong_branch(contra.own_branch, contra.own_account):
            self.remark(BankMessage.CONTRA_OWN_BRANCH, contra.sequence)
        if self._is_wrong_branch(contra.branch_code, contra.own_account):
            self.remark(BankMessage.CONTRA_HOMING_BRANCH, contra.sequence)
        first, cents = self._first, self._payment_cents - self._cents_at_last_contra
        found = contra.own_account, contra.account_number, contra.action_date, contra.amount_cents
        if first is None or found != (first.own_account, first.own_account, first.action_date, cents):
            self.remark(BankMessage.CONTRA)
        self._first, self.payment_prefix, self._cents_at_last_contra = None, "\n", self._payment_cents

    def trailer(self, trailer: SetTrailer) -> None:
        contras = self._judged.contras
        if self._first is not None or not contras:
            self.remark(BankMessage.CONTRA)
        for name in ("kind", "user_code", "first_sequence", "first_action_date", "last_action_date"):
            if getattr(trailer, name) != getattr(self._header, name):
                self.remark(BankMessage.SET_DIFFERS)
        if trailer.last_sequence != self._judged.last_sequence:
            self.remark(BankMessage.SEQUENCE)
        debits = len(contras), sum(contra.amount_cents for contra in contras)
        credits = self._payments, self._payment_cents
        if self._header.kind == "debit_order":
            debits, credits = credits, debits
        if (trailer.debit_count, trailer.credit_count, trailer.contra_count) != (
            debits[0],
            credits[0],
            len(contras),
        ):
            self.remark(BankMessage.COUNTS)
        if (trailer.debit_cents, trailer.credit_cents) != (debits[1], credits[1]):
            self.remark(BankMessage.TOTALS)
        if trailer.hash_total != self._hash % 10**12:
            self.remark(BankMessage.HASH)

    def _count(self, sequence: int) -> None:
        if sequence != self._header.first_sequence + self._judged.transfers:
            self.remark(BankMessage.SEQUENCE)
        self._judged.transfers += 1

    def _check_belongs(self, record: Payment | SetContra) -> None:
        header = self._header
        if (record.kind, record.record_type, record.user_code) != (
            header.kind,
            header.kind,
            header.user_code,
        ):
            self.remark(BankMessage.SET_DIFFERS)
        if not max(self._today, header.first_action_date) <= record.action_date <= header.last_action_date:
            self.remark(BankMessage.ACTION_DATE)

    def _is_wrong_branch(self, branch_code: str, own_account: str) -> bool:
        account = self._state.accounts.get(own_account)
        return account is not None and account.branch_code not in (None, branch_code)
