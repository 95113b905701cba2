"""STATEMENT: what moved on our own accounts."""

from collections.abc import Iterator
from datetime import date
from typing import IO, NamedTuple

from absa_bridge.formats.base_reader import Reading
from absa_bridge.formats.common import FileHeader
from absa_bridge.formats.records import (
    AccountHeader,
    AccountLine,
    AccountsTrailer,
    StatementHeader,
    StatementTrailer,
)

NO_TRANSACTIONS = "GEEN/NO TRAN"


class AccountStatement(NamedTuple):
    line: int
    account: str
    number: int
    date: date
    opening_cents: int


class StatementLine(NamedTuple):
    line: int
    processing_date: date
    effective_date: date
    amount_cents: int
    """Below 0 where money left the account."""
    balance_cents: int
    description: str
    reference: str

    @property
    def is_placeholder(self) -> bool:
        """The bank's way to say that nothing happened."""
        return self.amount_cents == 0 and self.description.startswith(NO_TRANSACTIONS)


class StatementReader:
    """Iterate once, for each account's statement and then its lines.

    What it yields can be trusted only when the iteration has ended without FormatError.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._reading = Reading(stream)
        header = self._reading.header(StatementHeader)
        self.header = FileHeader(header.mode, header.date, header.client_code)
        self._account: AccountHeader | None = None
        self._balance: int | None = None
        self._net_cents = 0

    def __iter__(self) -> Iterator[AccountStatement | StatementLine]:
        closed = False
        for line, text in self._reading.until("9"):
            if closed:
                self._reading.problem(line, "the record comes after the accounts' trailer (8)")
            elif text.startswith("1"):
                yield from self._start_account(line, text)
            elif text.startswith("2"):
                yield from self._line(line, text)
            elif text.startswith("8"):
                closed = True
                self._check_accounts_trailer(line, text)
            else:
                self._reading.problem(line, f"a statement has no record of type {text[0]!a}")
        if self._reading.trailer:
            self._check_trailer(*self._reading.trailer, closed=closed)
        self._reading.finish()

    def _start_account(self, line: int, text: str) -> Iterator[AccountStatement]:
        self._account = account = self._reading.parse(AccountHeader, line, text)
        if account:
            self._balance = account.opening_cents
            yield AccountStatement(line, account.account, account.number, account.date, account.opening_cents)

    def _line(self, line: int, text: str) -> Iterator[StatementLine]:
        record = self._reading.parse(AccountLine, line, text)
        before, self._balance = self._balance, record.balance_cents if record else None
        if record is None:
            return
        self._net_cents += record.amount_cents
        if self._account is None:
            self._reading.problem(line, "the line has no account record (1) before it")
            return
        if (record.account, record.number) != (self._account.account, self._account.number):
            self._reading.problem(line, "the line's account or statement number is not its account record's")
        if before is not None:
            expected = before + record.amount_cents
            self._reading.expect(
                line, record, "the balance before and the amount give", balance_cents=expected
            )
        yield StatementLine(line, *(getattr(record, name) for name in StatementLine._fields[1:]))

    def _check_accounts_trailer(self, line: int, text: str) -> None:
        if trailer := self._reading.parse(AccountsTrailer, line, text):
            records = self._reading.records - 1
            self._reading.expect(
                line, trailer, "the accounts give", net_cents=self._net_cents, records=records
            )

    def _check_trailer(self, line: int, text: str, *, closed: bool) -> None:
        if not closed:
            self._reading.problem(line, "the accounts' trailer (8) is missing")
        if trailer := self._reading.parse(StatementTrailer, line, text):
            self._reading.expect(line, trailer, "the header has", mode=self.header.mode)
            self._reading.expect(line, trailer, "the file has", records=self._reading.records)
