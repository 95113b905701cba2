"""`report` and `audit verify`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands.common import complain, exit_if_attention, open_as, parse_day, progress, say
from absa_bridge.reports import SUFFIXES
from absa_bridge.text import plural

app = typer.Typer()
audit = typer.Typer(no_args_is_help=True, help="The audit trail.")
app.add_typer(audit, name="audit")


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

    from absa_bridge.operations.reports import write_report

    bridge, actor = open_as(ctx)
    with progress("Reporting", measured=False):
        verdict = write_report(bridge, actor, first_day, last_day, out, profile or None)
    say("\n".join([f"{verdict.text}.", *verdict.notes, f"The report is in {out}."]))
    exit_if_attention(bridge, actor)


@audit.command()
def verify(
    ctx: typer.Context,
    head: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="An older report's head, which the trail must still have."),
    ] = None,
) -> None:
    """Check the audit trail, the archive and the ledger against each other."""
    from absa_bridge.audit.verify import MAX_PROBLEMS
    from absa_bridge.operations.audit import verify_audit

    bridge, actor = open_as(ctx)
    with progress("Verifying", measured=False):
        result = verify_audit(bridge, actor, head)
    if result.problems:
        more = " or more" if len(result.problems) >= MAX_PROBLEMS else ""
        complain("\n".join([*result.problems, f"{plural(len(result.problems), 'problem')}{more}."]))
        raise typer.Exit(1)
    events, files, payments = (plural(count, noun) for noun, count in result.checked.items())
    say(f"{events}, {files} and {payments} agree.\nThe head of the audit trail is {result.head}.")
