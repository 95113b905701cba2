"""Settings of alerts to people, and of the heartbeat."""

import re
from datetime import time
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from absa_bridge.settings.messaging import Variable
from absa_bridge.settings.types import AnyCase, Section


def _time_of_day(value: object) -> time:
    found = re.fullmatch(r"([01]?\d|2[0-3])[:hH]([0-5]\d)", str(value).strip(), re.ASCII)
    if not found:
        raise ValueError(f"{value!r} is not a time of day such as 07:00")
    return time(int(found[1]), int(found[2]))


class AlertReceiver(Section):
    url_env: Variable
    """The variable that holds one Apprise URL."""
    severity: Annotated[Literal["warning", "critical"], AnyCase] = "warning"
    """It is told of items of this severity and above."""
    digest: Annotated[time, BeforeValidator(_time_of_day)] | None = None
    """The time of a daily digest, like `"07:00"`."""


class Heartbeat(Section):
    url_env: Variable
    """The variable that holds the URL."""


def _each_once(receivers: list[AlertReceiver]) -> list[AlertReceiver]:
    if len({one.url_env for one in receivers}) < len(receivers):
        raise ValueError("two entries have the same url_env. Keep one of them")
    return receivers


AlertReceivers = Annotated[list[AlertReceiver], AfterValidator(_each_once)]
