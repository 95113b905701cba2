"""`init`, `doctor` and `backup`."""

from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands.common import complain, open_as, say

app = typer.Typer()


@app.command()
def init(ctx: typer.Context) -> None:
    """Write annotated settings."""
    from absa_bridge.operations.setup import write_first_settings
    from absa_bridge.settings.loader import find_settings

    path = find_settings(ctx.obj)
    write_first_settings(path)
    say(f"Wrote {path}. Put in what the bank gave you, then check it with `absa-bridge doctor`.")


@app.command()
def doctor(ctx: typer.Context) -> None:
    """Check the settings, ledger, archive, host key, login and folders. The bank gets nothing to take."""
    from absa_bridge.operations.doctor import examine

    failed = False
    for finding in examine(*open_as(ctx)):
        failed |= finding.verdict == "FAILED"
        (complain if finding.verdict == "FAILED" else say)(
            f"{finding.verdict:<7} {finding.subject}: {finding.text}"
        )
    if failed:
        raise typer.Exit(1)


@app.command()
def backup(ctx: typer.Context, file: Annotated[Path, typer.Argument(help="Must not exist yet.")]) -> None:
    """Copy the ledger as it stands at one moment. It is safe while jobs run."""
    from absa_bridge.operations.setup import back_up_ledger

    bridge, actor = open_as(ctx)
    back_up_ledger(bridge, actor, file)
    say(f"Wrote {file}. Back up {bridge.archive.root} too: a restored ledger catches up from it.")
