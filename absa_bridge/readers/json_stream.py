"""The values in a JSON file, one at a time, however long the file's list is."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from absa_bridge.readers import limits
from absa_bridge.readers.exact_json import DECODER, TOO_DEEP, TOO_MANY, has_too_many_values
from absa_bridge.readers.problems import Unreadable, shown

TOO_LONG = (
    f"is longer than the limit of {limits.JSON_VALUE_LENGTH:,} characters for one object. "
    "Split the request, or give its payments as a list of flat rows"
)
_BLOCK = 250_000
_SPACE = re.compile(r"[ \t\r\n]*")
_CUT_TOKEN = 12  # the longest token that fails at its start when it is cut is an escaped surrogate pair


class JsonStream:
    """Yields each value at the top of the file or, of a list there, each item."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._lines_before = 0

    def __iter__(self) -> Iterator[Any]:
        while sign := self._peek():
            if sign == "[":
                yield from self._items()
            else:
                yield self._value()

    def _items(self) -> Iterator[Any]:
        self._at += 1
        if self._peek() != "]":
            yield self._value()
            while self._peek() == ",":
                self._at += 1
                yield self._value()
        if self._peek() != "]":
            raise self._invalid("Expecting ',' or ']'", self._at)
        self._at += 1

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise Unreadable(f"the value in line {self._line(self._at)} {TOO_DEEP}.") from None
            except json.JSONDecodeError as error:
                cut = error.pos >= len(self._text) - _CUT_TOKEN or error.msg.startswith("Unterminated")
                failure = self._invalid(error.msg, error.pos)
                if not (cut and self._read_more()):
                    raise failure from None
            else:
                self._at = end
                return value

    def _peek(self) -> str:
        """The next character that is not white space, or nothing at the file's end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _read_more(self) -> bool:
        kept = len(self._text) - self._at
        if kept >= limits.JSON_VALUE_LENGTH:
            raise Unreadable(f"the value in line {self._line(self._at)} {TOO_LONG}.")
        if has_too_many_values(self._text[self._at :]):
            raise Unreadable(f"the value in line {self._line(self._at)} {TOO_MANY}.")
        # Doubling keeps the repeated attempts at one long value linear.
        more = self._file.read(min(max(_BLOCK, kept), limits.JSON_VALUE_LENGTH - kept))
        self._lines_before = self._line(self._at) - 1
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _line(self, at: int) -> int:
        return self._lines_before + self._text.count("\n", 0, at) + 1

    def _invalid(self, cause: str, at: int) -> Unreadable:
        near = shown(self._text[max(at - 20, 0) : at + 20].strip())
        where = f"line {self._line(at)}, near {near}" if at < len(self._text) else "its end"
        return Unreadable(
            f"it is not valid JSON at {where}: {cause.removesuffix(' at')}. Correct it, or export it again."
        )
