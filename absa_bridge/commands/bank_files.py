"""`files`, `apply` and `inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.actors import shell_user
from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_json, print_table, progress, say
from absa_bridge.errors import BridgeError, Forbidden, describe
from absa_bridge.ledger.statuses import FileState
from absa_bridge.text import plural

if TYPE_CHECKING:
    from absa_bridge.exchange.file_kinds import Applied

app = typer.Typer()
files = typer.Typer()
app.add_typer(files, name="files")

SHOWN_FILES = 100


@files.callback(invoke_without_command=True)
def list_files(
    ctx: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help=f"Not only the last {SHOWN_FILES}.")] = False,
    as_json: common.AsJson = False,
) -> None:
    """What was sent and received."""
    from absa_bridge.operations import bank_files

    if ctx.invoked_subcommand:
        return
    found = bank_files.list_files(*open_as(ctx), last=None if everything or as_json else SHOWN_FILES)
    if as_json:
        common.print_json_list(found)
        return
    rows = [
        (one["number"], one["at"][:16].replace("T", " "), one["profile"], one["type"], one["state"],
         one["path"], one["note"])
        for one in found
    ]  # fmt: skip
    print_table(["Number", "When", "Profile", "Type", "State", "In the archive", "Note"], rows)


@files.command("apply")
def apply_again(ctx: typer.Context, number: Annotated[int, typer.Argument(min=1, max=2**62)]) -> None:
    """Apply one again from the archive. One that was applied before changes nothing."""
    from absa_bridge.operations import bank_files

    if not _report(f"File {number}", bank_files.apply_again(*open_as(ctx), number)):
        raise typer.Exit(1)


@app.command()
def apply(
    ctx: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE")],
    profile: common.Profile = None,
) -> None:
    """Apply bank files from a path. They stay in place, and nothing is sent."""
    from absa_bridge.operations.bank_files import apply_path

    bridge, actor = open_as(ctx)
    chosen = profile and bridge.settings.pick_profile(profile)
    results = []
    for path in files:
        try:
            with progress("Applying", measured=False):
                results.append(_report(str(path), apply_path(bridge, actor, path, chosen)))
        except Forbidden:
            raise
        except (BridgeError, OSError) as error:
            complain(describe(error))
            results.append(False)
    if not all(results):
        raise typer.Exit(1)
    common.exit_if_attention(bridge, actor)


def _report(name: str, applied: "Applied") -> bool:
    """False if the file was refused or faulty."""
    good = applied.state not in (FileState.REFUSED, FileState.FAULTY)
    (say if good else complain)(f"{name}: {applied.note}")
    return good


@app.command()
def inspect(ctx: typer.Context, file: Path, as_json: common.AsJson = False) -> None:
    """Explain and check an INPUT, or any file that the bank sends. Only a PGP file needs settings."""
    from absa_bridge.operations import bank_files

    actor = shell_user() if common.named_user(ctx) is None else common.open_as(ctx)[1]
    found = bank_files.inspect(actor, file, lambda: common.read_settings(ctx))
    if as_json:
        notes = {name: [one._asdict() for one in getattr(found, name)] for name in ("problems", "warnings")}
        print_json({"type": found.type, "records": found.records, **notes})
    else:
        title = f"{file.name}: {(found.type or 'unknown').upper()}, {plural(found.records, 'record')}"
        print_table(["", ""], found.facts, title=title)
        for table in found.tables:
            print_table(table.columns, table.rows, title=table.title)
            if table.more:
                say(f"… and {table.more:,} more.\n")
        for warning in found.warnings:
            say(f"Warning: {file} {warning}")
        for problem in found.problems:
            complain(f"{file} {problem}")
        if not found.problems:
            say("No problems.")
    if found.problems:
        raise typer.Exit(1)
