"""A payout's values. Each function returns the cleaned value or raises `BadValue`."""

import re

import pycountry
from schwifty import IBAN, exceptions

from absa_bridge.money import NO_MINOR_UNIT
from absa_bridge.readers.cells import BadValue, exact_text, text

MOST_CENTS = 100_000_000
REFERENCE_LENGTH = 140

_IN_MINOR_UNITS = "a whole number in the currency's minor unit, such as 1999 for EUR 19.99"
# One comma or point may be a decimal mark, so only two or more are taken to group thousands.
_WHOLE = re.compile(
    r"[0-9]+|[1-9][0-9]{0,2}(?:(?:[\s'’][0-9]{3})+|(?:,[0-9]{3}){2,}|(?:\.[0-9]{3}){2,})",
)
_UNSENDABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_IBAN_FAULTS: dict[type[Exception], str] = {
    exceptions.InvalidChecksumDigits: "fails its check digits, so a character is wrong",
    exceptions.InvalidLength: "is too long or too short for an IBAN of its country",
    exceptions.InvalidCountryCode: "does not start with a country that has IBANs",
}


def iban(value: object) -> str:
    """In capitals, without spaces."""
    given = "".join(text(value, "an IBAN").split()).replace("-", "")
    try:
        # Capitals of other letters can be ASCII, and would pass for what nobody typed.
        if given.isascii():
            return str(IBAN(given))
        fault = None
    except exceptions.SchwiftyException as error:
        fault = _IBAN_FAULTS.get(type(error))
    raise BadValue(f"{fault or 'is not an IBAN'}. Check it with the beneficiary.")


def amount_cents(value: object) -> int:
    figure = exact_text(value, _IN_MINOR_UNITS)
    if not _WHOLE.fullmatch(figure):
        raise BadValue(f"is not plain digits. Give {_IN_MINOR_UNITS}.")
    number = int("".join(filter(str.isdigit, figure)))
    if not 1 <= number <= MOST_CENTS:
        raise BadValue(f"is outside the limits. Give 1 to {MOST_CENTS:,}, in the currency's minor unit.")
    return number


def currency(value: object) -> str:
    wanted = "an ISO 4217 code, such as EUR"
    code = text(value, wanted).upper()
    if pycountry.currencies.get(alpha_3=code) is None or code in NO_MINOR_UNIT:
        raise BadValue(f"is not a currency that can be paid. Give {wanted}.")
    return code


def reference(value: object) -> str:
    found = exact_text(value, "a reference that the beneficiary will recognise")
    # Pasted text brings spaces that look like ours, and that banks refuse.
    found = re.sub("[\u00a0\u2007\u202f]", " ", found)
    if _UNSENDABLE.search(found):
        raise BadValue("has a line break, a tab or another character that cannot be printed. Remove it.")
    if len(found) > REFERENCE_LENGTH:
        raise BadValue(f"has {len(found)} characters. Shorten it to {REFERENCE_LENGTH}.")
    return found
