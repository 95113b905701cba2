"""SWIFT's MT940 statement, as any bank may send it.

The `mt-940` library reads each field. It is given one at a time, because it holds all of its input in memory,
knows no line numbers, and passes over a field that is missing or out of place.
"""

import datetime as dt
import io
import logging
import re
from collections.abc import Iterator
from functools import cache
from typing import IO, Any, NamedTuple, NoReturn

from absa_bridge.formats.common import FormatError, Problem
from absa_bridge.formats.identification import FileIdentity, Outline, ends_of
from absa_bridge.formats.inspection import Explanation
from absa_bridge.money import money
from absa_bridge.text import excerpt, mask, printable

MAX_BYTES = 256 * 2**20
MAX_FIELD = 1000
MAX_LINES = 1_000_000
MAX_PAGES = 100_000
REFERENCE_LENGTH = 16

_MAX_TEXT_LINES = 8 * MAX_LINES
_MAX_CENTS = 10**17
_TAG = re.compile(r":([0-9]{2}|NS)[A-Z]?:")
# The end of a SWIFT message, or the start of the next.
_WRAPPER = re.compile(r"-$|-\}|\{[1-5S]:")
# Only a few short lines of the bank's own may come first, so no other kind of file can pass for one.
_OPENING = re.compile(r"\A\s*(?:(?!000)[^<\n]{0,300}\n){0,5}(?:.*\{4:)?:20:")
_CLOSING = re.compile(r"^:62[FM]?:.*(?:\n|,[0-9]{2})", re.MULTILINE)
_NEXT_BEGUN = re.compile(r"^:(?:2[058]|6[01]|[0-9]?\Z)|\{1:", re.MULTILINE)


class Opening(NamedTuple):
    line: int
    account: str
    number: int
    page: int
    currency: str
    date: dt.date
    cents: int


class Entry(NamedTuple):
    line: int
    value_date: dt.date
    entry_date: dt.date
    cents: int
    """Negative for money out: a debit, or a credit that is reversed."""
    balance_cents: int
    reference: str
    bank_reference: str
    supplement: str
    details: str
    """With the bank's line breaks."""


class Closing(NamedTuple):
    date: dt.date
    cents: int


class _Field(NamedTuple):
    line: int
    tag: str
    text: str
    """With its tag."""


def is_mt940(stream: IO[bytes]) -> bool:
    """From its start alone."""
    return _OPENING.search(ends_of(stream)[1]) is not None


def recognise_mt940(file: Outline) -> FileIdentity | None:
    if not _OPENING.search(file.head):
        return None
    closings = list(_CLOSING.finditer(file.tail))
    closed = bool(closings) and not _NEXT_BEGUN.search(file.tail, closings[-1].end())
    # More of a file that is too large already would not help.
    whole = closed or file.size > MAX_BYTES
    return FileIdentity("mt940", whole, None, None, None, file.records, file.fingerprint)


def _refuse(line: int, text: str) -> NoReturn:
    raise FormatError([Problem(line, text)])


def _fields(stream: IO[bytes]) -> Iterator[_Field]:
    if stream.seek(0, io.SEEK_END) > MAX_BYTES:
        _refuse(1, f"the file is larger than the limit of {MAX_BYTES // 2**20} MB for MT940")
    stream.seek(0)
    field = None
    for number, raw in enumerate(iter(lambda: stream.readline(MAX_FIELD + 1), b""), 1):
        if number > _MAX_TEXT_LINES:
            _refuse(number, f"the file has more than the limit of {_MAX_TEXT_LINES:,} lines of text")
        text = raw.decode("utf-8", "replace").lstrip("\ufeff").rstrip(" \t\r\n\x03\x1a")
        if max(len(raw), len(text) + (len(field.text) if field and not _TAG.match(text) else 0)) > MAX_FIELD:
            _refuse(number, f"a field is longer than the limit of {MAX_FIELD:,} characters")
        text = text if text.isprintable() else printable(text)
        if "{4::20:" in text:
            text = text.partition("{4:")[2]
        tag = _TAG.match(text)
        if tag or _WRAPPER.match(text):
            if field:
                yield field
            field = _Field(number, tag[1], text) if tag else None
        elif field and text:
            field = field._replace(text=f"{field.text}\n{text}")
    if field:
        yield field


@cache
def _library() -> tuple[Any, Any]:
    import mt940

    # It would log a faulty field whole, with its names and account numbers.
    logging.getLogger("mt940").setLevel(logging.CRITICAL)
    # Without these options, a reversed credit comes out as money in.
    return mt940.parse_statements, mt940.Options.all()


def _parsed(field: _Field) -> dict[str, Any]:
    parse_statements, options = _library()
    first = field.text.partition("\n")[0]
    try:
        (found,) = parse_statements(io.StringIO(f":20:-\n{first}"), options=options)
        return dict(found[0].data if field.tag == "61" else found.data)
    except (RuntimeError, ValueError, ArithmeticError, LookupError):
        _refuse(field.line, f"{excerpt(first, 50)!r} is not a field {field.tag} of MT940")


def _cents(field: _Field, amount: Any) -> int:
    hundredths = amount.amount.scaleb(2)
    if hundredths != int(hundredths):
        _refuse(field.line, "the amount has more than two decimals")
    return int(hundredths)


