"""Rand as people write them, to cents.

>>> cents("R 1 234,56")
123456
"""

import re

from absa_bridge.money import rand
from absa_bridge.readers.cells import BadValue, Unusable, text

MOST_CENTS = 99_999_999_999
MOST_TOTAL_CENTS = 10**18 - 1  # fits the database's integers
IS_ZERO = "is zero. Give an amount above 0, or leave this one out."

_MEANT_DECIMALS = 6
_WANTED = "an amount in rand, such as 1234.56"
_CURRENCY = re.compile(r"^(?:ZAR|R) ?| ?(?:ZAR|R)$", re.IGNORECASE)
# 1000,000 is how a million gets typed, where 1000.000 is how a database writes a thousand.
_AMBIGUOUS = re.compile(r"(?:[1-9][0-9]{0,2}\.|[1-9][0-9 ]*,)[0-9]{3}")
_PLAIN = re.compile(r"(?P<whole>[0-9]*)(?:[.,](?P<part>[0-9]+))?")
_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<mark>[ ,.'’])[0-9]{3}(?:(?P=mark)[0-9]{3})*)"
    r"(?:(?!(?P=mark))[.,](?P<part>[0-9]+))?"
)
_EXPONENT = re.compile(r"[0-9.,]+[Ee][+-]?[0-9]+")
_NEGATIVE = re.compile(r"^[-−(]|-$")


def cents(value: object) -> int:
    """One payment's amount."""
    return _cents_up_to(value, MOST_CENTS, "Split it into several payments.")


def total_cents(value: object) -> int:
    """The sum of many payments."""
    return _cents_up_to(value, MOST_TOTAL_CENTS, "Check the figure.")


def as_rand(cell: object) -> object:
    """A cell that holds cents, as one that holds rand."""
    try:
        digits = text(cell, _WANTED)
    except BadValue:
        return cell
    if not (digits.isascii() and digits.isdigit()):
        return Unusable(
            digits, "is not a whole number of cents above 0, as the layout says that amounts are."
        )
    return f"{digits[:-2] or 0}.{digits[-2:]:0>2}"


def _cents_up_to(value: object, most: int, remedy: str) -> int:
    whole, part = _whole_and_part(value)
    if part[2:].strip("0"):
        raise BadValue("has more than two decimals, and is never rounded. Round it to cents yourself.")
    amount = int(whole + part[:2].ljust(2, "0"))
    if amount == 0:
        raise BadValue(IS_ZERO)
    if amount > most:
        raise BadValue(f"is more than the limit of {rand(most)}. {remedy}")
    return amount


def _whole_and_part(value: object) -> tuple[str, str]:
    if isinstance(value, float):
        # A subtraction leaves binary noise: 9204.80 - 8310.35 is 894.4499999999989.
        value = round(value, _MEANT_DECIMALS) or 0.0
    spaced = " ".join(text(value, _WANTED).split())
    figure = _CURRENCY.sub("", spaced, count=1).removeprefix("+")
    if isinstance(value, str) and _AMBIGUOUS.fullmatch(figure):
        raise BadValue(
            "could mean thousands, or more than two decimals. Write it with two decimals, such as 1234.00."
        )
    found = _PLAIN.fullmatch(figure) or _GROUPED.fullmatch(figure)
    if figure and found:
        return "".join(filter(str.isdigit, found["whole"])), found["part"] or ""
    if _NEGATIVE.search(figure):
        raise BadValue("is negative. Give an amount above 0; the kind says which way the money goes.")
    if _EXPONENT.fullmatch(figure):
        raise BadValue("has an exponent, so digits may have been lost. Write all its digits.")
    raise BadValue(f"is not an amount. Give {_WANTED}.")
