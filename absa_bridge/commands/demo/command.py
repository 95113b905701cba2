"""`demo`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from absa_bridge.commands.common import say
from absa_bridge.extras import require

app = typer.Typer()


@app.command()
def demo(
    ctx: typer.Context,
    story: Annotated[Literal["payments", "envelopes", "console"], typer.Argument()] = "payments",
    folder: Annotated[
        Path, typer.Option("--dir", metavar="DIR", help="An earlier demo there is replaced.")
    ] = Path("absa-bridge-demo"),
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="Of `demo console`, on loopback. 0 picks a free one.")
    ] = 8000,
) -> None:
    """The whole story against a simulated bank. It needs no settings.

    `demo console` serves the web console until Ctrl-C, with a made-up month and a user for each role.
    """
    if story == "console":
        require("rest", "`demo console`")
        from absa_bridge.commands.demo.console.serving import serve

        serve(folder, port)
        return

    from absa_bridge.commands.demo import envelopes, payments
    from absa_bridge.commands.demo.installation import installed

    with installed(ctx, folder) as site:
        (payments if story == "payments" else envelopes).tell(site)
    say(
        f"\nOpen {folder / 'report.html'} in a browser. To look around the rest:\n"
        f"  export ABSA_BRIDGE_CONFIG={shlex.quote(str(folder / 'absa-bridge.yaml'))} "
        f"ABSA_BRIDGE_NOW={site.now.isoformat()}\n"
        f"  {_command()} list\n"
        "\nNext, see the web console with a month of payments in it: `make console` in a clone, or\n"
        f"  {_command()} demo console"
    )


def _command() -> str:
    """`make demo` installs it in an environment that is not on the PATH."""
    return (
        "absa-bridge" if shutil.which("absa-bridge") else f"{Path(sys.executable).with_name('absa-bridge')}"
    )
