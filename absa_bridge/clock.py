"""The bank's time of day, whatever the host's zone."""

import logging
import os
from collections.abc import Callable
from datetime import date, datetime
from zoneinfo import ZoneInfo

from absa_bridge.errors import InvalidInput

ZONE = ZoneInfo("Africa/Johannesburg")
VARIABLE = "ABSA_BRIDGE_NOW"

Clock = Callable[[], datetime]
"""Gives the present moment in ZONE."""

log = logging.getLogger(__name__)


def parse_date(value: object) -> date:
    """A day as it is typed in the settings or on the command line."""
    try:
        return date.fromisoformat(str(value).replace("/", "-"))
    except ValueError:
        raise ValueError(f"{value!r} is not a date such as 2027-02-03") from None


def real_time() -> datetime:
    return datetime.now(ZONE)


def clock_for(*, rehearsal: bool) -> Clock:
    """The real clock or, in a rehearsal, one that stands still at ABSA_BRIDGE_NOW."""
    text = os.environ.get(VARIABLE)
    if not text:
        return real_time
    if not rehearsal:
        log.warning("%s is ignored, because the settings do not say `rehearsal: true`.", VARIABLE)
        return real_time
    wrong = InvalidInput(f"{VARIABLE} is {text!r}. Write a time with its offset: 2027-02-03T09:00:00+02:00.")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise wrong from None
    if moment.tzinfo is None:
        raise wrong
    return lambda: moment.astimezone(ZONE)
