"""The `absa-bridge` command: its options, its parts, and how it fails."""

import gc
import logging
import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from absa_bridge.commands.common import complain, say
from absa_bridge.commands.table import GROUPS, SHELL_ONLY
from absa_bridge.errors import DEBUG_VARIABLE, Forbidden, describe


@cache
def _commands_in(module: str) -> Any:
    holder = typer.Typer(rich_markup_mode=None)
    holder.add_typer(import_module(f"absa_bridge.commands.{module}").app)
    commands = typer.main.get_group(holder).commands
    for command in commands.values():
        for child in getattr(command, "commands", {}).values():
            # Without a short help of its own, a summary is cut to fit one line.
            child.short_help = (child.help or "").partition("\n\n")[0]
    return commands


class _Commands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.entries = {entry.name: entry for entries in GROUPS.values() for entry in entries}
        # Typer reads only the names here, to list them and to suggest one after a typing error.
        self.commands = dict.fromkeys(self.entries, self)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        entry = self.entries.get(cmd_name)
        return entry and _commands_in(entry.module)[cmd_name]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.entries))
        for group, entries in GROUPS.items():
            with formatter.section(group):
                formatter.write_dl([(entry.name.ljust(width), entry.summary) for entry in entries])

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
    user: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Act as this user. The password is asked, or $ABSA_BRIDGE_PASSWORD."
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Pay and collect through Absa's host-to-host files: never twice, and reconciled to the cent."""
    ctx.obj = config
    if user is not None and ctx.invoked_subcommand in SHELL_ONLY:
        text = (
            f"`{ctx.invoked_subcommand}` is for the service account, and acts as no user. Leave out --user."
        )
        raise Forbidden(text, code="shell_only")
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
