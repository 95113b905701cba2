"""Which type of day a date is in one country."""

from collections.abc import Container, Iterable
from datetime import date, timedelta
from typing import Literal

DayType = Literal["weekday", "saturday", "sunday_holiday"]

_SATURDAY = 5
_SUNDAY = 6


class Calendar:
    """A country's public holidays (by ISO code, such as "ZA") and any others that were declared."""

    def __init__(self, country: str, extra_holidays: Iterable[date] = ()) -> None:
        self._country = country
        self._extra_holidays = frozenset(extra_holidays)
        self._public_holidays: dict[int, Container[date]] = {}

    def day_type(self, day: date) -> DayType:
        if day.weekday() == _SUNDAY or self._is_holiday(day):
            return "sunday_holiday"
        return "saturday" if day.weekday() == _SATURDAY else "weekday"

    def is_business_day(self, day: date) -> bool:
        return self.day_type(day) == "weekday"

    def business_day_from(self, day: date) -> date:
        """The day itself if it is a business day, otherwise the next one."""
        while not self.is_business_day(day):
            day += timedelta(days=1)
        return day

    def next_business_day(self, day: date) -> date:
        """The first business day strictly after this one."""
        return self.business_day_from(day + timedelta(days=1))

    def _is_holiday(self, day: date) -> bool:
        return day in self._extra_holidays or day in self._public_holidays_in(day.year)

    def _public_holidays_in(self, year: int) -> Container[date]:
        # The package's own cache marks a year as known before filling it, which misleads a second thread.
        if year not in self._public_holidays:
            import holidays  # Slow to import, and many commands never ask about a date.

            self._public_holidays[year] = frozenset(holidays.country_holidays(self._country, years=year))
        return self._public_holidays[year]
