"""Business days, holidays and opening hours.

calendar = Calendar("ZA", extra_holidays=[date(2027, 12, 28)])
hours = OpeningHours(calendar, {"weekday": Span.parse("06:00-16:00")})
"""

from calendars.days import Calendar, DayType
from calendars.hours import OpeningHours, Span

__all__ = ["Calendar", "DayType", "OpeningHours", "Span"]
