"""`verify add`, `verify list` and `verify give-up`."""

from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_json_list, print_table, say
from absa_bridge.commands.layouts import LayoutName, Values, parse_values
from absa_bridge.formats.banks import masked_account
from absa_bridge.text import mask
from absa_bridge.verification.rules import EnquiryStatus

SHOWN_ROWS = 500

app = typer.Typer()
verify = typer.Typer(no_args_is_help=True, help="Ask the bank who holds an account.")
app.add_typer(verify, name="verify")


@verify.command()
def add(
    ctx: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(help="With id, account_name, branch_code, account_number, id_number and initials."),
    ],
    profile: common.Profile = None,
    layout: LayoutName = None,
    values: Values = None,
    check: Annotated[bool, typer.Option("--check", help="Read it, and store nothing.")] = False,
    encoding: common.Encoding = None,
    sheet: common.Sheet = None,
) -> None:
    """Queue a file's enquiries, all or none."""
    from absa_bridge.operations.layouts import reading_options
    from absa_bridge.operations.verification import import_enquiries
    from absa_bridge.verification.store import counted

    bridge, actor = open_as(ctx)
    options = reading_options(bridge, actor, layout, parse_values(values), encoding=encoding, sheet=sheet)
    added = import_enquiries(bridge, actor, file, options, profile, check_only=check)
    for warning in added.warnings:
        complain(f"Warning: {warning}")
    say(f"{'Would queue' if check else 'Queued'} {counted(added.created)}.")
    if added.skipped:
        say(f"Skipped {counted(added.skipped)}, known already with the same values.")


@verify.command("give-up")
def give_up(
    ctx: typer.Context,
    reason: common.Reason,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID")] = None,
    every: Annotated[bool, typer.Option("--all", help="Every enquiry that has no answer.")] = False,
) -> None:
    """Stop waiting for enquiries. Their payments are held, and can then be released."""
    from absa_bridge.operations import verification
    from absa_bridge.verification.store import counted

    if every == bool(ids):
        raise typer.BadParameter("Name some enquiries, or give --all.")
    say(f"Gave up {counted(verification.give_up(*open_as(ctx), ids or None, reason))}.")


@verify.command("list")
def show(
    ctx: typer.Context,
    status: Annotated[EnquiryStatus | None, typer.Option(case_sensitive=False)] = None,
    profile: common.Profile = None,
    as_json: common.AsJson = False,
) -> None:
    """Show the enquiries, and the bank's answers."""
    from absa_bridge.operations.verification import every_enquiry, list_enquiries
    from absa_bridge.verification import store

    bridge, actor = open_as(ctx)
    if as_json:
        print_json_list(map(store.as_json, every_enquiry(bridge, actor, profile, status)))
        return
    page = list_enquiries(bridge, actor, profile=profile, status=status, size=SHOWN_ROWS, newest_first=True)
    rows = [
        (
            one.id,
            f"{one.initials} {one.account_name}".strip(),
            masked_account(one.branch_code, one.account_number),
            mask(one.id_number),
            one.status,
            store.answer_of(one),
        )
        for one in reversed(page.enquiries)
    ]
    if rows:
        print_table(("Id", "Name", "Account", "ID number", "Status", "Answer"), rows)
    say(
        f"These are the last {SHOWN_ROWS}; --json gives all." if page.next else f"{store.counted(len(rows))}."
    )
