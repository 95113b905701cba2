"""Records from and to binary streams, in constant memory."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import IO, Protocol

from fixed_width.errors import RecordError
from fixed_width.record import Record

LONGEST_LINE = 65_536

_CHUNK = 65_536
_BATCH = 500
_FILLING = b" \r\n\x1a"
# A bare `rstrip` is quicker, and differs from stripping the filling only over these.
_RARE = b"\t\v\f\x1a"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class LineTooLong(RecordError):
    """A line went on past any record's length, so reading stopped."""


class Lines:
    """A stream's records, without line ends, trailing spaces, Ctrl-Z or an editor's byte order mark.

    One byte is one column, so a byte outside ASCII comes through for its field to refuse.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.unended = ""
        """What has been read since the last line feed, just as it stands."""

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number."""
        return filter(itemgetter(1), enumerate(chain.from_iterable(self.blocks()), 1))

    def runs(self, alike: int) -> Iterator[tuple[int, list[str]]]:
        """The same lines in lists, each with the number of its first.

        Those of a list follow one another, and are the same in their first `alike` columns.
        """
        number = 1
        for block in self.blocks():
            for opening, lines in groupby(block, itemgetter(slice(alike))):
                run = list(lines)
                if opening:
                    yield number, run
                number += len(run)

    def blocks(self) -> Iterator[Iterable[str]]:
        """All lines, blank ones too, a few hundred at a time."""
        return (map(bytes.decode, block, repeat("latin-1")) for block in self.byte_blocks())

    def byte_blocks(self) -> Iterator[Iterable[bytes]]:
        """`blocks`, not decoded."""
        count, unended = 0, b""
        while chunk := self._stream.read(_CHUNK):
            content = unended + chunk
            if not count:
                content = content.removeprefix(_BYTE_ORDER_MARK)
            # Twice as quick as `split`.
            lines = BytesIO(content).readlines()
            unended = lines.pop() if lines and not content.endswith(b"\n") else b""
            self.unended = unended.decode("latin-1")
            count += len(lines)
            filling = _FILLING if any(byte in content for byte in _RARE) else None
            yield map(bytes.rstrip, lines, repeat(filling))
            if len(unended) > LONGEST_LINE:
                raise LineTooLong(f"the line has not ended after {LONGEST_LINE:,} characters", line=count + 1)
        yield [unended.rstrip(_FILLING)]


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Writer:
    """Writes records with CRLF after each, counts them, and gives an error its line."""

    def __init__(self, stream: Sink) -> None:
        self._stream = stream
        self.count = 0

    def add(self, record: type[Record], /, **values: object) -> None:
        self.extend(record.format(**each) for each in [values])

    def extend(self, records: Iterable[str]) -> None:
        """Writes records that are formatted as they are drawn from `records`."""
        records = iter(records)
        while batch := self._draw(records):
            self._stream.write(("\r\n".join(batch) + "\r\n").encode("ascii"))
            self.count += len(batch)

    def _draw(self, records: Iterator[str]) -> list[str]:
        batch: list[str] = []
        try:
            batch.extend(islice(records, _BATCH))
        except RecordError as error:
            error.line = self.count + len(batch) + 1
            raise
        return batch
