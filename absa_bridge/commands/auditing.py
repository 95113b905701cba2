"""`audit verify`."""

from typing import Annotated

import typer

from absa_bridge.commands.common import complain, open_bridge, progress, say
from absa_bridge.text import plural

app = typer.Typer()
audit = typer.Typer(no_args_is_help=True, help="The audit trail.")
app.add_typer(audit, name="audit")


@audit.command()
def verify(
    ctx: typer.Context,
    head: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="An older report's head, which the trail must still have."),
    ] = None,
) -> None:
    """Check the audit trail, the archive and the ledger against each other."""
    from absa_bridge.audit import verify as checks

    bridge = open_bridge(ctx)
    with progress("Verifying", measured=False):
        verdict = checks.verify(bridge, head and head.strip().lower())
    if verdict.problems:
        more = " or more" if len(verdict.problems) >= checks.MAX_PROBLEMS else ""
        complain("\n".join([*verdict.problems, f"{plural(len(verdict.problems), 'problem')}{more}."]))
        raise typer.Exit(1)
    counts = [
        plural(verdict.events, "event"),
        plural(verdict.files, "file"),
        plural(verdict.payments, "payment"),
    ]
    say(f"{counts[0]}, {counts[1]} and {counts[2]} agree.\nThe head of the audit trail is {verdict.head}.")
