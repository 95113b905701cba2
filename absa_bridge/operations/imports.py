"""Importing a file of payments."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.reservations import warn_of_spent_reservations
from absa_bridge.intake.file_import import Imported, import_file
from absa_bridge.payments.all_or_none import NO_TOTALS, ControlTotals
from absa_bridge.readers.table import ReadOptions


def import_payments(
    bridge: Bridge,
    actor: Actor,
    path: Path,
    options: ReadOptions,
    *,
    profile: str | None = None,
    date: dt.date | None = None,
    on_or_before: bool = False,
    expected: ControlTotals = NO_TOTALS,
    check_only: bool = False,
    skip_known: bool = False,
    shown_as: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Imported:
    """All or none. `check_only` gives the same result and stores nothing.

    `options` come from `layouts.reading_options`. `date` is for the rows that have none. `shown_as` is the
    `token` of a check, and refuses any other result.
    """
    actor.require(Right.SUBMIT)
    if profile is not None:
        actor.require_profile(profile)
    return import_file(
        bridge,
        actor,
        path,
        options,
        profile=actor.only_profile if profile is None else profile,
        date=date,
        on_or_before=on_or_before,
        expected=expected,
        check_only=check_only,
        skip_known=skip_known,
        shown_as=shown_as,
        advisor=warn_of_spent_reservations,
        on_progress=on_progress,
    )
