"""Which account a statement is of, and which ids a line may carry.

An id counts only as a whole word, so `D1` is not found in `D10`, `B-D1` or `D1.5`.
"""

import re
from collections.abc import Collection

from absa_bridge.envelopes.statements.tables import Line
from absa_bridge.formats.mt940_file import REFERENCE_LENGTH
from absa_bridge.payments.fields import ID_LENGTH

_WORD = re.compile(r"[\w-]+(?:\.[\w-]+)*")
# An id may hold spaces and slashes itself, so a few words in a row are tried as one.
_MOST_WORDS = 6
# The bank breaks its text here, even inside a word. Some count the tag, which takes four of the first line.
_WIDTH = 65


def account_key(number: str) -> str:
    return re.sub(r"[\s-]", "", number).upper().lstrip("0") or "0"


def account_among(named: str, currency: str, known: Collection[str]) -> str | None:
    """A statement may put the bank's code before the account, and the currency after it."""
    parts = [account_key(part) for part in (named, *reversed(named.split("/")))]
    forms = (form for part in parts for form in (part, part.removesuffix(currency)))
    return next((form for form in forms if form in known), None)


def is_perhaps_cut(reference: str) -> bool:
    return len(reference) == REFERENCE_LENGTH


def words_of_text(line: Line) -> set[str]:
    """All that could be an id, outside our own reference."""
    parts = line.details.split("\n")
    widths = [(_WIDTH, _WIDTH - 4), *[(_WIDTH,)] * (len(parts) - 1)]
    unwrapped = "".join(
        part if len(part) in full else f"{part}\n" for part, full in zip(parts, widths, strict=True)
    )
    texts = {line.bank_reference, line.supplement, unwrapped, "".join(parts)}
    return {word for text in texts for word in words_in(text)}


def words_in(text: str) -> set[str]:
    found = list(_WORD.finditer(text))
    runs = (
        text[first.start() : last.end()]
        for index, first in enumerate(found)
        for last in found[index : index + _MOST_WORDS]
    )
    return {one for one in (*runs, *text.split(), text.strip()) if 0 < len(one) <= ID_LENGTH}


def longest(ids: Collection[str]) -> list[str]:
    """Without any that is only part of another."""
    return sorted(one for one in ids if not any(one != other and one in other for other in ids))
