"""A first look at a file: what it is, whose it is, and whether all of it has arrived."""

import hashlib
import io
from dataclasses import dataclass
from datetime import date
from typing import IO, NamedTuple

from absa_bridge.formats.base_reader import of_other_service
from absa_bridge.formats.common import FileType, Mode
from absa_bridge.formats.enquiry_records import SET_ID
from absa_bridge.formats.records import (
    SERVICE_IDS,
    BankHeader,
    OurHeader,
    StatementHeader,
    StatementTrailer,
    Trailer,
)
from fixed_width import Lines, LineTooLong, RecordError

_CHUNK = 65_536
_END = 8192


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
    account: str | None = None
    """Tells whose a file is that has no client code."""


class Outline(NamedTuple):
    """What one reading of any file gives, which is all that recognising its kind may use."""

    first: str
    second: str
    last: str
    unended: str
    """What follows the last line end."""
    other_services_only: bool
    records: int
    fingerprint: str
    size: int
    head: str
    tail: str
    """The two ends as they are, for a kind of file that is not made of records."""


def outline_of(stream: IO[bytes]) -> Outline:
    """Never raises over the file's content."""
    lines = Lines(stream)
    digest = hashlib.sha256()
    opening: list[bytes] = []
    final, count, ours = b"", 0, False
    try:
        for block in lines.byte_blocks():
            if records := list(filter(None, block)):
                digest.update(b"\n".join([*records, b""]))
                opening = (opening + records[:2])[:2]
                final, count = records[-1], count + len(records)
                ours = ours or any(_is_of_our_service(one[:3].decode("latin-1")) for one in records)
    except LineTooLong:
        # No bank file, but it still needs a fingerprint of its own.
        final = b""
        digest.update(lines.unended.encode("latin-1"))
        while chunk := stream.read(_CHUNK):
            digest.update(chunk)
    opening += [b"", b""]
    first, second, last = (one.decode("latin-1") for one in (opening[0], opening[1], final))
    others_only = of_other_service(second[:3]) and not ours
    return Outline(
        first, second, last, lines.unended, others_only, count, digest.hexdigest(), *ends_of(stream)
    )


def _is_of_our_service(record_id: str) -> bool:
    return record_id not in ("000", "999") and not of_other_service(record_id)


def ends_of(stream: IO[bytes]) -> tuple[int, str, str]:
    """Its size, its start and its end."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    head = stream.read(_END).decode("utf-8-sig", "replace")
    stream.seek(max(size - _END, 0))
    return size, head, stream.read().decode("utf-8", "replace")


def recognise_input(file: Outline) -> FileIdentity | None:
    # Without a set of ours to go by, only the header tells: the bank addresses its files to a client code.
    to_bank = OurHeader.destination.cut(file.first) == OurHeader.destination.default
    found = _opens_with(file, *SERVICE_IDS) or (to_bank and _opens_without_a_set(file))
    return _identity(file, "input", OurHeader) if found else None


def recognise_reply(file: Outline) -> FileIdentity | None:
    return _identity(file, "reply", BankHeader) if _opens_with(file, "900", "901", "903") else None


def recognise_output(file: Outline) -> FileIdentity | None:
    found = _opens_with(file, "010") or (_opens_without_a_set(file) and not file.other_services_only)
    # Verification's answers have the layout of its requests, so only the sender tells them apart.
    from_bank = BankHeader.sender.cut(file.first) == BankHeader.sender.default
    found = found or (from_bank and _opens_with(file, SET_ID))
    return _identity(file, "output", BankHeader) if found else None


def recognise_statement(file: Outline) -> FileIdentity | None:
    return _identity(file, "statement", StatementHeader) if file.first.startswith("0" * 20) else None


def unrecognised(file: Outline) -> FileIdentity:
    """A file of another of the bank's services still says whose it is."""
    return _identity(file, None, BankHeader)


def _opens_with(file: Outline, *record_ids: str) -> bool:
    return file.first.startswith("000") and file.second[:3] in record_ids


def _opens_without_a_set(file: Outline) -> bool:
    return _opens_with(file, "999") or (file.first.startswith("000") and of_other_service(file.second[:3]))


def _identity(
    file: Outline, file_type: FileType | None, layout: type[OurHeader | BankHeader | StatementHeader]
) -> FileIdentity:
    try:
        header = layout.parse(file.first)
    except RecordError:
        header = None
    return FileIdentity(
        type=file_type,
        complete=file.records > 1 and _is_whole_trailer(file.last, file.unended, file_type),
        client_code=header.client_code if header else None,
        mode=header.mode if header else None,
        date=header.date if header else None,
        records=file.records,
        fingerprint=file.fingerprint,
    )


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
