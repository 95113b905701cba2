"""Reads a partner's envelopes and disbursements into ours, or refuses them with OpenG2P's codes."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from absa_bridge.actors import PARTNER_PREFIX, Actor, Role
from absa_bridge.envelopes.intake import MAX_COUNT, NARRATIVE_LENGTH, Declaration, Entry
from absa_bridge.errors import InvalidInput
from absa_bridge.formats.charset import bank_text
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.payments import fields
from absa_bridge.payments.fields import BadValue
from absa_bridge.readers.amounts import MOST_CENTS
from absa_bridge.settings.envelopes import Envelopes, Partner
from absa_bridge.text import excerpt, first_few

CASH = "CASH_DIGITAL"
GOODS = ("CASH_PHYSICAL", "COMMODITY", "SERVICE", "COMBINATION")
# Beyond this, a float no longer tells one cent from the next with room to spare.
MOST_TOTAL_CENTS = 10**14
NOISE = 1e-6

Value = TypeVar("Value")


class Sender(NamedTuple):
    """A partner whose signature has been checked."""

    name: str
    settings: Partner

    @property
    def actor(self) -> Actor:
        return Actor(PARTNER_PREFIX + self.name, frozenset([Role.CLERK]))

    def sees(self, program: str) -> bool:
        return self.settings.programs is None or program in self.settings.programs


class BadLines(InvalidInput):
    """Some lines of a call are wrong, so none was taken."""

    def __init__(self, text: str, codes: dict[int, list[str]]) -> None:
        super().__init__(f"{text} Nothing was changed.", code="INVALID_DISBURSEMENT_PAYLOAD")
        self.codes = codes
        """By the line's place in the call."""


def identifier(value: object) -> str:
    """Never tidied, because the partner will ask for it as it wrote it."""
    if not isinstance(value, str) or fields.identifier(value) != value:
        raise BadValue("is not plain text without spaces around it.")
    return value


def noise(value: float, terms: int) -> float:
    """The most by which a sum of so many floats can be out. Each can add an error in the last place."""
    return NOISE + terms * math.ulp(value)


