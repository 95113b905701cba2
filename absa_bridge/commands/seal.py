"""`seal`."""

from typing import Annotated

import typer

from absa_bridge.commands.common import open_as, say

app = typer.Typer()
seal = typer.Typer(no_args_is_help=True, help="The key that seals payments.")
app.add_typer(seal, name="seal")


@seal.command()
def reset(ctx: typer.Context, reason: Annotated[str, typer.Option(help="For the audit trail.")]) -> None:
    """Seal the ledger as it stands, with a new key if the key is lost. Check what is unsent first."""
    from absa_bridge.operations.seal import reset_seals

    say(
        f"Sealed the ledger as it stands, with the key {reset_seals(*open_as(ctx), reason)}. Back the key up."
    )
    say("If the key is new, add the users and API keys again, and approve again what waits.")
