"""JSON with exact numbers. What is doubtful becomes an `Unusable`, so that the error can name its field."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from absa_bridge.readers.cells import Unusable
from absa_bridge.readers.limits import BODY_NAMES, JSON_VALUES

TOO_DEEP = "is nested too deeply. Check that it holds payments"
TOO_MANY = f"has more than the limit of {JSON_VALUES:,} values. Split it"
REPEATED = Unusable("", "is given more than once. Keep one.")
_LONGEST_NUMBER = 100
_BLOCK = 65_536


def has_too_many_values(text: str | bytes) -> bool:
    """Without parsing it: a comma or an opening bracket comes before each value of a list or an object."""
    if len(text) <= JSON_VALUES:
        return False
    raw = text.encode(errors="replace") if isinstance(text, str) else text
    # The first count is quicker, and nearly always settles it.
    return _marks(raw) > JSON_VALUES and sum(map(_marks, _outside_quotes(raw))) > JSON_VALUES


def _marks(raw: bytes) -> int:
    return sum(map(raw.count, b",[{"))


def _outside_quotes(raw: bytes) -> Iterator[bytes]:
    """A block at a time, so that millions of short texts take little memory."""
    unescaped = raw.replace(b"\\\\", b"").replace(b'\\"', b"")
    quotes = 0
    for start in range(0, len(unescaped), _BLOCK):
        pieces = unescaped[start : start + _BLOCK].split(b'"')
        yield b"".join(pieces[quotes % 2 :: 2])
        quotes += len(pieces) - 1


def _fraction(literal: str) -> Decimal | Unusable:
    if "e" in literal or "E" in literal:
        return Unusable(literal, "is a number with an exponent. Write all its digits.")
    return Decimal(literal)


def _whole(literal: str) -> int | Unusable:
    if len(literal) > _LONGEST_NUMBER:
        return Unusable(literal, "has too many digits. Check the number.")
    return int(literal)


def _constant(literal: str) -> Unusable:
    return Unusable(literal, "is not a number. Give the real value.")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        counts = Counter(name for name, _ in pairs)
        fields |= {name: REPEATED for name, count in counts.items() if count > 1}
    return fields


def _small_object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | Unusable:
    if len(pairs) > BODY_NAMES:
        return Unusable("", f"has more than the limit of {BODY_NAMES:,} fields. Remove the unknown ones.")
    return _object(pairs)


_decoder = partial(json.JSONDecoder, parse_float=_fraction, parse_int=_whole, parse_constant=_constant)
DECODER = _decoder(object_pairs_hook=_object)
BODY_DECODER = _decoder(object_pairs_hook=_small_object)
