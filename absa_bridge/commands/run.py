"""`run` and `watch`."""

from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import (
    exit_if_attention,
    open_as,
    print_table,
    progress,
    say,
)
from absa_bridge.money import rand
from absa_bridge.text import plural

if TYPE_CHECKING:
    from absa_bridge.operations.status import Preview

app = typer.Typer()

OnlyProfile = Annotated[str | None, typer.Option(metavar="NAME", help="Only this one, and not all.")]


@app.command()
def run(
    ctx: typer.Context,
    profile: OnlyProfile = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would go, and change nothing.")
    ] = False,
) -> None:
    """One pass for cron: fetch, apply, send what is due, and run the jobs that are due."""
    from absa_bridge.jobs.runner import run_pass
    from absa_bridge.operations.status import preview_run

    bridge, actor = open_as(ctx)
    if dry_run:
        for preview in preview_run(bridge, actor, profile):
            _print_preview(preview)
        exit_if_attention(bridge, actor)
        return
    with progress("Running", measured=False):
        result = run_pass(bridge, actor, profile)
    # Only what is new, so that cron does not send the same mail every minute.
    common.print_items(result.opened)
    if not result.worked:
        raise typer.Exit(1)
    exit_if_attention(bridge, actor, quietly=True)


def _print_preview(preview: "Preview") -> None:
    name, plan = preview.profile, preview.plan
    rows = [
        (request, one.kind, one.user_code, one.generation, f"{one.first_sequence}-{contra.sequence}",
         contra.action_date, f"{contra.payments:,}", rand(contra.amount_cents))
        for request, one in zip(plan.requests, plan.sets, strict=True)
        for contra in one.contras
    ]  # fmt: skip
    if rows:
        columns = ["Request", "Kind", "User code", "Generation", "Sequences", "Date", "Payments", "Total"]
        title = f"{name}: transmission {plan.header.transmission} would go now"
        print_table(columns, rows, title=title, right=["Generation", "Payments", "Total"])
    else:
        say(f"{name}: nothing would go now. {preview.why_nothing_goes}")
    if (link := preview.link).failing_since:
        say(
            f"{name}: the exchange with the bank has failed since {link.failing_since:%a %Y-%m-%d %H:%M}, "
            f"last at {link.failed_at:%H:%M}: {link.error}"
        )
    if plan.held:
        say(f"{name}: a guard would hold {plural(plan.held, 'payment')}.")


@app.command()
def watch(ctx: typer.Context, profile: OnlyProfile = None) -> None:
    """Do what `run` does until stopped, woken by arriving files."""
    from absa_bridge.jobs.watcher import Watcher

    common.log_with_times()
    Watcher(*open_as(ctx), profile).run_until_signalled()
