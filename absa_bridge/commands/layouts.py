"""`layouts`, and the options with which a command reads a file through one."""

import re
from pathlib import Path
from typing import Annotated, Literal

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_table, say
from absa_bridge.money import rand
from absa_bridge.text import mask, plural

app = typer.Typer()
layouts = typer.Typer(no_args_is_help=True, help="Read another system's export as it is.")
app.add_typer(layouts, name="layouts")

LayoutName = Annotated[
    str | None, typer.Option("--layout", metavar="NAME", help="Read the file with this saved layout.")
]
Values = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A value that the layout needs.")
]
Export = Annotated[Path, typer.Argument(help="CSV or xlsx.")]


def parse_values(given: list[str] | None) -> dict[str, str]:
    values: dict[str, str] = {}
    for each in given or ():
        name, equals, value = each.partition("=")
        if not equals or name in values:
            raise typer.BadParameter(
                f"{each!r}: give each name once, like period=2027-03.", param_hint="--set"
            )
        values[name] = value
    return values


@layouts.command("list")
def list_(ctx: typer.Context, as_json: common.AsJson = False) -> None:
    """The saved layouts."""
    from absa_bridge.operations.layouts import list_layouts

    found = list_layouts(*open_as(ctx))
    if as_json:
        common.print_json({name: layout.model_dump() for name, layout in found.items()})
    elif found:
        rows = [(name, one.profile, one.folder, ", ".join(one.names)) for name, one in found.items()]
        print_table(["Layout", "Profile", "Folder", "Needs"], rows)
    else:
        say("There is no layout. `absa-bridge layouts suggest FILE` prints a first one.")


@layouts.command()
def suggest(
    ctx: typer.Context,
    file: Export,
    kind: Annotated[
        Literal["eft", "debit_order"], typer.Option(case_sensitive=False, help="To pay, or to collect.")
    ] = "eft",
    encoding: common.Encoding = None,
    sheet: common.Sheet = None,
) -> None:
    """Print a first layout from a file's header, to check and add to the settings."""
    from absa_bridge.operations.layouts import reading_options, suggest_layout

    bridge, actor = open_as(ctx)
    options = reading_options(bridge, actor, encoding=encoding, sheet=sheet)
    name = "-".join(re.findall("[a-z]+", file.stem.lower()))[:40] or "export"
    say(suggest_layout(bridge, actor, file, options, kind).as_yaml(name))


@layouts.command("try")
def try_(
    ctx: typer.Context,
    file: Export,
    layout: Annotated[str, typer.Option(metavar="NAME", help="A saved layout.")],
    values: Values = None,
    encoding: common.Encoding = None,
    date_order: common.Order = None,
    sheet: common.Sheet = None,
) -> None:
    """Show a file's first rows as a layout reads them. Nothing is stored."""
    from absa_bridge.operations.layouts import reading_options, try_layout

    bridge, actor = open_as(ctx)
    options = reading_options(
        bridge, actor, layout, parse_values(values), encoding=encoding, date_order=date_order, sheet=sheet
    )
    trial = try_layout(bridge, actor, file, options)
    for warning in trial.warnings:
        complain(f"Warning: {warning}")
    rows = [
        (
            one.id,
            one.kind,
            one.payee,
            one.account_name,
            f"{one.branch_code} {mask(one.account_number)}",
            rand(one.amount_cents),
            one.reference,
            one.date,
        )
        for one in trial.rows
    ]
    print_table(
        ["Id", "Kind", "Payee", "Name", "Account", "Amount", "Reference", "Date"], rows, right=["Amount"]
    )
    confirmed = ", as its total row says" if trial.control_total else ""
    say(f"The file has {plural(trial.payments, 'payment')} for {rand(trial.cents)}{confirmed}.")
