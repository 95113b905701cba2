"""Absa's NotifyMe: an XML file of the movements on an account since the last such file."""

import datetime as dt
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import IO, NamedTuple, NoReturn, TypeVar
from xml.parsers import expat

from absa_bridge.formats.common import FormatError, Problem
from absa_bridge.formats.identification import FileIdentity, Outline
from absa_bridge.formats.inspection import Explanation
from absa_bridge.money import money, rand
from absa_bridge.text import excerpt, mask, printable

NAMESPACE = "http://ABSA.DTM.NMB"
MAX_BYTES = 128 * 2**20
MAX_MOVEMENTS = 100_000
MAX_DEPTH = 8
MAX_NAMES = 200
MAX_VALUE = 1000

_BLOCK = 65_536
_HEADER, _TRANSACTION, _TRAILER = "NOTIF-HEADER", "TRANSACTION", "NOTIF-TRAILER"
_AMOUNT = r"[0-9]{1,15}\.[0-9]{2}"

Value = TypeVar("Value")


class Movement(NamedTuple):
    line: int
    account_number: str
    """Without leading zeros."""
    event: int
    date: dt.date
    time: str
    amount_cents: int
    """Negative for a debit."""
    currency: str
    reference: str
    cleared: bool
    description: str
    balance_cents: int
    checksum: str


class Notification(NamedTuple):
    client: str
    number: int
    date: dt.date
    time: str
    movements: list[Movement]


def recognise_notify_me(file: Outline) -> FileIdentity | None:
    if not (re.match(r"\s*<", file.head) and NAMESPACE in file.head):
        return None
    closed = re.search(r"</([\w.-]+:)?TransactionRequest\s*>", file.tail) is not None
    account = re.search(r"<(?:CLIENT-ACN|TRG-ACC)>\s*([0-9]+)", file.head)
    created = re.search(r"<CREATION-DATE>\s*([0-9]{8})", file.head)
    try:
        date = dt.date.fromisoformat(created[1] if created else "")
    except ValueError:
        date = None
    # More of a file that is too large already would not help.
    whole = closed or file.size > MAX_BYTES
    return FileIdentity(
        "notify_me", whole, None, None, date, file.records, file.fingerprint, account[1] if account else None
    )


class _Record:
    """The values of the elements in a header, a transaction or a trailer."""

    def __init__(self, name: str, line: int) -> None:
        self.name, self.line = name, line
        self.values: dict[str, str] = {}

    def text(self, name: str) -> str:
        return printable(self.values.get(name, ""))

    def read(self, name: str, pattern: str, wanted: str, convert: Callable[[str], Value]) -> Value:
        if name not in self.values:
            _refuse(self.line, f"{self.name} has no {name}")
        if re.fullmatch(pattern, self.values[name]):
            with suppress(ValueError):
                return convert(self.values[name])
        text = f"{name} is {excerpt(self.values[name], 40)!r}, and should be {wanted}"
        raise FormatError([Problem(self.line, text)])

    def number(self, name: str) -> int:
        return self.read(name, "[0-9]{1,15}", "a number", int)

    def cents(self, name: str) -> int:
        return self.read(name, _AMOUNT, "an amount such as 500.00", _cents)

    def date(self, name: str) -> dt.date:
        return self.read(name, "[0-9]{8}", "a date such as 20270203", dt.date.fromisoformat)


def _cents(text: str) -> int:
    return int(Decimal(text.rstrip("+-")).scaleb(2)) * (-1 if text.endswith("-") else 1)


def _refuse(line: int, text: str) -> NoReturn:
    raise FormatError([Problem(line, text)])


def _movement(record: _Record) -> Movement:
    is_credit = record.read("TRAN-TYPE", "[CD]", "C or D", str) == "C"
    return Movement(
        line=record.line,
        account_number=str(record.read("TRG-ACC", "[0-9]{1,20}", "an account number", int)),
        event=record.number("EVENT-NO"),
        date=record.date("PDATE"),
        time=record.text("PTIME"),
        amount_cents=record.cents("AMT") * (1 if is_credit else -1),
        currency=record.read("CURR", "ZAR", "ZAR", str),
        reference=record.text("CLREF"),
        cleared=record.read("CLR-PAYM-IND", "[YN]", "Y or N", str) == "N",
        description=record.text("PAYM-DESC"),
        balance_cents=record.read("ACC-BAL", f"{_AMOUNT}[+-]?", "a balance such as 500.00+", _cents),
        checksum=record.text("CHECKSUM"),
    )