def cents(value: object, most: int, *, terms: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0:
        raise BadValue("is not a number of 0 or more.")
    if value > most / 100:
        raise BadValue(f"is more than the limit of {most // 100:,}.")
    nearest = round(value * 100)
    if abs(value - nearest / 100) > noise(value, terms):
        raise BadValue("has a fraction of a cent. Round each entitlement to cents.")
    return nearest


def read(given: Json, key: str, code: str, reader: Callable[[Any], Value]) -> Value:
    try:
        return reader(given.get(key))
    except BadValue as error:
        shown = "null" if given.get(key) is None else excerpt(repr(given[key]), 80)
        raise InvalidInput(f"{key} {shown} {error}", code=code) from None


def declaration(settings: Envelopes, sender: Sender, given: Json, today: dt.date) -> Declaration:
    """Of a cash envelope."""
    program = read(given, "benefit_program_mnemonic", "INVALID_PROGRAM_MNEMONIC", identifier)
    if program not in settings.programs or not sender.sees(program):
        text = f"{sender.name} has no programme {program} in the bridge's settings."
        raise InvalidInput(text, code="INVALID_PROGRAM_MNEMONIC")
    # PBMS cannot store an answer without these.
    read(given, "benefit_program_id", "INVALID_PROGRAM_ID", _whole)
    read(given, "benefit_code_id", "INVALID_BENEFIT_CODE_ID", _whole)
    read(given, "disbursement_cycle_id", "INVALID_DISBURSEMENT_CYCLE_ID", _whole)
    read(given, "number_of_beneficiaries", "INVALID_NO_OF_BENEFICIARIES", _count)
    unit = partial(_require_currency, sender.settings, settings.programs[program].currency)
    read(given, "measurement_unit", "INVALID_MEASUREMENT_UNIT", unit)
    count = read(given, "number_of_disbursements", "INVALID_NO_OF_DISBURSEMENTS", _count)
    date = read(given, "disbursement_schedule_date", "INVALID_DISBURSEMENT_SCHEDULE_DATE", _date)
    return Declaration(
        read(given, "id", "INVALID_DISBURSEMENT_ENVELOPE_ID", identifier),
        program,
        read(given, "cycle_code_mnemonic", "INVALID_CYCLE_CODE_MNEMONIC", fields.identifier),
        # PBMS gives the day of the list's approval, by which the envelope would be late as it arrives.
        max(date or today, today),
        count,
        read(given, "total_disbursement_quantity", "INVALID_DISBURSEMENT_QUANTITY", partial(_total, count)),
    )


def entries(lines: Sequence[Json], *, by_eft: bool) -> list[Entry]:
    readers: dict[str, tuple[str, Callable[[Any], Any]]] = {
        "disbursement_id": ("INVALID_DISBURSEMENT_ID", identifier),
        "beneficiary_id": ("INVALID_BENEFICIARY_ID", identifier),
        "disbursement_quantity": ("INVALID_DISBURSEMENT_QUANTITY", partial(cents, most=MOST_CENTS)),
        "narrative": ("INVALID_NARRATIVE", partial(_narrative, by_eft=by_eft)),
    }
    found, texts = [], []
    codes: dict[int, list[str]] = {}
    for row, line in enumerate(lines):
        values = []
        for key, (code, reader) in readers.items():
            try:
                values.append(read(line, key, code, reader))
            except InvalidInput as error:
                codes.setdefault(row, []).append(code)
                texts.append(f"Line {row + 1}: {error}")
        if row not in codes:
            id, beneficiary, amount, narrative = values
            found.append(Entry(row, id, beneficiary, _name(line, beneficiary), amount, narrative))
    if codes:
        raise BadLines(" ".join(texts[:5]), codes)
    if twice := [id for id, count in Counter(one.id for one in found).items() if count > 1]:
        repeated = set(twice)
        codes = {one.row: ["DUPLICATE_DISBURSEMENT"] for one in found if one.id in repeated}
        raise BadLines(f"The call has these ids more than once: {first_few(twice)}.", codes)
    return found


def _name(line: Json, beneficiary_id: str) -> str:
    with suppress(BadValue):
        return fields.account_name(line.get("beneficiary_name"))
    with suppress(BadValue):
        return fields.account_name(beneficiary_id)
    return "Beneficiary"


def _narrative(value: object, *, by_eft: bool) -> str:
    """Cut to fit, because PBMS cannot shorten it."""
    given = value[: 10 * NARRATIVE_LENGTH] if isinstance(value, str) else ""
    text = " ".join("".join(char if char.isprintable() else " " for char in given).split())
    text = bank_text(text)[: fields.REFERENCE_LENGTH] if by_eft else text[:NARRATIVE_LENGTH]
    if not text:
        raise BadValue("has no text that the bank takes.")
    return text.rstrip()


def _whole(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise BadValue("is not a whole number.")
    return value


def _count(value: object) -> int:
    if not 1 <= (count := _whole(value)) <= MAX_COUNT:
        raise BadValue(f"is not from 1 to {MAX_COUNT:,}.")
    return count


def _total(count: int, value: object) -> int:
    if (total := cents(value, MOST_TOTAL_CENTS, terms=count)) < count:
        raise BadValue("is less than a cent for each disbursement.")
    return total


def _date(value: object) -> dt.date | None:
    try:
        return None if value is None else dt.date.fromisoformat(str(value))
    except ValueError:
        raise BadValue("is not a date such as 2027-02-01.") from None


def _require_currency(partner: Partner, currency: str, value: object) -> None:
    names = {currency, *(unit.upper() for unit, meant in partner.units.items() if meant == currency)}
    if value is not None and str(value).strip().upper() not in names:
        raise BadValue(
            f"is not the programme's currency, {currency}. If it is, add it to the partner's units."
        )
