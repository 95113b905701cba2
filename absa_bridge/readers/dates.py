"""Dates as people write them.

>>> day("3 Feb 2027")
datetime.date(2027, 2, 3)
"""

import datetime as dt
import re
from typing import Literal

from absa_bridge.readers.cells import BadValue, text

DateOrder = Literal["dmy", "mdy"]

_WANTED = "a date such as 2027-02-03"
_SOUTH_AFRICA = dt.timezone(dt.timedelta(hours=2))
_MONTH_NAMES = (
    "january januarie",
    "february februarie",
    "march maart mrt",
    "april",
    "may mei",
    "june junie",
    "july julie",
    "august augustus",
    "september sept",
    "october oktober",
    "november",
    "december desember",
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for spelling in (name, name[:3])
}

_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? ")
_TIME = re.compile(
    r"(?:t|,? )(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])(?::[0-5][0-9](?:\.[0-9]+)?)?"
    r"(?: ?[ap]m| ?(?P<zone>z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?))?$"
)
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]+)"
_GAP = r"[-/., ]{1,2}"
_CERTAIN = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<year>[0-9]{{4}}){_GAP}(?P<month>[0-9]{{1,2}}|[a-z]+){_GAP}{_DAY}",
        r"(?P<year>[0-9]{4})(?P<month>[0-9]{2})(?P<day>[0-9]{2})",
        rf"{_DAY}(?:{_GAP})?{_NAME}(?:{_GAP})?(?P<year>[0-9]{{4}}|[0-9]{{2}})",
        rf"{_NAME}{_GAP}{_DAY}{_GAP}(?P<year>[0-9]{{4}})",
    )
]
_YEAR_LAST = re.compile(rf"([0-9]{{1,2}}){_GAP}([0-9]{{1,2}}){_GAP}([0-9]{{4}}|[0-9]{{2}})")


def day(value: object, order: DateOrder | None = None) -> dt.date:
    """`order` says how to read 03/02/2027. A time of day is dropped."""
    if isinstance(value, dt.datetime):
        value = value.isoformat()
    found = value if isinstance(value, dt.date) else _from_text(text(value, _WANTED), order)
    # The bank's dates have no century.
    if not 2000 <= found.year <= 2099:
        raise BadValue("is not in the years 2000 to 2099. Correct the year.")
    return found


def _from_text(given: str, order: DateOrder | None) -> dt.date:
    words = _WEEKDAY.sub("", " ".join(given.lower().split()))
    time = _TIME.search(words)
    year, month, day = _parts(words[: time.start()] if time else words, order)
    try:
        found = dt.date(
            int(year) + (2000 if len(year) == 2 else 0), _MONTHS.get(month) or int(month), int(day)
        )
    except ValueError:
        hint = f" when read as {order}" if order and _YEAR_LAST.match(words) else ""
        raise BadValue(f"is not a day in the calendar{hint}. Give {_WANTED}.") from None
    if time and time["zone"] and _is_another_day_here(time):
        raise BadValue(f"is on another day in South Africa. Give {_WANTED}, with no time.")
    return found


def _parts(words: str, order: DateOrder | None) -> tuple[str, str, str]:
    for pattern in _CERTAIN:
        if found := pattern.fullmatch(words):
            return found["year"], found["month"], found["day"]
    if found := _YEAR_LAST.fullmatch(words):
        first, second, year = found.groups()
        if (order or _only_order(int(first), int(second), year)) == "dmy":
            return year, second, first
        return year, first, second
    if re.fullmatch(r"[0-9]{5}(?:\.[0-9]+)?", words):
        raise BadValue("is a number, not a date. Format the column as dates and save again.")
    raise BadValue(f"is not a date. Give {_WANTED}.")


def _only_order(first: int, second: int, year: str) -> DateOrder:
    # With a short year, 27/02/03 may also have its year first, as is usual in South Africa.
    if len(year) == 2 or (first != second and max(first, second) <= 12):
        raise BadValue(
            "is ambiguous: the order of day and month is not known. "
            "Write it like 2027-02-03 or, for a file, give its date order, dmy or mdy "
            "(--date-order on the command line)."
        )
    return "dmy" if first > 12 else "mdy"


def _is_another_day_here(time: re.Match[str]) -> bool:
    written = dt.datetime.fromisoformat(
        f"2000-01-02T{time['hour']:0>2}:{time['minute']}{time['zone'].upper()}"
    )
    return written.astimezone(_SOUTH_AFRICA).date() != written.date()
