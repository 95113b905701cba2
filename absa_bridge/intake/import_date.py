"""The date of an import's payments, where the import and not only the file has a say in it."""

import datetime as dt

from absa_bridge.errors import InvalidInput
from absa_bridge.payments.queue import BadTerm
from absa_bridge.text import first_few
from calendars import Calendar


class ImportDate:
    def __init__(self, calendar: Calendar, date: dt.date | None, *, on_or_before: bool) -> None:
        if date and not 2000 <= date.year <= 2099:
            raise InvalidInput(f"The date {date} is not in the years 2000 to 2099.", code="bad_value")
        self.date = date
        self._calendar = calendar
        self._on_or_before = on_or_before
        self._moved: dict[dt.date, dt.date] = {}

    def of_row(self, given: dt.date | None) -> dt.date | None:
        if given and self.date and given != self.date:
            raise BadTerm(
                "date", f"is not {self.date}, for which the file is imported. Give only one of them."
            )
        asked = day = given or self.date
        if not self._on_or_before:
            return day
        if asked is None or day is None:
            raise InvalidInput(
                "The import is to pay on or before a date, but a payment has none and would go at once. "
                "Give the date. Nothing was stored.",
                code="date_needed",
            )
        while not self._calendar.is_business_day(day):
            day -= dt.timedelta(days=1)
            self._moved[asked] = day
        return day

    def warnings(self) -> list[str]:
        moves = [f"{asked:%a} {asked} became {day:%a} {day}" for asked, day in sorted(self._moved.items())]
        return [f"A date was moved to the business day before: {first_few(moves)}."] if moves else []
