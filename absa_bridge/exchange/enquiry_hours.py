"""When verification enquiries may go."""

from datetime import datetime

from absa_bridge.bridge import Bridge
from absa_bridge.verification.rules import is_near_cut_off
from calendars import OpeningHours


def why_no_enquiries(bridge: Bridge, name: str, now: datetime) -> str | None:
    """None if they may go now."""
    profile = bridge.settings.profiles[name]
    if profile.verification is None:
        return "the settings have no verification service"
    if not OpeningHours(bridge.calendar, profile.verification.hours).is_open(now):
        return "verification is closed"
    if is_near_cut_off(now, (bridge.hours(name, kind).next_closing(now) for kind in profile.services)):
        return "a payment service's cut-off is near"
    return None
