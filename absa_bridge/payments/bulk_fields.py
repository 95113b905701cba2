"""Checks of a whole column at once, for values that need no cleaning.

Each returns just what the function of the same name in `values` would for every cell, or None to leave the
column to that function.
"""

import re
from collections.abc import Sequence
from typing import Any

from absa_bridge.formats.charset import CHARACTERS, bank_lines
from absa_bridge.payments import fields
from absa_bridge.readers.limits import FIELD_LENGTH


def _every_line(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern}\n)*")


_BANK = f"[a-z{re.escape(CHARACTERS)}]"
_IDS = _every_line(rf"[A-Za-z0-9][ -*,-~]{{0,{fields.ID_LENGTH - 1}}}(?<! )")
_BRANCHES = _every_line("(?!000000)[0-9]{6}")
_ACCOUNTS = _every_line(f"(?!0*\n)[0-9]{{1,{fields.ACCOUNT_DIGITS}}}")
_AMOUNTS = _every_line("[0-9]{1,9}[.,][0-9]{2}")
_REFERENCES = _every_line(f"[A-Za-z0-9]{_BANK}{{0,{fields.REFERENCE_LENGTH - 1}}}(?<! )")
_LETTERS = "A-Za-zÀ-ÖØ-öø-ž"
_NAMES = _every_line(f"[{_LETTERS}0-9][ -~’{_LETTERS}]{{0,{FIELD_LENGTH - 1}}}(?<! )")


def identifier(cells: Sequence[Any]) -> Sequence[str] | None:
    return cells if _lines(cells, _IDS) else None


def account_name(cells: Sequence[Any]) -> Sequence[str] | None:
    return cells if _lines(cells, _NAMES) else None


def branch_code(cells: Sequence[Any]) -> Sequence[str] | None:
    return cells if _lines(cells, _BRANCHES) else None


def account_number(cells: Sequence[Any]) -> Sequence[str] | None:
    return cells if _lines(cells, _ACCOUNTS) else None


def cents(cells: Sequence[Any]) -> Sequence[int] | None:
    lines = _lines(cells, _AMOUNTS)
    if not lines:
        return None
    amounts = list(map(int, lines.replace(".", "").replace(",", "").split()))
    return amounts if all(amounts) else None


def reference(cells: Sequence[Any]) -> Sequence[str] | None:
    return _upper(_lines(cells, _REFERENCES))


def bank_name(cells: Sequence[Any]) -> Sequence[str] | None:
    names = bank_lines("\n".join(cells))
    return [name[: fields.NAME_LENGTH] for name in names] if len(names) == len(cells) else None


def _upper(lines: str | None) -> list[str] | None:
    return lines.upper().splitlines() if lines and "  " not in lines else None


def _lines(cells: Sequence[Any], pattern: re.Pattern[str]) -> str | None:
    """The cells as lines, if they are all text of one line that fits the pattern."""
    try:
        lines = "\n".join(cells) + "\n"
    except TypeError:
        return None
    return lines if lines.count("\n") == len(cells) and pattern.fullmatch(lines) else None
