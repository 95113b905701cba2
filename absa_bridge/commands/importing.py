"""`import`."""

import datetime as dt
from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_table, progress, say
from absa_bridge.commands.layouts import LayoutName, Values, parse_values
from absa_bridge.money import rand
from absa_bridge.text import plural

SHOWN_HOLDS = 20

app = typer.Typer()


@app.command("import")
def import_payments(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="CSV, xlsx, JSON or JSON Lines.")],
    profile: common.Profile = None,
    layout: LayoutName = None,
    values: Values = None,
    date: Annotated[
        dt.date | None,
        typer.Option("--date", parser=common.parse_day, metavar="DATE", help="Of rows that have no date."),
    ] = None,
    on_or_before: Annotated[
        bool, typer.Option("--on-or-before", help="Move a date on a closed day to the business day before.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Show counts and totals, and store nothing.")
    ] = False,
    expect_total: Annotated[str | None, typer.Option(metavar="RAND", help="Refuse another total.")] = None,
    expect_count: Annotated[int | None, typer.Option(min=0, help="Refuse another count.")] = None,
    skip_known: Annotated[
        bool, typer.Option("--skip-known", help="The file is meant to repeat rows that were sent long ago.")
    ] = False,
    encoding: common.Encoding = None,
    date_order: common.Order = None,
    sheet: common.Sheet = None,
) -> None:
    """Queue a file's payments, all or none."""
    from absa_bridge.intake.file_import import check_table, describe
    from absa_bridge.operations import imports
    from absa_bridge.operations.layouts import reading_options
    from absa_bridge.payments.all_or_none import ControlTotals
    from absa_bridge.payments.fields import BadValue, total_cents

    try:
        expected = ControlTotals(expect_count, None if expect_total is None else total_cents(expect_total))
    except BadValue as error:
        raise typer.BadParameter(f"{expect_total!r} {error}", param_hint="--expect-total") from None
    bridge, actor = open_as(ctx)
    options = reading_options(
        bridge, actor, layout, parse_values(values), encoding=encoding, date_order=date_order, sheet=sheet
    )
    with progress("Importing") as advance:
        imported = imports.import_payments(
            bridge,
            actor,
            file,
            options,
            profile=profile,
            date=date,
            on_or_before=on_or_before,
            expected=expected,
            check_only=check,
            skip_known=skip_known,
            on_progress=advance,
        )
    for warning in imported.warnings:
        complain(f"Warning: {warning}")
    if check:
        figures = ["Payments", "Total"]
        if imported.queued.skipped:
            figures += ["To queue", "Total to queue", "To skip", "Total to skip"]
        rows = [
            [kind, day, *(cell for count, cents in sums for cell in (f"{count:,}", rand(cents)))]
            for kind, day, *sums in check_table(imported)
        ]
        print_table(["Kind", "Date", *figures], [row[: 2 + len(figures)] for row in rows], right=figures)
        say("Nothing was stored. Without --check, the result would be:")
    say("\n".join(describe(imported)))
    if any(status == "rejected" for _, status in imported.queued.ended):
        say("To pay a rejected payment: `absa-bridge retry ID --reason TEXT`.")
    if check:
        for one in imported.holds[:SHOWN_HOLDS]:
            example = "For example: " if one.payments > 1 else ""
            say(f"  {plural(one.payments, 'payment')} ({rand(one.cents)}). {example}{one.why}")
    elif imported.queued.held:
        say("`absa-bridge status` says why.")
