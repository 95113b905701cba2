"""Writes and reads sets of verification enquiries: ours in an INPUT, or the bank's answers in an OUTPUT."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from absa_bridge.formats.base_reader import Reading
from absa_bridge.formats.charset import bank_text
from absa_bridge.formats.enquiry_records import (
    CONTACT_ID,
    ENQUIRY_ID,
    RECORD_IDS,
    SET_ID,
    Contact,
    EnquirySetHeader,
    EnquirySetTrailer,
    ExternalEnquiry,
    InternalEnquiry,
)
from absa_bridge.formats.input_writer import InputHeader
from absa_bridge.formats.records import BankHeader, OurHeader, Trailer
from fixed_width import Lines, RecordError, Writer

_HASH_LIMIT = 10**EnquirySetTrailer.hash_total.length


class EnquiryRecord(NamedTuple):
    reference: str
    account_number: str
    id_number: str
    initials: str
    surname: str
    branch_code: str | None
    """An internal one has none."""
    codes: str = ""
    """Only of an answer."""
    sequence: int = 0
    line: int = 0


@dataclass
class EnquirySet:
    department: str
    generation: int
    enquiries: list[EnquiryRecord] = field(default_factory=list)
    line: int = 2


def write_enquiries(
    stream: IO[bytes], header: InputHeader, user_set: EnquirySet, ld_code: str, *, contacts: bool
) -> int:
    """A whole INPUT with one set. Returns the number of records."""
    out, mode = Writer(stream), header.mode
    out.add(OurHeader, **header._asdict())
    out.add(EnquirySetHeader, mode=mode, generation=user_set.generation, department=user_set.department)
    for sequence, one in enumerate(user_set.enquiries, 1):
        values = {name: getattr(one, name) for name in ("reference", "account_number", "id_number")}
        values |= {"mode": mode, "sequence": sequence, "initials": bank_text(one.initials)}
        values["surname"] = bank_text(one.surname)[: InternalEnquiry.surname.length]
        if one.branch_code is None:
            out.add(InternalEnquiry, **values)
            continue
        tail = {"branch_code": one.branch_code, "ld_code": ld_code, "contact_checks": "0YY" * contacts}
        out.add(ExternalEnquiry, **values, **tail)
        if contacts:
            out.add(Contact, mode=mode, sequence=sequence)
    out.add(EnquirySetTrailer, mode=mode, **_totals(user_set.enquiries))
    out.add(Trailer, mode=mode, records=out.count + 1)
    return out.count


def _totals(found: Sequence[EnquiryRecord]) -> dict[str, int]:
    return {
        "enquiries": len(found),
        "hash_total": sum(int(one.account_number) for one in found) % _HASH_LIMIT,
    }


def has_enquiries(stream: IO[bytes]) -> bool:
    """Anywhere, as an OUTPUT may have them after its unpaids. Leaves the stream at its start."""
    try:
        return any(text.startswith(SET_ID) for text in _texts(stream))
    finally:
        stream.seek(0)


def _texts(stream: IO[bytes]) -> Iterator[str]:
    stream.seek(0)
    try:
        for block in Lines(stream).blocks():
            yield from filter(None, block)
    except RecordError:
        # The file's own reader reports it.
        return


def read_enquiries(stream: IO[bytes]) -> tuple[InputHeader, list[EnquirySet]]:
    """Of an INPUT. They have no codes. Raises FormatError unless all its sets are sound."""
    reading = Reading(stream)
    header = reading.header(OurHeader)
    found = _SetReader(reading, answered=False).read()
    return InputHeader(*(getattr(header, name) for name in InputHeader._fields)), found


def read_answers(stream: IO[bytes]) -> list[EnquirySet]:
    """Of an OUTPUT. Raises FormatError unless the bank wrote it: an INPUT would say that all match."""
    reading = Reading(stream)
    header = reading.header(BankHeader)
    if header.sender != BankHeader.sender.default or header.client_code == OurHeader.destination.default:
        reading.problem(1, "the header is not the bank's, so the file has no verification results")
    return _SetReader(reading, answered=True).read()


class _SetReader:
    def __init__(self, reading: Reading, *, answered: bool) -> None:
        self._reading, self._answered = reading, answered
        self._sets: list[EnquirySet] = []
        self._open: EnquirySet | None = None

    def read(self) -> list[EnquirySet]:
        for line, text in self._reading.until("999"):
            # The other services' records have readers of their own.
            if text.startswith(RECORD_IDS):
                self._read_record(line, text)
        self._require_closed(self._reading.last_line)
        self._reading.finish_transmission()
        return self._sets

    def _read_record(self, line: int, text: str) -> None:
        reading = self._reading
        if text.startswith(SET_ID):
            self._require_closed(line)
            if header := reading.parse(EnquirySetHeader, line, text):
                self._open = EnquirySet(header.department, header.generation, line=line)
                self._sets.append(self._open)
        elif self._open is None:
            reading.problem(line, "the record is outside any verification set")
        elif text.startswith(ENQUIRY_ID):
            self._read_enquiry(self._open, line, text)
        elif text.startswith(CONTACT_ID):
            reading.parse(Contact, line, text)
        else:
            if trailer := reading.parse(EnquirySetTrailer, line, text):
                reading.expect(line, trailer, "the set's records give", **_totals(self._open.enquiries))
            self._open = None

    def _read_enquiry(self, user_set: EnquirySet, line: int, text: str) -> None:
        layout = ExternalEnquiry if ExternalEnquiry.branch_code.cut(text).strip() else InternalEnquiry
        record = self._reading.parse(layout, line, text)
        if record is None:
            return
        if not self._answered:
            self._reading.expect(line, record, "the next is", sequence=len(user_set.enquiries) + 1)
        branch, codes = None, record.codes.ljust(InternalEnquiry.codes.length)
        if isinstance(record, ExternalEnquiry):
            branch, codes = (
                record.branch_code,
                codes + record.more_codes.ljust(ExternalEnquiry.more_codes.length),
            )
        holder = record.account_number, record.id_number, record.initials, record.surname
        user_set.enquiries.append(
            EnquiryRecord(record.reference, *holder, branch, codes * self._answered, record.sequence, line)
        )

    def _require_closed(self, line: int) -> None:
        if self._open:
            self._reading.problem(line, f"the set of generation {self._open.generation} has no trailer")
            self._open = None
