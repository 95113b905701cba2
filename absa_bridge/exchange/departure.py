"""When a request will leave for the bank, and the date that it will carry."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from absa_bridge.bridge import Bridge
from absa_bridge.clock import ZONE
from absa_bridge.exchange.sequencer import action_date

DAY = timedelta(days=1)


class Departure(NamedTuple):
    leaves_at: datetime
    """The first moment at which it may go."""
    action_date: date
    cut_off: datetime
    """The end of that day's hours. It is the next midnight for a service that stays open."""

    @property
    def day(self) -> date:
        return self.leaves_at.date()


def departure(
    bridge: Bridge, profile: str, kind: str, asked: date | None, since: datetime | None = None
) -> Departure | None:
    """The first chance of a request for the date `asked`, from `since` on, which is now unless given.

    It goes by holidays and hours alone. None if the settings lack the service, or it never opens.
    """
    settings = bridge.settings.profiles.get(profile)
    if settings is None or kind not in settings.services:
        return None
    moment = (since or bridge.clock()).astimezone(ZONE)
    # No later date can be reckoned with: a year ahead of it is past the calendar's end.
    if asked and asked.year >= date.max.year - 1:
        return None
    if asked and asked > moment.date():
        # Monday's debit orders may leave from Saturday, because that is the date they would carry.
        while asked > moment.date() and action_date(kind, asked - DAY, bridge.calendar) >= asked:
            asked -= DAY
        moment = max(moment, _midnight(asked))
    hours = bridge.hours(profile, kind)
    leaves_at = moment if hours.is_open(moment) else hours.next_opening(moment)
    if leaves_at is None:
        return None
    day = leaves_at.date()
    span = settings.services[kind].hours[bridge.calendar.day_type(day)]
    return Departure(leaves_at, action_date(kind, day, bridge.calendar), _midnight(day) + span.closes)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, ZONE)
