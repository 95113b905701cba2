"""Inputs that several areas ask for: a period, a profile, and a value that a field's own reader checks."""

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.errors import InvalidInput
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.readers.cells import BadValue
from absa_bridge.text import excerpt

Value = TypeVar("Value")


def period(visit: Visit) -> tuple[dt.date, dt.date]:
    first, last = visit.date("from"), visit.date("to")
    if not (first and last):
        raise InvalidInput("Fill in the first day and the last.", code="field_needed")
    return first, last


def profile_choices(visit: Visit, everything: str = "All profiles") -> dict[str, str]:
    """Empty if there is nothing to choose. Without `everything`, one must be chosen."""
    names = {name: name for name in visible_profiles(visit.bridge, visit.actor)}
    return {} if len(names) < 2 else {"": everything} | names if everything else names


def chosen(visit: Visit, name: str, options: Collection[Value]) -> Value | None:
    """None if it was left empty."""
    text = visit.arg(name)
    found = next((option for option in options if str(option) == text), None)
    if text and found is None:
        raise InvalidInput(f"{excerpt(text, 40)} is not one of the choices.", code="bad_choice")
    return found


def cleaned(visit: Visit, name: str, label: str, read: Callable[[object], Value]) -> Value:
    try:
        return read(visit.arg(name))
    except BadValue as error:
        raise InvalidInput(f"{label}: {visit.arg(name)[:60]!r} {error}", code="bad_value") from None


def newest_first(visit: Visit, found: Sequence[Value], key: Callable[[Value], int]) -> dict[str, object]:
    """For a template: `rows`, `following` and `first`. Ask for one row more than PAGE_SIZE."""
    return {
        "rows": found[:PAGE_SIZE],
        "following": visit.here(before=key(found[PAGE_SIZE - 1])) if len(found) > PAGE_SIZE else None,
        "first": visit.here(before=None) if visit.arg("before") else None,
    }
