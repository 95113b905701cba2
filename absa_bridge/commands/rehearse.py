"""Commands: rehearse."""

import typer

app = typer.Typer()
