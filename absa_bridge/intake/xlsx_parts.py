"""The XML parts inside an xlsx file, streamed within limits."""

import zlib
from collections.abc import Callable, Iterator
from typing import NoReturn
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from absa_bridge.intake import limits
from absa_bridge.intake.problems import Unreadable

Attributes = dict[str, str]

DAMAGED = "it is damaged, or is not an xlsx workbook. Open it in a spreadsheet and save it as xlsx or CSV."
# zipfile raises RuntimeError for a password, and NotImplementedError, a kind of it, for a rare packing.
FAULTS = (BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError, LookupError, ValueError)
_BLOCK = 64_000


class LocalNames(dict[str, str]):
    """Element names without the prefix that some programs give them."""

    def __missing__(self, name: str) -> str:
        if len(self) > 1000:
            raise Unreadable(DAMAGED)
        self[name] = name.rpartition(":")[2]
        return self[name]


def parse(
    archive: ZipFile,
    part: str,
    most_bytes: int,
    start: Callable[[str, Attributes], None],
    end: Callable[[str], None] | None = None,
    text: Callable[[str], None] | None = None,
) -> Iterator[float]:
    """Calls the handlers, and pauses after each block to yield the fraction that is done."""
    # zipfile reads no more than the declared size, so that size can be trusted.
    info = archive.getinfo(part)
    bomb = info.file_size > 10 * limits.MB and info.file_size > info.compress_size * limits.WORKBOOK_PACKING
    if bomb or info.file_size > most_bytes:
        raise Unreadable(
            f"a part of it unpacks to {info.file_size // limits.MB:,} MB, which is over the limit for "
            "a workbook. Save it as CSV."
        )
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_entities
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    try:
        with archive.open(info) as stream:
            while block := stream.read(_BLOCK):
                parser.Parse(block)
                if stream.tell() - parser.CurrentByteIndex > limits.MB:  # one endless tag
                    raise Unreadable(DAMAGED)
                yield stream.tell() / info.file_size
        parser.Parse(b"", True)
    except FAULTS:
        raise Unreadable(DAMAGED) from None
    yield 1.0


def elements(archive: ZipFile, part: str) -> Iterator[tuple[str, Attributes]]:
    """The opening tags of a small part, in order."""
    names = LocalNames()
    found: list[tuple[str, Attributes]] = []
    for _ in parse(archive, part, limits.WORKBOOK_PART_BYTES, lambda *tag: found.append(tag)):
        for name, attributes in found:
            yield names[name], {names[key]: value for key, value in attributes.items()}
        found.clear()


def _refuse_entities(*_: object) -> NoReturn:
    raise Unreadable(DAMAGED)
