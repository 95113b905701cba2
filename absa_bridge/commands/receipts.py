"""`receipts`."""

from datetime import date
from typing import Annotated, Any

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_as, parse_day, print_table, say
from absa_bridge.money import rand
from absa_bridge.text import mask

app = typer.Typer()

SHOWN = 100


@app.command()
def receipts(
    ctx: typer.Context,
    first_day: Annotated[
        date | None, typer.Option("--from", metavar="DATE", parser=parse_day, help="The first day.")
    ] = None,
    last_day: Annotated[
        date | None, typer.Option("--to", metavar="DATE", parser=parse_day, help="The last day.")
    ] = None,
    account: Annotated[str | None, typer.Option(metavar="NUMBER", help="Only this account of ours.")] = None,
    search: Annotated[str | None, typer.Option(metavar="TEXT", help="Part of the reference.")] = None,
    as_json: common.AsJson = False,
) -> None:
    """Money that came in during the day, as the bank's NotifyMe files told of it."""
    from absa_bridge.operations.receipts import all_receipts, list_receipts

    filters: dict[str, Any] = {"first_day": first_day, "last_day": last_day, "account": account}
    if as_json:
        common.print_json_list(all_receipts(*open_as(ctx), search=search, **filters))
        return
    page = list_receipts(*open_as(ctx), search=search, limit=SHOWN, newest_first=True, **filters)
    if not page.listed:
        say("No receipts.")
        return
    rows = [
        (one["date"], mask(one["account_number"]), one["event"], one["reference"], one["description"],
         "yes" if one["cleared"] else "not yet", rand(one["amount_cents"]))
        for one in reversed(page.listed)
    ]  # fmt: skip
    columns = ["Date", "Account", "Event", "Reference", "Description", "Cleared", "Amount"]
    print_table(columns, rows, right=["Amount"])
    if page.next_after:
        say(f"These are the last {SHOWN}. Narrow the list, or use --json for all.")
