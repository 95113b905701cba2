"""JSON with exact numbers. What is doubtful becomes an `Unusable`, so that the error can name its field."""

import json
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from absa_bridge.readers.cells import Unusable
from absa_bridge.readers.limits import (
    BODY_DIFFERENT_NAMES,
    BODY_NAMES,
    BODY_OBJECTS,
    BODY_VALUES,
    JSON_VALUES,
)

TOO_DEEP = "is nested too deeply. Check that it holds payments"
TOO_MANY = f"has more than the limit of {JSON_VALUES:,} values. Split it"
REPEATED = Unusable("", "is given more than once. Keep one.")
_LONGEST_NUMBER = 100
_BLOCK = 65_536


def has_too_many_values(text: str) -> bool:
    """Without parsing it: a comma or an opening bracket comes before each value of a list or an object."""
    return len(text) > JSON_VALUES and _has_more(text.encode(errors="replace"), b",[{", JSON_VALUES)


def excess(body: bytes) -> str | None:
    """What it has too much of to be parsed within the memory, if anything. The text follows "The body"."""
    if _has_more(body, b",[{", BODY_VALUES):
        return f"has more than the limit of {BODY_VALUES:,} values. Split it"
    if _has_more(body, b"[{", BODY_OBJECTS):
        return f"has more than the limit of {BODY_OBJECTS:,} lists and objects. Split it"
    if body.count(b":") > BODY_DIFFERENT_NAMES and _has_too_many_names(body):
        return f"has more than the limit of {BODY_DIFFERENT_NAMES:,} different field names. Correct them"
    return None


def _has_more(raw: bytes, marks: bytes, limit: int) -> bool:
    # The first count is quicker, and nearly always settles it.
    if sum(map(raw.count, marks)) <= limit:
        return False
    outside_quotes = (b"".join(pieces[::2]) for pieces in _split_at_quotes(raw))
    return sum(sum(map(block.count, marks)) for block in outside_quotes) > limit


def _has_too_many_names(raw: bytes) -> bool:
    names: set[bytes] = set()
    for pieces in _split_at_quotes(raw):
        names.update(text for text, after in zip(pieces[1::2], pieces[2::2], strict=False) if b":" in after)
        if len(names) > BODY_DIFFERENT_NAMES:
            return True
    return False


def _split_at_quotes(raw: bytes) -> Iterator[list[bytes]]:
    """Odd pieces are in quotes. A block at a time, so that millions of short texts take little memory."""
    unescaped = raw.replace(b"\\\\", b"\1").replace(b'\\"', b"\2")
    in_quotes = False
    for start in range(0, len(unescaped), _BLOCK):
        pieces = (b'"' * in_quotes + unescaped[start : start + _BLOCK]).split(b'"')
        yield pieces
        in_quotes = len(pieces) % 2 == 0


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
