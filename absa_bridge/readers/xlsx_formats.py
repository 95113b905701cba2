"""What a number format makes of a cell's value. A format that shows something else makes it unusable."""

import datetime as dt
import operator
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

from openpyxl.utils.datetime import from_excel

from absa_bridge.readers.cells import WORKBOOK_DIGITS, ForeignAmount, Unusable
from absa_bridge.readers.problems import clipped

NumberReader = Callable[[float], object]

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?[0-9]*\.?[0-9]+)\]")
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_DATE_PART = re.compile(r"[dmyhs]|\[(?:h+|m+|s+)\]", re.IGNORECASE)
# These match an outline: 9 for a digit, @ for the text, and in capitals whatever the format adds.
_RAND = r" *(?:R|ZAR)? *"
_PLAIN_NUMBER = re.compile(rf"\+?{_RAND}(?:9(?:[ ,]*9)*(?:\.9*)?|\.9+|9+(?:[ -]+9+)+|@){_RAND}")
_PLAIN_TEXT = re.compile(f"{_RAND}@{_RAND}")


class Format(NamedTuple):
    number: NumberReader
    text_fault: str | None
    """Why text in this format cannot be used."""


@lru_cache(maxsize=1024)
def read_format(code: str, epoch: dt.datetime) -> Format:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code.strip() or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    fault = (
        f"has the format {clipped(code)}, which shows another currency, other text or another size, "
        "or hides it. Give the cell a plain or a rand format, and check its value."
    )
    for_text = sections[-1] if len(sections) > 3 or "@" in sections[-1] else ["@"]
    readers = [_number_reader(section, epoch, fault) for section in sections[:3]]
    conditions = [next(filter(None, map(_CONDITION.fullmatch, each)), None) for each in sections[:3]]
    # Without conditions, the other sections are for zero and below, which no column takes as money.
    number = partial(_by_condition, conditions, readers, fault) if any(conditions) else readers[0]
    return Format(number, None if _PLAIN_TEXT.fullmatch(_outline(for_text)) else fault)


def _by_condition(
    conditions: list[re.Match[str] | None], readers: list[NumberReader], fault: str, number: float
) -> object:
    for condition, reader in zip(conditions, readers, strict=True):
        if condition is None or _COMPARISONS[condition[1]](number, float(condition[2])):
            return reader(number)
    return _refused(fault, number)


def _number_reader(section: list[str], epoch: dt.datetime, fault: str) -> NumberReader:
    if any(map(_DATE_PART.fullmatch, section)):
        return partial(_date, epoch)
    if "%" in section:
        return _percentage
    if re.fullmatch("00+", "".join(section)):
        return partial(_with_zeros, len(section))
    outline = _outline(section)
    if re.fullmatch(r"9+(?:\.9*)?E\+9+", outline):
        return _scientific
    if _PLAIN_NUMBER.fullmatch(outline):
        return float
    sign = re.sub("[9.,@+ ]", "", outline)
    if _PLAIN_NUMBER.fullmatch(outline.replace(sign, "", 1)):
        return lambda number: ForeignAmount(f"{number:.15g}", fault, number, sign)
    return partial(_refused, fault)


def _outline(section: list[str]) -> str:
    return re.sub(r"\s+", " ", "".join(map(_outline_of, section))).upper()


def _outline_of(token: str) -> str:
    if token in ("0", "#", "?") or token.lower() == "general":
        return "9"
    if token in (".", ",", "@"):
        return token
    if token[0] == "[":  # A colour, a condition, or a currency and its locale as in [$R-1C09].
        added = token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    elif token[0] == "_":
        added = " "
    else:
        added = token[1:] if token[0] in "\\*" else token.strip('"')
    return re.sub("[9.,@]", "?", added)


@lru_cache(maxsize=1024)
def _date(epoch: dt.datetime, number: float) -> object:
    try:
        return from_excel(number, epoch)
    except (OverflowError, ValueError):
        return _refused("is formatted as a date but is none. Change the cell's format.", number)


def _refused(fault: str, number: float) -> Unusable:
    return Unusable(f"{number:.15g}", fault)


def _with_zeros(width: int, number: float) -> object:
    exact = number.is_integer() and 0 <= number < 10**WORKBOOK_DIGITS
    return f"{number:0{width}.0f}" if exact else number


def _percentage(number: float) -> object:
    return Unusable(f"{number * 100:.15g}%", "is a percentage. Change the cell's format and check its value.")


def _scientific(number: float) -> object:
    """Opening a CSV that has 6.20123E+10 gives such a cell, whose lost digits have become zeros."""
    shortened = f"{number:.5E}"
    return shortened if float(shortened) == number else number
