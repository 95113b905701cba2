"""Commands: envelopes."""

import typer

app = typer.Typer()
