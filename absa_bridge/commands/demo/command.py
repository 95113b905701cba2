"""`demo`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from absa_bridge.commands.common import say

app = typer.Typer()


@app.command()
def demo(
    ctx: typer.Context,
    story: Annotated[Literal["payments", "envelopes"], typer.Argument()] = "payments",
    folder: Annotated[
        Path, typer.Option("--dir", metavar="DIR", help="An earlier demo there is replaced.")
    ] = Path("absa-bridge-demo"),
) -> None:
    """The whole story against a simulated bank. It needs no settings."""
    from absa_bridge.commands.demo import envelopes, payments
    from absa_bridge.commands.demo.installation import installed

    with installed(ctx, folder) as site:
        (payments if story == "payments" else envelopes).tell(site)
    say(
        f"\nOpen {folder / 'report.html'} in a browser. To look around the rest:\n"
        f"  export ABSA_BRIDGE_CONFIG={shlex.quote(str(folder / 'absa-bridge.yaml'))} "
        f"ABSA_BRIDGE_NOW={site.now.isoformat()}\n"
        f"  {_command()} list"
    )


def _command() -> str:
    """`make demo` installs it in an environment that is not on the PATH."""
    return (
        "absa-bridge" if shutil.which("absa-bridge") else f"{Path(sys.executable).with_name('absa-bridge')}"
    )
