"""Records from and to binary streams, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import IO

from fixed_width.errors import RecordError
from fixed_width.record import Record

LONGEST_LINE = 65_536

_CHUNK = 65_536
_BATCH = 500
_FILLING = " \r\x1a"
_BYTE_ORDER_MARK = "\xef\xbb\xbf"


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

    def blocks(self) -> Iterator[Iterable[str]]:
        """All lines, blank ones too, a few hundred at a time."""
        count = 0
        while chunk := self._stream.read(_CHUNK):
            text = self.unended + chunk.decode("latin-1")
            if not count:
                text = text.removeprefix(_BYTE_ORDER_MARK)
            lines = text.split("\n")
            self.unended = lines.pop()
            count += len(lines)
            yield map(str.rstrip, lines, repeat(_FILLING))
            if len(self.unended) > LONGEST_LINE:
                raise LineTooLong(f"the line has not ended after {LONGEST_LINE:,} characters", line=count + 1)
        yield [self.unended.rstrip(_FILLING)]


class Writer:
    """Writes records with CRLF after each, counts them, and gives an error its line."""

    def __init__(self, stream: IO[bytes]) -> None:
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
