"""`report`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands.common import exit_if_attention, open_bridge, parse_day, progress, say

app = typer.Typer()

SUFFIXES = (".html", ".xlsx", ".csv", ".json")


@app.command()
def report(
    ctx: typer.Context,
    first_day: Annotated[
        date, typer.Option("--from", parser=parse_day, metavar="DATE", help="The first day.")
    ],
    last_day: Annotated[date, typer.Option("--to", parser=parse_day, metavar="DATE", help="The last day.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", dir_okay=False, help=f"Ends in {', '.join(SUFFIXES)}.")
    ],
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one.")] = None,
) -> None:
    """Reconcile a period: what we sent, what the bank answered, and what moved."""
    if out.suffix.lower() not in SUFFIXES:
        raise typer.BadParameter(f"--out must end in one of {', '.join(SUFFIXES)}, which chooses the format.")
    if last_day < first_day:
        raise typer.BadParameter("--to is before --from.")

    from absa_bridge.envelopes import report as envelopes
    from absa_bridge.payouts import report as payouts
    from absa_bridge.reports.period import Period
    from absa_bridge.reports.report import Report
    from absa_bridge.reports.report_file import write_report
    from absa_bridge.status import needing_attention

    bridge = open_bridge(ctx)
    name = profile and bridge.settings.pick_profile(profile)
    with progress("Reporting", measured=False), bridge.ledger.read() as conn:
        extras = [*payouts.report_sections(conn, first_day, last_day)]
        extras += envelopes.report_sections(conn, first_day, last_day)
        period = Period(conn, bridge.settings, bridge.calendar, first_day, last_day, name or None)
        written = Report(period, bridge.clock(), extras, needing_attention(bridge, conn))
        write_report(written, out)
    say("\n".join([f"{written.verdict.text}.", *written.verdict.notes, f"The report is in {out}."]))
    exit_if_attention(bridge)
