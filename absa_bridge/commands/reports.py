"""`report` and `audit`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands.common import (
    AsJson,
    complain,
    exit_if_attention,
    open_as,
    parse_day,
    print_json,
    print_table,
    progress,
    say,
    timestamp,
)
from absa_bridge.reports import SUFFIXES
from absa_bridge.text import plural

app = typer.Typer()
audit = typer.Typer(no_args_is_help=True, help="The audit trail.")
app.add_typer(audit, name="audit")

FirstDay = Annotated[date, typer.Option("--from", parser=parse_day, metavar="DATE", help="The first day.")]
LastDay = Annotated[date, typer.Option("--to", parser=parse_day, metavar="DATE", help="The last day.")]


@app.command()
def report(
    ctx: typer.Context,
    first_day: FirstDay,
    last_day: LastDay,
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
    with progress("Verifying") as advance:
        result = verify_audit(bridge, actor, head, advance)
    if result.problems:
        more = " or more" if len(result.problems) >= MAX_PROBLEMS else ""
        complain("\n".join([*result.problems, f"{plural(len(result.problems), 'problem')}{more}."]))
        raise typer.Exit(1)
    if not result.checked:
        say(f"The check passed.\nThe head of the audit trail is {result.head}.")
        return
    events, files, payments = (plural(count, noun) for noun, count in result.checked.items())
    say(f"{events}, {files} and {payments} agree.\nThe head of the audit trail is {result.head}.")


@audit.command()
def export(
    ctx: typer.Context,
    first_day: FirstDay,
    last_day: LastDay,
    out: Annotated[Path, typer.Option(metavar="PATH", help="A new folder, or a file that ends in .zip.")],
) -> None:
    """Write an auditor's pack: the trail, users, settings changes and files, with their hashes."""
    from absa_bridge.operations.evidence import export_pack

    bridge, actor = open_as(ctx)
    with progress("Exporting", measured=False):
        pack = export_pack(bridge, actor, first_day, last_day, out)
    say(f"Wrote {plural(pack.events, 'event')} and {plural(pack.files, 'file')} to {out}.")
    say("Its README.txt says how to check it.")
    if pack.problems:
        complain("\n".join([*pack.problems, f"{plural(len(pack.problems), 'problem')}."]))
        raise typer.Exit(1)


@audit.command()
def trail(
    ctx: typer.Context,
    by: Annotated[str | None, typer.Option(metavar="ACTOR", help="Such as user:thandi.")] = None,
    kind: Annotated[str | None, typer.Option(help="Such as settings, user or payment.held.")] = None,
    before: Annotated[
        int | None, typer.Option(metavar="NUMBER", min=1, max=2**62, help="Only older events.")
    ] = None,
    last: Annotated[int, typer.Option(min=1, max=10_000, help="How many to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List the latest events, newest first."""
    from absa_bridge.operations.evidence import TrailFilter, read_trail

    found = read_trail(*open_as(ctx), TrailFilter(actor=by, kind=kind), before=before, limit=last).entries
    if as_json:
        print_json([one._asdict() | {"at": timestamp(one.at)} for one in found])
        return
    rows = (
        (one.number, f"{one.at:%Y-%m-%d %H:%M:%S}", one.actor, one.kind, one.text, one.reason)
        for one in found
    )
    print_table(["Number", "When", "Who", "Kind", "What", "Why"], rows, right=["Number"])
