"""What a cell or a JSON field can hold, and how to read it as text.

A `float` is always a workbook's number. JSON's numbers are `int` or `Decimal`.
"""

import datetime as dt
import math
import re
from dataclasses import dataclass
from decimal import Decimal

from absa_bridge.readers.limits import FIELD_LENGTH

WORKBOOK_DIGITS = 15
AS_TEXT = "Format the column as text, enter the value again and save."

_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|CALC!|ERROR!|#+)")
_SHORTENED = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+")
# White space, and what is invisible and comes along when text is pasted or files are joined.
_PADDING = (
    " \t\n\r\v\f\x1a\x85\xa0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u200b"
    "\u200e\u200f\u2028\u2029\u202a\u202c\u202d\u202f\u205f\u2060\u3000\ufeff"
)
# Other currencies are known by their ISO codes only. "K" and "M" are left out, because they also mean sizes.
_SIGNS = {
    "$": "USD AUD CAD HKD MXN NAD NZD SGD",
    "US$": "USD",
    "N$": "NAD",
    "€": "EUR",
    "£": "GBP EGP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₦": "NGN",
    "GH₵": "GHS",
    "KSH": "KES",
    "P": "BWP",
    "KR": "DKK NOK SEK",
    "ZŁ": "PLN",
}


class BadValue(ValueError):
    """Its text follows the value in a message: what is wrong, and then the remedy."""


@dataclass(frozen=True, slots=True)
class Unusable:
    """A value that its reader found fault with. That matters only if its column is used."""

    given: str
    why: str

    def __str__(self) -> str:
        return self.given


@dataclass(frozen=True)
class ForeignAmount(Unusable):
    """A workbook's number that its format shows with a sign other than the rand's."""

    number: float
    sign: str

    def in_currency(self, code: object) -> object:
        """The number, if the sign is this currency's."""
        code = trim(str(code)).upper()
        return self.number if self.sign == code or code in _SIGNS.get(self.sign, "").split() else self


def trim(value: str) -> str:
    return value.strip(_PADDING)


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not trim(value))


def text(value: object, wanted: str) -> str:
    """The trimmed text of a cell that must hold text or a number. `wanted` is such as "an amount"."""
    if isinstance(value, str):
        found = trim(value)
    elif isinstance(value, Unusable):
        raise BadValue(value.why)
    elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        found = _number_text(value, wanted)
    elif value is None:
        found = ""
    elif isinstance(value, dt.date | dt.time):
        raise BadValue(f"is a date or a time, not {wanted}. {AS_TEXT}")
    else:
        raise BadValue(f"is neither text nor a number. Give {wanted}.")
    if not found:
        raise BadValue(f"is empty. Give {wanted}.")
    if len(found) > FIELD_LENGTH:
        raise BadValue(f"is longer than the limit of {FIELD_LENGTH:,} characters. Give {wanted}.")
    if found[0] == "#" and _SPREADSHEET_ERROR.fullmatch(found):
        raise BadValue("is a spreadsheet's error. Correct the formula or widen the column, and save again.")
    return found


def exact_text(value: object, wanted: str) -> str:
    """As `text`, where every digit counts and a spreadsheet may have lost some."""
    found = text(value, wanted)
    if isinstance(value, float) and abs(value) >= 10**WORKBOOK_DIGITS:
        raise BadValue(
            f"is a number of more than the {WORKBOOK_DIGITS} digits that a workbook keeps. {AS_TEXT}"
        )
    if "+" in found and _SHORTENED.fullmatch(found):
        raise BadValue(f"was shortened by a spreadsheet. {AS_TEXT}")
    return found


def _number_text(number: int | float | Decimal, wanted: str) -> str:
    if isinstance(number, float):
        if not math.isfinite(number):
            raise BadValue(f"is not a number. Give {wanted}.")
        # Digits after the 15th are binary noise that no spreadsheet shows: 0.1 + 0.2 is 0.3 there.
        return format(Decimal(f"{number:.{WORKBOOK_DIGITS}g}"), "f")
    # `str` refuses a very long int, and a Decimal's exponent stays visible.
    return str(Decimal(number))
