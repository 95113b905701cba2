"""`init`, `doctor` and `backup`."""

from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands.common import complain, open_bridge, say
from absa_bridge.errors import Refused

app = typer.Typer()


@app.command()
def init(ctx: typer.Context) -> None:
    """Write annotated settings."""
    from absa_bridge.settings.loader import TEMPLATE, find_settings

    path = find_settings(ctx.obj)
    try:
        path.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise Refused(f"{path} is there already, and was left as it is.") from None
    path.write_bytes(TEMPLATE.read_bytes())
    say(f"Wrote {path}. Put in what the bank gave you, then check it with `absa-bridge doctor`.")


@app.command()
def doctor(ctx: typer.Context) -> None:
    """Check the settings, ledger, archive, host key, login and folders. The bank gets nothing to take."""
    from absa_bridge.operations.doctor import examine

    failed = False
    for finding in examine(open_bridge(ctx)):
        failed |= finding.verdict == "FAILED"
        (complain if finding.verdict == "FAILED" else say)(
            f"{finding.verdict:<7} {finding.subject}: {finding.text}"
        )
    if failed:
        raise typer.Exit(1)


@app.command()
def backup(ctx: typer.Context, file: Annotated[Path, typer.Argument(help="Must not exist yet.")]) -> None:
    """Copy the ledger as it stands at one moment. It is safe while jobs run."""
    from absa_bridge.ledger.backup import back_up

    bridge = open_bridge(ctx)
    back_up(bridge.ledger, file)
    say(f"Wrote {file}. Back up {bridge.archive.root} too: a restored ledger catches up from it.")
