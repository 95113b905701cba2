"""The kinds of field. Positions are counted from 1, as layouts give them.

A field is data: the patterns that its columns must match, and the Python expressions that convert
them. `generate` joins those into one function for each record, because a call for each field would
cost more than all the rest of the work.
"""

import datetime
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Generic, Self, TypeVar, overload

T = TypeVar("T")

_PRINTABLE = "[ -~]"


class Field(Generic[T]):
    rule: str
    """What a value must be, to follow the words "is not"."""

    read_pattern: str
    write_pattern: str

    read_code: str
    write_code: str
    """Expressions in `{value}` and `{field}`. The second never gives less than the field's width, so
    a value that is too long always shows in the length of the record."""

    def __init__(self, start: int, length: int, *, default: T | None = None) -> None:
        if start < 1 or length < 1:
            raise TypeError("A field starts at column 1 or later and is at least 1 wide")
        self.offset = start - 1
        self.end = self.offset + length
        self.length = length
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, record: None, owner: type) -> Self: ...
    @overload
    def __get__(self, record: object, owner: type) -> T: ...
    def __get__(self, record: object, owner: type) -> Any:
        # A parsed record's own attributes hide this; it gives them their types.
        return self

    @property
    def place(self) -> str:
        columns = f"column {self.end}" if self.length == 1 else f"columns {self.offset + 1}-{self.end}"
        return f"{self.name} ({columns})"

    def cut(self, record: str) -> str:
        """The field's columns, unchecked."""
        return record[self.offset : self.end]


class Text(Field[str]):
    """Printable ASCII, filled with spaces on the right. `alphabet` narrows what may be written."""

    read_code = "{value}.rstrip()"

    def __init__(self, start: int, length: int, *, default: str | None = None, alphabet: str = "") -> None:
        super().__init__(start, length, default=default)
        if not (alphabet.isascii() and alphabet.isprintable()):
            raise TypeError("An alphabet holds only printable ASCII")
        allowed = f"[ {re.escape(alphabet)}]" if alphabet else _PRINTABLE
        self.rule = f"text of at most {length} permitted characters"
        self.read_pattern = f"{_PRINTABLE}{{{length}}}"
        self.write_pattern = f"{allowed}{{{length}}}"
        self.write_code = f"{{value}}.ljust({length})"


class FreeText(Text):
    """Text that others typed. An odd character is read as `?`, so that it cannot spoil a whole file."""

    read_code = "{field}.odd.sub('?', {value}).rstrip()"
    odd = re.compile("[^ -~]")

    def __init__(self, start: int, length: int, *, default: str | None = None) -> None:
        super().__init__(start, length, default=default)
        self.read_pattern = f".{{{length}}}"


class Constant(Text):
    """Always the same text. A record with another is refused."""

    def __init__(self, start: int, text: str) -> None:
        super().__init__(start, len(text), default=text.rstrip())
        self.rule = repr(text)
        self.read_pattern = self.write_pattern = re.escape(text)


class _Numeric(Field[T]):
    def __init__(self, start: int, length: int, *, default: T | None = None) -> None:
        super().__init__(start, length, default=default)
        self.read_pattern = self.write_pattern = f"[0-9]{{{length}}}"


class Number(_Numeric[int]):
    """A whole number from 0 up, filled with zeros on the left."""

    read_code = "int({value})"

    def __init__(self, start: int, length: int, *, default: int | None = None) -> None:
        super().__init__(start, length, default=default)
        self.rule = f"a number of at most {length} digits"
        # Only an int has a repr of bare digits: a float, a bool or a string fails the pattern.
        self.write_code = f"repr({{value}}).zfill({length})"


class Signed(Field[int]):
    """`+` or `-`, then digits. The length includes the sign."""

    read_code = "int({value})"

    def __init__(self, start: int, length: int, *, default: int | None = None) -> None:
        super().__init__(start, length, default=default)
        self.rule = f"a sign and at most {length - 1} digits"
        self.read_pattern = self.write_pattern = f"[+-][0-9]{{{length - 1}}}"
        self.write_code = f"(('+' if {{value}} >= 0 else '') + repr({{value}})).zfill({length})"


class Digits(_Numeric[str]):
    """A code that fills its field, such as "00023". Its zeros are part of it."""

    read_code = "{value}"

    def __init__(self, start: int, length: int, *, default: str | None = None) -> None:
        super().__init__(start, length, default=default)
        self.rule = f"{length} digits"
        self.write_code = f"{{value}}.ljust({length})"


class Identifier(_Numeric[str]):
    """Digits that name something, as a string. Zeros on the left are filling, and are not read."""

    read_code = "({value}.lstrip('0') or '0')"

    def __init__(self, start: int, length: int, *, default: str | None = None) -> None:
        super().__init__(start, length, default=default)
        self.rule = f"1 to {length} digits"
        self.write_code = f"({{value}}.lstrip('0') or {{value}}[:1] or ' ').zfill({length})"


class Date(_Numeric[datetime.date]):
    """YYYYMMDD in 8 columns, or YYMMDD of the years 2000 to 2099 in 6."""

    read_code = "{field}.decode({value})"
    write_code = "{field}.encode({value})"

    def __init__(self, start: int, length: int) -> None:
        if length not in (6, 8):
            raise TypeError("A date is 6 or 8 wide")
        super().__init__(start, length)
        self.century = "20" if length == 6 else ""
        self.rule = "a date from 2000 to 2099, as YYMMDD" if self.century else "a date, as YYYYMMDD"
        # A file repeats a few dates many times.
        self.decode = lru_cache(maxsize=64)(self._decode)

    def _decode(self, text: str) -> datetime.date:
        return datetime.date.fromisoformat(self.century + text)

    def encode(self, day: datetime.date) -> str:
        text = f"{day.year:04}{day.month:02}{day.day:02}"
        return text.removeprefix(self.century)


class Choice(Field[T]):
    """One of a few codes, each standing for a value."""

    read_code = "{field}.values[{value}]"
    write_code = "{field}.codes[{value}]"

    def __init__(self, start: int, values: Mapping[str, T], *, default: T | None = None) -> None:
        super().__init__(start, max(map(len, values)), default=default)
        self.values = {code.ljust(self.length): value for code, value in values.items()}
        self.codes = {value: code for code, value in self.values.items()}
        self.rule = " or ".join(map(repr, values))
        self.read_pattern = self.write_pattern = f"(?:{'|'.join(map(re.escape, self.values))})"
