"""When each imported request will leave, and warnings about dates that may not be what was meant."""

import datetime as dt
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.departure import Departure, departure
from absa_bridge.exchange.sequencer import action_date
from absa_bridge.formats.common import Kind
from absa_bridge.money import rand
from absa_bridge.payments.queue import NewRequest
from absa_bridge.text import KIND_NOUNS, first_few, plural

YEAR = dt.timedelta(days=366)
MOST_LINES = 100


class Scheduled(NamedTuple):
    request: NewRequest
    departure: Departure | None
    """If nothing holds it back. None if its service never opens."""


def schedule_of(bridge: Bridge, requests: Sequence[NewRequest], now: dt.datetime) -> list[Scheduled]:
    first_chance = cache(partial(departure, bridge, since=now))
    return [
        Scheduled(one, first_chance(one.terms.profile, one.terms.kind, one.terms.date)) for one in requests
    ]


def schedule_lines(schedule: Sequence[Scheduled]) -> list[str]:
    lines = []
    for request, leaving in schedule[:MOST_LINES]:
        terms = request.terms
        when = "Its service has no hours in which it could leave."
        if leaving:
            when = f"Leaves on {_day(leaving.day)}, dated {_day(leaving.action_date)}."
        if request.needs_approval:
            when = f"It waits for approval, as request {request.pk}. {when}"
        lines.append(
            f"  {request.name}: {plural(request.size, KIND_NOUNS[terms.kind])} ({rand(request.cents)}), "
            f"profile {terms.profile}, own account {terms.account}. {when}"
        )
    if len(schedule) > MOST_LINES:
        lines.append(f"  And {plural(len(schedule) - MOST_LINES, 'more request')}.")
    return lines


def date_warnings(bridge: Bridge, schedule: Sequence[Scheduled], today: dt.date) -> list[str]:
    closed, distant = [], []
    for request, leaving in schedule:
        terms = request.terms
        if terms.date is None or terms.date < today:
            continue
        if terms.date - today > YEAR:
            distant.append(f"{request.name} ({_day(terms.date)})")
        elif leaving and _is_closed(bridge, terms.profile, terms.kind, terms.date):
            closed.append(
                f"{request.name} asks for {_day(terms.date)} and will carry {_day(leaving.action_date)}"
            )
    warnings = []
    if closed:
        warnings.append(f"The date asked for is a closed day: {first_few(closed)}.")
    if distant:
        warnings.append(
            f"The date asked for is over a year ahead: {first_few(distant)}. "
            "Check the year, and the order of day, month and year."
        )
    return warnings


def _is_closed(bridge: Bridge, profile: str, kind: Kind, day: dt.date) -> bool:
    """Whether no payment of this kind can carry the date, however early it comes."""
    hours = bridge.settings.profiles[profile].services[kind].hours
    return bridge.calendar.day_type(day) not in hours or action_date(kind, day, bridge.calendar) != day


def _day(day: dt.date) -> str:
    return f"{day:%a} {day}"
