"""A first look at a file: what it is, whose it is, and whether all of it has arrived."""

import hashlib
from dataclasses import dataclass
from datetime import date
from typing import IO, TypeVar

from absa_bridge.formats.base_reader import of_other_service
from absa_bridge.formats.common import FileType, Mode
from absa_bridge.formats.records import (
    SERVICE_IDS,
    BankHeader,
    OurHeader,
    StatementHeader,
    StatementTrailer,
    Trailer,
)
from fixed_width import Lines, LineTooLong, Record, RecordError

R = TypeVar("R", bound=Record)

_CHUNK = 65_536


@dataclass(frozen=True)
class FileIdentity:
    type: FileType | None
    complete: bool
    client_code: str | None
    mode: Mode | None
    date: date | None
    records: int
    fingerprint: str
    """SHA-256 of the records. Line ends, trailing spaces, blank lines and Ctrl-Z do not change it."""


def identify(stream: IO[bytes]) -> FileIdentity:
    """Never raises over the file's content: what cannot be told is None."""
    lines = Lines(stream)
    digest = hashlib.sha256()
    opening: list[str] = []
    last, count = "", 0
    try:
        for block in lines.blocks():
            if records := list(filter(None, block)):
                digest.update("\n".join([*records, ""]).encode("latin-1"))
                opening = (opening + records[:2])[:2]
                last, count = records[-1], count + len(records)
    except LineTooLong:
        # No bank file, but it still needs a fingerprint of its own.
        last = ""
        digest.update(lines.unended.encode("latin-1"))
        while chunk := stream.read(_CHUNK):
            digest.update(chunk)
    first, second = [*opening, "", ""][:2]
    file_type = _file_type(first, second)
    header = _header(file_type, first)
    return FileIdentity(
        type=file_type,
        complete=count > 1 and _is_whole_trailer(last, lines.unended, file_type),
        client_code=header.client_code if header else None,
        mode=header.mode if header else None,
        date=header.date if header else None,
        records=count,
        fingerprint=digest.hexdigest(),
    )


def _file_type(first: str, second: str) -> FileType | None:
    if first.startswith("0" * 20):
        return "statement"
    if not first.startswith("000"):
        return None
    record_id = second[:3]
    if record_id in SERVICE_IDS:
        return "input"
    if record_id in ("900", "901", "903"):
        return "reply"
    if record_id == "010":
        return "output"
    if record_id == "999" or of_other_service(record_id):
        # Only the header tells these apart: the bank addresses its files to a client code.
        return "input" if OurHeader.destination.cut(first) == OurHeader.destination.default else "output"
    return None


def _header(file_type: FileType | None, first: str) -> OurHeader | BankHeader | StatementHeader | None:
    if file_type == "statement":
        return _parse(StatementHeader, first)
    if file_type == "input":
        return _parse(OurHeader, first)
    return _parse(BankHeader, first) if file_type else None


def _is_whole_trailer(last: str, unended: str, file_type: FileType | None) -> bool:
    if file_type != "statement":
        # Real files stop anywhere in the spaces after the count, where no record or fingerprint changes.
        return last.startswith("999") and len(last) >= Trailer.records.end
    if not last.startswith("9" * 20) or len(last) < StatementTrailer.records.end:
        return False
    # A statement's trailer may have another field, far behind the count.
    still_open = unended.startswith(last) and not unended.endswith(("\r", "\x1a"))
    between_fields = StatementTrailer.records.end < len(unended) < StatementTrailer.generation.end
    return not (still_open and between_fields)


def _parse(record: type[R], text: str) -> R | None:
    try:
        return record.parse(text)
    except RecordError:
        return None
