"""Commands: payouts."""

import typer

app = typer.Typer()
