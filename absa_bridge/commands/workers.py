"""Commands: workers."""

import typer

app = typer.Typer()
