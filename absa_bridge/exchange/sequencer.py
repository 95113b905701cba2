"""The rules for numbers and dates. Pure: no ledger, clock or network."""

from dataclasses import dataclass
from datetime import date

from absa_bridge.formats.common import LAST_NUMBER, LAST_SEQUENCE, Kind
from calendars import Calendar


def next_number(last: int) -> int:
    """For transmissions and generations: after 9999 comes 1."""
    return last % LAST_NUMBER + 1


def is_later(number: int, day: date, last: int, last_day: date | None) -> bool:
    """Whether a number that the bank accepted in a file of `day` comes after the last that we know of."""
    if last == 0:
        return True
    if last_day is not None and day != last_day:
        return day > last_day
    # The numbers go round, so the shorter way round decides.
    return 0 < (number - last) % LAST_NUMBER <= LAST_NUMBER // 2


def action_date(kind: Kind, today: date, calendar: Calendar) -> date:
    return today if kind == "eft" else calendar.business_day_from(today)


@dataclass
class Chain:
    """One user code's numbers, as a file uses them up."""

    generation: int
    sequence: int
    sets: int = 0

    @classmethod
    def starting(cls, generation: int, sequence: int, sequence_date: date | None, today: date) -> "Chain":
        return cls(generation, sequence if sequence_date == today else 0)

    @property
    def room(self) -> int:
        """How many payments the next set may have. Its contra takes a sequence too."""
        return 0 if self.sets == LAST_NUMBER else max(LAST_SEQUENCE - self.sequence - 1, 0)

    def take(self, payments: int) -> None:
        self.generation = next_number(self.generation)
        self.sequence += payments + 1
        self.sets += 1