class _Reader:
    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartDoctypeDeclHandler = self._doctype
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.buffer_text = True
        self.movements: list[Movement] = []
        self.ends: dict[str, _Record] = {}
        self._names: set[str] = set()
        self._depth = self._record_depth = 0
        self._record: _Record | None = None
        self._value: str | None = None

    def read(self, stream: IO[bytes]) -> None:
        if stream.seek(0, 2) > MAX_BYTES:
            _refuse(1, f"the file is larger than the limit of {MAX_BYTES // 2**20} MB for NotifyMe")
        stream.seek(0)
        try:
            while block := stream.read(_BLOCK):
                # Some systems end a file with Ctrl-Z.
                self.parser.Parse(block.rstrip(b"\x1a"))
                if stream.tell() - self.parser.CurrentByteIndex > 2 * _BLOCK:
                    self._refuse("a tag or a comment is far too long")
            self.parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            self._refuse(f"the XML is cut short or damaged ({excerpt(error)})")

    def _refuse(self, text: str) -> NoReturn:
        _refuse(self.parser.CurrentLineNumber, text)

    def _doctype(self, *_: object) -> None:
        # Entities can be declared nowhere else.
        self._refuse("the file has a DOCTYPE, which no NotifyMe file has")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._names.update((name, *attributes))
        if self._depth > MAX_DEPTH:
            self._refuse(f"elements are nested deeper than the limit of {MAX_DEPTH}")
        if len(self._names) > MAX_NAMES:
            self._refuse(f"the file has more than the limit of {MAX_NAMES} different names")
        if self._depth == 1 and name.rpartition(":")[2] != "TransactionRequest":
            self._refuse(f"the file opens with {excerpt(name, 40)}, and not with TransactionRequest")
        if self._record:
            self._value = ""
        elif name in (_HEADER, _TRANSACTION, _TRAILER):
            self._record, self._record_depth = _Record(name, self.parser.CurrentLineNumber), self._depth

    def _text(self, text: str) -> None:
        if self._value is not None:
            self._value += text
            if len(self._value) > MAX_VALUE:
                self._refuse(f"a value is longer than the limit of {MAX_VALUE:,} characters")

    def _end(self, name: str) -> None:
        record = self._record
        if record and self._depth == self._record_depth:
            self._keep(record)
            self._record = None
        elif record and self._value is not None:
            if name in record.values:
                self._refuse(f"{record.name} has {excerpt(name, 40)} twice")
            record.values[name] = self._value.strip()
        self._value = None
        self._depth -= 1

    def _keep(self, record: _Record) -> None:
        if record.name != _TRANSACTION:
            if self.ends.setdefault(record.name, record) is not record:
                self._refuse(f"the file has a second {record.name}")
        elif len(self.movements) == MAX_MOVEMENTS:
            self._refuse(f"the file has more than the limit of {MAX_MOVEMENTS:,} transactions")
        else:
            self.movements.append(_movement(record))


def read_notify_me(stream: IO[bytes]) -> Notification:
    """Raises FormatError unless all of it is sound."""
    reader = _Reader()
    reader.read(stream)
    for name in (_HEADER, _TRAILER):
        if name not in reader.ends:
            _refuse(1, f"the file has no {name}")
    header, movements = reader.ends[_HEADER], reader.movements
    if problems := _balance_breaks(movements) + _wrong_totals(reader.ends[_TRAILER], movements):
        raise FormatError(problems)
    number = header.number("DAILY-NO" if "DAILY-NO" in header.values else "SEQUENCE-NO")
    created = header.date("CREATION-DATE"), header.text("CREATION-TIME")
    return Notification(header.text("CLIENT-ID"), number, *created, movements)


def _wrong_totals(trailer: _Record, movements: list[Movement]) -> list[Problem]:
    amounts = [one.amount_cents for one in movements]
    figures = [
        ("transactions", f"{trailer.number('TOTAL-RECS'):,}", f"{len(amounts):,}"),
        ("of credits", rand(trailer.cents("TOTAL-CR")), rand(sum(one for one in amounts if one > 0))),
        ("of debits", rand(trailer.cents("TOTAL-DT")), rand(-sum(one for one in amounts if one < 0))),
    ]
    return [
        Problem(trailer.line, f"the trailer says {said} {what}, but the file has {found}")
        for what, said, found in figures
        if said != found
    ]


def _balance_breaks(movements: list[Movement]) -> list[Problem]:
    """The bank leaves some movements out, so only consecutive events have to follow from each other."""
    problems = []
    last: dict[str, Movement] = {}
    for one in movements:
        before, last[one.account_number] = last.get(one.account_number), one
        if before and before.event + 1 == one.event:
            due = before.balance_cents + one.amount_cents
            if due != one.balance_cents:
                text = f"the balance is {rand(one.balance_cents)}, but the event before makes it {rand(due)}"
                problems.append(Problem(one.line, text))
    return problems


def explain_notify_me(stream: IO[bytes], explanation: Explanation) -> None:
    found = read_notify_me(stream)
    explanation.fact("Client", found.client)
    explanation.fact("File number", found.number)
    explanation.fact("Date", found.date)
    for title, sign in (("Credits", 1), ("Debits", -1)):
        amounts = [abs(one.amount_cents) for one in found.movements if one.amount_cents * sign > 0]
        explanation.fact(title, f"{len(amounts):,}, worth {rand(sum(amounts))}" if amounts else "0")
    columns = ("Line", "Account", "Event", "Date", "Reference", "Cleared", "Amount", "Balance")
    table = explanation.table("Transactions", *columns)
    for one in found.movements:
        table.add(_row, one)


def _row(one: Movement) -> tuple[object, ...]:
    amounts = money(one.amount_cents, one.currency), money(one.balance_cents, one.currency)
    cleared = "yes" if one.cleared else "not yet"
    return one.line, mask(one.account_number), one.event, one.date, one.reference, cleared, *amounts
