"""One function for each kind of value. It returns the cleaned value or raises `BadValue`.

>>> branch_code("51001"), account_number("00 1234-5678"), kind(" Debit Order")
('051001', '0012345678', 'debit_order')
"""

import re
import unicodedata
from collections.abc import Callable
from typing import TypeVar

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.charset import bank_text
from absa_bridge.formats.codes import ACCOUNT_TYPES
from absa_bridge.formats.common import ENQUIRY_ACCOUNT_DIGITS, Kind
from absa_bridge.readers.amounts import cents, total_cents
from absa_bridge.readers.cells import AS_TEXT, WORKBOOK_DIGITS, BadValue, exact_text, is_blank, text, trim
from absa_bridge.readers.dates import day

__all__ = [
    "BadValue",
    "account_name",
    "account_number",
    "account_type",
    "bank_name",
    "branch_code",
    "cents",
    "day",
    "identifier",
    "kind",
    "reference",
    "total_cents",
]

ID_LENGTH = 64
NAME_LENGTH = 30
REFERENCE_LENGTH = 20
ACCOUNT_DIGITS = 20
DEFAULT_ACCOUNT_TYPE = int(ACCOUNT_TYPES["current"])

_KINDS: dict[str, Kind] = {"eft": "eft", "debitorder": "debit_order"}
_TYPES = {spelling: int(digit) for name, digit in ACCOUNT_TYPES.items() for spelling in (name, str(digit))}
_WORD_BREAKS = re.compile(r"[\s_-]+")
_CONTROLS = re.compile(r"\r\n|[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# No line break or tab: those stand between two numbers.
_DIGIT_GROUPS = re.compile(r"[0-9]+(?:[ \xa0\u2000-\u200a\u202f\-\u2010-\u2013]+[0-9]+)*")
_COMPANY = re.compile("(18|19|20)[0-9]{10}")
_KEPT_AS_TEXT = re.compile(r"""^(?:'(.*)|="(.*)")$""")
_NEEDLESS_DECIMALS = re.compile(rf"^([0-9]{{1,{WORKBOOK_DIGITS}}})\.00?$")

Value = TypeVar("Value")


def identifier(value: object) -> str:
    """An id, or the name of a request, an account or a profile."""
    found = exact_text(value, "an id or a name")
    if isinstance(value, float) and not found.isdigit():
        raise BadValue(f"is a number that a workbook may have changed, as it makes 1.1 of 1.10. {AS_TEXT}")
    # Two ids that look the same must be the same, or a file that is saved again would pay again.
    found = unicodedata.normalize("NFC", found).replace("\xa0", " ")
    if not found.isprintable():
        raise BadValue("has a line break, a tab or another character that cannot be printed. Remove it.")
    if len(found) > ID_LENGTH:
        raise BadValue(f"has {len(found)} characters. Use at most {ID_LENGTH}.")
    return found


def kind(value: object) -> Kind:
    word = _word(value, "eft or debit_order")
    if word not in _KINDS:
        raise BadValue("is not a kind of payment. Give eft or debit_order.")
    return _KINDS[word]


def account_type(value: object) -> int:
    """The bank's digit. An empty value means a current account."""
    if is_blank(value):
        return DEFAULT_ACCOUNT_TYPE
    wanted = f"one of {', '.join(ACCOUNT_TYPES)}, or the bank's digit for it"
    word = _NEEDLESS_DECIMALS.sub(r"\1", _word(value, wanted).removesuffix("account"))
    if word not in _TYPES or str(value).lstrip().startswith("-"):
        raise BadValue(f"is not a type of account. Give {wanted}.")
    return _TYPES[word]


def branch_code(value: object) -> str:
    """Six digits. Spreadsheets drop leading zeros, of which a branch code has up to three."""
    digits = _digits(value, "a branch code of six digits")
    if not 3 <= len(digits) <= 6:
        raise BadValue("does not have six digits. Give the whole branch code and nothing else.")
    return digits.zfill(6)


def account_number(value: object) -> str:
    digits = _digits(value, f"an account number of up to {ACCOUNT_DIGITS} digits")
    if len(digits) > ACCOUNT_DIGITS:
        raise BadValue(f"has {len(digits)} digits, and the bank takes {ACCOUNT_DIGITS}. Check the number.")
    return digits


def verifiable_account(value: object) -> str:
    digits = account_number(value)
    if len(digits.lstrip("0")) > ENQUIRY_ACCOUNT_DIGITS:
        raise BadValue(f"has more than the {ENQUIRY_ACCOUNT_DIGITS} digits that the bank can verify.")
    return digits


def id_number(value: object) -> str:
    """A person's, or the number of a company, trust or passport. Without spaces, slashes and hyphens."""
    wanted = "an ID number of 13 digits, or a registration number such as 2001/123456/07"
    given = _NEEDLESS_DECIMALS.sub(r"\1", _KEPT_AS_TEXT.sub(r"\1\2", exact_text(value, wanted)))
    found = re.sub(r"[\s/-]", "", given)
    if not re.fullmatch("(?=.*[1-9])[0-9A-Za-z]{5,13}", found):
        raise BadValue(f"is not an ID or registration number. Give {wanted}.")
    if found.isdigit() and "/" not in given and not _COMPANY.fullmatch(found):
        if len(found) != 13:
            raise BadValue(f"has {len(found)} digits. A spreadsheet may have dropped zeros. Give {wanted}.")
        # Luhn's check: every second digit is doubled, and the digits of all are added.
        if sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(found)) % 10:
            raise BadValue("fails its check digit, so a digit is wrong. Check it against the ID document.")
    return found.upper()


