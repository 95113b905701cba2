"""`import`."""

from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_bridge, print_table, progress, say
from absa_bridge.money import rand

app = typer.Typer()


@app.command("import")
def import_payments(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="CSV, xlsx, JSON or JSON Lines.")],
    profile: common.Profile = None,
    check: Annotated[
        bool, typer.Option("--check", help="Show counts and totals, and store nothing.")
    ] = False,
    expect_total: Annotated[str | None, typer.Option(metavar="RAND", help="Refuse another total.")] = None,
    expect_count: Annotated[int | None, typer.Option(min=0, help="Refuse another count.")] = None,
    encoding: common.Encoding = None,
    date_order: common.Order = None,
    sheet: common.Sheet = None,
) -> None:
    """Queue a file's payments, all or none."""
    from absa_bridge.intake.importing import Expected, describe, import_file, read_options
    from absa_bridge.intake.values import BadValue, total_cents

    try:
        expected = Expected(expect_count, None if expect_total is None else total_cents(expect_total))
    except BadValue as error:
        raise typer.BadParameter(f"{expect_total!r} {error}", param_hint="--expect-total") from None
    bridge = open_bridge(ctx)
    options = read_options(bridge.settings, encoding, date_order, sheet)
    with progress("Importing") as advance:
        imported = import_file(
            bridge, file, options, profile=profile, expected=expected, check_only=check, on_progress=advance
        )
    for warning in imported.warnings:
        complain(f"Warning: {warning}")
    if check:
        rows = sorted((kind, str(day or "at once"), *sums) for (kind, day), sums in imported.totals.items())
        rows.append(("all", "", sum(row[2] for row in rows), sum(row[3] for row in rows)))
        shown = [(kind, day, f"{count:,}", rand(cents)) for kind, day, count, cents in rows]
        print_table(["Kind", "Date", "Payments", "Total"], shown, right=["Payments", "Total"])
        say("Nothing was stored. Without --check, the result would be:")
    say("\n".join(describe(imported.queued)))