def _plain(day: dt.date) -> dt.date:
    return dt.date(day.year, day.month, day.day)


def _balance(field: _Field) -> tuple[str, dt.date, int]:
    (balance,) = (value for name, value in _parsed(field).items() if name.endswith("balance"))
    return balance.amount.currency.upper(), _plain(balance.date), _cents(field, balance.amount)


def _entry(field: _Field, before: int) -> Entry:
    data = _parsed(field)
    # The library cuts a reference that is too long, and what it cut off could be the end of an id.
    bank = f"//{data['bank_reference']}" if data.get("bank_reference") else ""
    references = f"{data.get('customer_reference') or ''}{bank}{data.get('extra_details') or ''}"
    ours, _, theirs = references.partition("//")
    cents = _cents(field, data["amount"])
    if abs(before + cents) > _MAX_CENTS:
        _refuse(field.line, "the balance is larger than any that MT940 can state")
    dates = _plain(data["date"]), _plain(data.get("entry_date") or data["date"])
    supplement = field.text.partition("\n")[2]
    return Entry(field.line, *dates, cents, before + cents, ours.strip(), theirs.strip(), supplement, "")


def _opening(heading: dict[str, _Field], field: _Field) -> Opening:
    account = _parsed(heading["25"])["account_identification"].strip() if "25" in heading else ""
    if not account:
        _refuse(field.line, "the statement names no account (:25:)")
    numbers = _parsed(heading["28"]) if "28" in heading else {}
    number, page = int(numbers.get("statement_number") or 0), int(numbers.get("sequence_number") or 1)
    return Opening(heading["20"].line, account, number, page, *_balance(field))


def _closing(opening: Opening, due: int, field: _Field) -> Closing:
    currency, date, cents = _balance(field)
    if (currency, cents) != (opening.currency, due):
        _refuse(
            field.line,
            f"statement {opening.number} does not add up: it closes at {money(cents, currency)}, but its "
            f"opening balance and lines make {money(due, opening.currency)}",
        )
    return Closing(date, cents)


def read_mt940(stream: IO[bytes]) -> Iterator[Opening | Entry | Closing]:
    """Each statement or page in that order. Raises FormatError at the first fault."""
    heading: dict[str, _Field] = {}
    opening: Opening | None = None
    entry: Entry | None = None
    balance = lines = pages = 0
    for field in _fields(stream):
        if entry and field.tag in ("86", "NS"):
            details = f"{entry.details}\n{field.text[4:]}".lstrip("\n")
            if len(details) > MAX_FIELD:
                _refuse(field.line, f"a line's text is longer than the limit of {MAX_FIELD:,} characters")
            entry = entry._replace(details=details)
            continue
        if entry:
            yield entry
            entry = None
        if field.tag == "20":
            _require_closed(heading)
            heading, pages = {"20": field}, pages + 1
        elif field.tag in ("25", "28") and heading and not opening:
            heading[field.tag] = field
        elif field.tag == "60" and heading and not opening:
            opening = _opening(heading, field)
            balance = opening.cents
            yield opening
        elif field.tag == "61" and opening:
            entry, lines = _entry(field, balance), lines + 1
            balance = entry.balance_cents
        elif field.tag == "62" and opening:
            yield _closing(opening, balance, field)
            heading, opening = {}, None
        elif field.tag in ("25", "60", "61", "62"):
            _refuse(field.line, f"field {field.tag} is out of place, or a field before it is missing")
        if lines > MAX_LINES or pages > MAX_PAGES:
            limits = f"{MAX_LINES:,} lines or {MAX_PAGES:,} statements"
            _refuse(field.line, f"the file has more than the limit of {limits}")
    _require_closed(heading)
    if not pages:
        _refuse(1, "the file has no statement")


def _require_closed(heading: dict[str, _Field]) -> None:
    if heading:
        _refuse(heading["20"].line, "the statement that starts here has no closing balance (:62F:)")


def explain_mt940(stream: IO[bytes], explanation: Explanation) -> None:
    pages = explanation.table("Statements", "Line", "Account", "Number", "Date", "Opening", "Closing")
    lines = explanation.table("Lines", "Line", "Date", "Reference", "Text", "Amount", "Balance")
    for item in read_mt940(stream):
        if isinstance(item, Opening):
            opening = item
        elif isinstance(item, Entry):
            lines.add(_entry_row, item, opening.currency)
        else:
            pages.add(_page_row, opening, item)
    for table in (pages, lines):
        explanation.fact(table.title, f"{len(table.rows) + table.more:,}")


def _page_row(opening: Opening, closing: Closing) -> tuple[object, ...]:
    balances = money(opening.cents, opening.currency), money(closing.cents, opening.currency)
    return opening.line, mask(opening.account), f"{opening.number}/{opening.page}", closing.date, *balances


def _entry_row(entry: Entry, currency: str) -> tuple[object, ...]:
    amounts = money(entry.cents, currency), money(entry.balance_cents, currency)
    return (
        entry.line,
        entry.entry_date,
        entry.reference,
        excerpt(entry.details.replace("\n", " "), 65),
        *amounts,
    )
