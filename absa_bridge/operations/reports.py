"""The reconciliation report."""

import datetime as dt
from dataclasses import replace
from pathlib import Path

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import report as envelopes
from absa_bridge.errors import InvalidInput
from absa_bridge.payouts import report as payouts
from absa_bridge.reports import SUFFIXES, report_file
from absa_bridge.reports.period import Period
from absa_bridge.reports.report import Report
from absa_bridge.reports.section import Section
from absa_bridge.reports.verdict import DOUBTFUL_KINDS, Verdict
from absa_bridge.status import needing_attention

_HIDDEN = "Ask someone who works with all the profiles."


def write_report(
    bridge: Bridge, actor: Actor, first: dt.date, last: dt.date, path: Path, profile: str | None = None
) -> Verdict:
    """The path's ending chooses the format. A limited actor's report is on one of their profiles."""
    actor.require(Right.READ)
    if path.suffix.lower() not in SUFFIXES:
        raise InvalidInput(f"A report's name must end in one of {', '.join(SUFFIXES)}.", code="report_format")
    if last < first:
        raise InvalidInput("The last day is before the first.", code="period_reversed")
    profile = actor.only_profile if profile is None else profile
    actor.require_profile(profile)
    name = profile and bridge.settings.pick_profile(profile)
    limited = actor.profiles is not None
    with bridge.ledger.read() as conn:
        extras: list[Section] = []
        if not limited:
            extras += [
                *payouts.report_sections(conn, first, last),
                *envelopes.report_sections(conn, first, last),
            ]
        # An item that puts the verdict in doubt does so for every reader.
        items = [
            item if actor.sees(item.profile) else replace(item, text=_HIDDEN, subject={})
            for item in needing_attention(bridge, conn)
            if actor.sees(item.profile) or item.kind in DOUBTFUL_KINDS
        ]
        period = Period(conn, bridge.settings, bridge.calendar, first, last, name, only_profile=limited)
        report = Report(period, bridge.clock(), extras, items)
        report_file.write_report(report, path)
    return report.verdict