def initials(value: object) -> str:
    """The first three letters, which is all that the bank takes."""
    if is_blank(value):
        return ""
    letters = re.sub(r"[ .,-]", "", bank_text(text(value, "initials")))
    if not letters.isalpha():
        raise BadValue("has something other than letters. Give initials such as JP.")
    return letters[:3]


def reference(value: object) -> str:
    """As it is written to the bank."""
    written = bank_text(exact_text(value, "a reference that the other party will recognise"))
    if not written:
        raise BadValue("has no character that the bank takes. Use letters and digits.")
    if len(written) > REFERENCE_LENGTH:
        raise BadValue(
            f"has {len(written)} characters as written to the bank. Shorten it to {REFERENCE_LENGTH}."
        )
    return written


def account_name(value: object) -> str:
    """The name as given, with spaces for control characters. `bank_name` is what the bank gets."""
    name = text(value, "the account holder's name")
    if not name.isprintable():
        if _SURROGATE.search(name):
            raise BadValue("has a broken character. Type the name again.")
        name = trim(_CONTROLS.sub(" ", name))
    if not bank_text(name):
        raise BadValue("has no character that the bank takes. Write the name in letters.")
    return name


def bank_name(name: str) -> str:
    return bank_text(name)[:NAME_LENGTH]


def unpaid_code(given: str) -> str:
    """The bank's reason for an unpaid, with or without its leading zeros."""
    if not re.fullmatch("[0-9]{1,3}", given.strip()):
        raise InvalidInput(f"A reason has three digits, such as 002, and {given!r} has not.", code="bad_code")
    return given.strip().zfill(3)


def _word(value: object, wanted: str) -> str:
    return _WORD_BREAKS.sub("", text(value, wanted)).lower()


def _digits(value: object, wanted: str) -> str:
    found = exact_text(value, wanted)
    if not (found.isascii() and found.isdigit()):
        # '0123 and ="0123" are how exports keep a spreadsheet from dropping zeros.
        found = _NEEDLESS_DECIMALS.sub(r"\1", _KEPT_AS_TEXT.sub(r"\1\2", found))
        if not _DIGIT_GROUPS.fullmatch(found):
            raise BadValue(f"has something other than digits, spaces and hyphens. Give {wanted}.")
        found = "".join(filter(str.isdigit, found))
    if not found.strip("0"):
        raise BadValue(f"is all zeros. Give {wanted}.")
    return found


def typed(read: Callable[[object], Value], name: str, given: str) -> Value:
    """One value that a person typed, where there is no row to name in the refusal."""
    try:
        return read(given)
    except BadValue as error:
        raise InvalidInput(f"The {name.replace('_', ' ')} {given!r} {error}", code="bad_value") from None
