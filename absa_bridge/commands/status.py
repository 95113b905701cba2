"""`status` and `inspect`: they change nothing."""

from datetime import datetime
from pathlib import Path
from typing import Any

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_bridge, print_json, print_table, say
from absa_bridge.text import plural

app = typer.Typer()

SHOWN_ITEMS = 100


@app.command()
def status(ctx: typer.Context, as_json: common.AsJson = False) -> None:
    """What needs attention, where the payments stand, and the next cut-offs."""
    from absa_bridge import status as overview

    state = overview.status(open_bridge(ctx))
    if as_json:
        print_json(state)
    else:
        _print_status(state)
    if state["attention"]:
        raise typer.Exit(common.NEEDS_ATTENTION)


def _print_status(state: dict[str, Any]) -> None:
    counts = state["payments"]
    print_table(
        list(counts), [[f"{count:,}" for count in counts.values()]], title="Payments", right=list(counts)
    )
    rows = [
        (
            name,
            kind,
            "HALTED" if profile["halted"] else "open" if service["open"] else "closed",
            service["next_cut_off"]
            and f"{datetime.fromisoformat(service['next_cut_off']):%a %Y-%m-%d %H:%M}",
            profile["in_flight"],
        )
        for name, profile in state["profiles"].items()
        for kind, service in profile["services"].items()
    ]
    print_table(["Profile", "Service", "Now", "Next cut-off", "In flight"], rows)
    items = state["attention"]
    say(f"{plural(len(items), 'item')} for a person:" if items else "Nothing needs attention.")
    for item in items[:SHOWN_ITEMS]:
        common.print_item(item)
    if len(items) > SHOWN_ITEMS:
        say(f"\n… and {len(items) - SHOWN_ITEMS:,} more. --json has them all.")


@app.command()
def inspect(file: Path, as_json: common.AsJson = False) -> None:
    """Explain and check an INPUT, REPLY, OUTPUT or STATEMENT. It needs no settings."""
    from absa_bridge.formats.inspection import explain

    with file.open("rb") as stream:
        found = explain(stream)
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
