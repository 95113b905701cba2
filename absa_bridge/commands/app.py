"""The `absa-bridge` command: its options, its parts, and how it fails."""

import gc
import logging
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from absa_bridge.commands import (
    auditing,
    envelopes,
    importing,
    listing,
    payments,
    payouts,
    recovery,
    reports,
    run,
    servers,
    setup,
    simulate,
    status,
    stops,
    workers,
)
from absa_bridge.commands.common import complain, say
from absa_bridge.commands.demo import command
from absa_bridge.errors import DEBUG_VARIABLE, describe


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, typer.TyperException, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get(DEBUG_VARIABLE):
                raise
            complain(describe(error))
            raise typer.Exit(1) from None


class _Printer(logging.Handler):
    """What jobs did goes to standard output, and what went wrong to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        (say if record.levelno == logging.INFO else complain)(self.format(record))


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help and usage errors: Rich's show a flag as if it took a value, and put boxes in cron's mail.
    rich_markup_mode=None,
    context_settings={"max_content_width": 110},
)
for part in (command, setup, importing, run, status, listing, payments, stops, recovery, reports, auditing):
    app.add_typer(part.app)
for part in (servers, envelopes, workers, payouts, simulate):
    app.add_typer(part.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"absa-bridge {version('absa-bridge')}")
        raise typer.Exit


@app.callback()
def start(
    ctx: typer.Context,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The settings. Else $ABSA_BRIDGE_CONFIG, else ./absa-bridge.yaml."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Pay and collect through Absa's host-to-host files: never twice, and reconciled to the cent."""
    ctx.obj = config
    log = logging.getLogger("absa_bridge")
    log.handlers = [_Printer()]
    log.setLevel(logging.DEBUG if os.environ.get(DEBUG_VARIABLE) else logging.INFO)
    log.propagate = False


def main() -> None:
    # A payee's name must not fail a command in cron's bare locale.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Imports and batches make many objects and almost no cycles. Looking for those less often, and not at
    # all on the way out, saves about a fifth of a command's time.
    gc.set_threshold(200_000, 20, 20)
    try:
        app(prog_name="absa-bridge")
    finally:
        gc.freeze()
