"""The XML parts inside an xlsx file, streamed within limits."""

import io
import zlib
from collections.abc import Callable, Iterator
from typing import NoReturn
from urllib.parse import unquote
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from absa_bridge.readers import limits
from absa_bridge.readers.problems import Unreadable

Attributes = dict[str, str]

DAMAGED = "it is damaged, or is not an xlsx workbook. Open it in a spreadsheet and save it as xlsx or CSV."
# zipfile raises RuntimeError for a password, and NotImplementedError, a kind of it, for a rare packing.
FAULTS = (BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError, LookupError, ValueError)
_BLOCK = 64_000
_NAME_CHARACTERS = 50_000
_OTHER_PACKAGES = {
    "content.xml": "an OpenDocument file, such as .ods",
    "xl/workbook.bin": "a binary .xlsb workbook",
    "index/document.iwa": "an Apple Numbers file",
    "word/document.xml": "a Word document",
}


class PackageFile(io.BufferedReader):
    """zipfile takes the list of parts in one read, and then needs ten times its size in memory."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > limits.WORKBOOK_INDEX_BYTES:
            raise Unreadable("it has more parts than the limit for a workbook. Save it as CSV.")
        return super().read(size)


class _LocalNames(dict[str, str]):
    """Names without the prefix that some programs give them."""

    def __missing__(self, name: str) -> str:
        self[name] = name.rpartition(":")[2]
        return self[name]


class Package:
    def __init__(self, file: PackageFile) -> None:
        size = file.seek(0, io.SEEK_END)
        self._archive = ZipFile(file)
        infos = [info for info in self._archive.infolist() if not info.is_dir()]
        self._parts = {_plain(info.filename): info for info in infos}
        for part, kind in _OTHER_PACKAGES.items():
            if part in self:
                raise Unreadable(f"it is {kind}. Save its table from a spreadsheet as xlsx or CSV.")
        # Of two parts with one name, a spreadsheet may show the other. Only deflate unpacks in steps.
        packings = {info.compress_type for info in infos}
        if len(self._parts) < len(infos) or not packings <= {ZIP_STORED, ZIP_DEFLATED}:
            raise Unreadable(DAMAGED)
        # zipfile reads no more than the declared sizes, so those can be trusted.
        unpacked = sum(info.file_size for info in infos)
        if unpacked > max(10 * limits.MB, size * limits.WORKBOOK_PACKING):
            _refuse_size("it", unpacked)

    def __contains__(self, part: str) -> bool:
        return _plain(part) in self._parts

    def same(self, part: str, other: str) -> bool:
        return _plain(part) == _plain(other)

    def parse(
        self,
        part: str,
        most_bytes: int,
        start: Callable[[str, Attributes], None],
        end: Callable[[str], None] = lambda name: None,
        text: Callable[[str], None] | None = None,
    ) -> Iterator[float]:
        """Calls the handlers, and pauses after each block to yield the fraction that is done."""
        try:
            info = self._parts[_plain(part)]
            if info.file_size > min(
                most_bytes, max(10 * limits.MB, info.compress_size * limits.WORKBOOK_PACKING)
            ):
                _refuse_size("a part of it", info.file_size)
            parser = _parser(start, end)
            parser.CharacterDataHandler = text
            with self._archive.open(info) as stream:
                while block := stream.read(_BLOCK):
                    parser.Parse(block)
                    endless_tag = stream.tell() - parser.CurrentByteIndex > limits.MB
                    # The parser keeps every name of an element or attribute that it has met.
                    if endless_tag or sum(map(len, parser.intern)) > _NAME_CHARACTERS:
                        raise Unreadable(DAMAGED)
                    yield stream.tell() / info.file_size
            parser.Parse(b"", True)
        except FAULTS:
            raise Unreadable(DAMAGED) from None
        yield 1.0

    def elements(self, part: str) -> Iterator[tuple[str, Attributes]]:
        """The opening tags of a small part, in order. A part that is missing has none."""
        if part not in self:
            return
        names = _LocalNames()
        found: list[tuple[str, Attributes]] = []
        for _ in self.parse(part, limits.WORKBOOK_PART_BYTES, lambda *tag: found.append(tag)):
            for name, attributes in found:
                yield name, {names[key]: value for key, value in attributes.items()}
            found.clear()


def _plain(part: str) -> str:
    """Excel finds a part whatever its case, slashes and escapes."""
    return unquote(part).replace("\\", "/").lstrip("/").lower()


def _parser(start: Callable[[str, Attributes], None], end: Callable[[str], None]) -> expat.XMLParserType:
    names = _LocalNames()
    depth = 0

    def opened(name: str, attributes: Attributes) -> None:
        nonlocal depth
        depth += 1
        if depth > limits.WORKBOOK_DEPTH:
            raise Unreadable(DAMAGED)
        start(names[name], attributes)

    def closed(name: str) -> None:
        nonlocal depth
        depth -= 1
        end(names[name])

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_entities
    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    return parser


def _refuse_size(what: str, size: int) -> NoReturn:
    raise Unreadable(
        f"{what} unpacks to {size // limits.MB:,} MB, which is over the limit for a workbook. Save it as CSV."
    )


def _refuse_entities(*_: object) -> NoReturn:
    raise Unreadable(DAMAGED)
