"""Opening hours for each type of day. Moments are aware datetimes, already in the wanted zone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Self

from calendars.days import Calendar, DayType

_DAY = timedelta(days=1)
_DAYS_TO_LOOK_AHEAD = 366
_TIME = r"\s*([0-9]{1,2})\s*[:hH]\s*([0-5][0-9])\s*"
_SPAN = re.compile(f"{_TIME}[-–—]{_TIME}")


@dataclass(frozen=True)
class Span:
    """Part of one day. Both ends count from midnight, so that it can close at 24:00."""

    opens: timedelta
    closes: timedelta

    def __post_init__(self) -> None:
        if self.opens < timedelta(0) or self.closes > _DAY:
            raise ValueError(f'"{self}" is not within one day. Use times from 00:00 to 24:00.')
        if self.closes <= self.opens:
            raise ValueError(
                f'"{self}" does not close after it opens. '
                "Use the 24-hour clock, with 24:00 for the end of the day."
            )

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _SPAN.fullmatch(text)
        if match is None:
            raise ValueError(f'"{text}" is not an opening and a closing time. Write it like "06:00-16:00".')
        opens = timedelta(hours=int(match[1]), minutes=int(match[2]))
        closes = timedelta(hours=int(match[3]), minutes=int(match[4]))
        return cls(opens, closes)

    def __str__(self) -> str:
        return f"{_on_the_clock(self.opens)}-{_on_the_clock(self.closes)}"


class OpeningHours:
    """A type of day without a span is closed, and so is a span's closing minute."""

    def __init__(self, calendar: Calendar, spans: Mapping[DayType, Span]) -> None:
        self._calendar = calendar
        self._spans = dict(spans)

    def is_open(self, moment: datetime) -> bool:
        span = self._span_on(moment)
        midnight = _midnight(moment)
        return span is not None and midnight + span.opens <= moment < midnight + span.closes

    def next_opening(self, moment: datetime) -> datetime | None:
        """When it next goes from closed to open, strictly after the moment. None if it never does."""
        return next((change for change in self._changes_after(moment) if self.is_open(change)), None)

    def next_closing(self, moment: datetime) -> datetime | None:
        """When it next goes from open to closed, strictly after the moment. None if it never does."""
        return next((change for change in self._changes_after(moment) if not self.is_open(change)), None)

    def _changes_after(self, moment: datetime) -> Iterator[datetime]:
        # Closing at 24:00 and opening at 00:00 is no change.
        was_open = self.is_open(moment)
        for edge in self._edges_from(_midnight(moment)):
            if edge > moment and self.is_open(edge) != was_open:
                was_open = not was_open
                yield edge

    def _edges_from(self, midnight: datetime) -> Iterator[datetime]:
        for _ in range(_DAYS_TO_LOOK_AHEAD):
            if span := self._span_on(midnight):
                yield midnight + span.opens
                yield midnight + span.closes
            midnight += _DAY

    def _span_on(self, moment: datetime) -> Span | None:
        return self._spans.get(self._calendar.day_type(moment.date()))


def _midnight(moment: datetime) -> datetime:
    return datetime.combine(moment.date(), time.min, moment.tzinfo)


def _on_the_clock(since_midnight: timedelta) -> str:
    hours, minutes = divmod(since_midnight // timedelta(minutes=1), 60)
    return f"{hours:02}:{minutes:02}"
