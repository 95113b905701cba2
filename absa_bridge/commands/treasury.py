"""`unpaids`, `forecast`, `proof` and `journal`."""

import sys
from collections.abc import Iterable
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_as, print_table, progress, say
from absa_bridge.commands.listing import SHOWN_ROWS, AsCsv, day_option
from absa_bridge.money import rand
from absa_bridge.text import mask, plural

if TYPE_CHECKING:
    from absa_bridge.reports.unpaids import Unpaid

app = typer.Typer()

Profile = Annotated[str | None, typer.Option(metavar="NAME", help="Only this one.")]


@app.command()
def unpaids(
    ctx: typer.Context,
    first_day: Annotated[date | None, day_option("--from", "Those that came back from this day.")] = None,
    last_day: Annotated[date | None, day_option("--to", "Up to this day.")] = None,
    code: Annotated[str | None, typer.Option(help="Only this reason, such as 002.")] = None,
    profile: Profile = None,
    as_json: common.AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """What came back, by day, with the reason and what was done about each."""
    from absa_bridge.operations.treasury import list_unpaids
    from absa_bridge.reports.unpaids import UnpaidFilter

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both.")
    with list_unpaids(*open_as(ctx), UnpaidFilter(first_day, last_day, code, profile)) as found:
        if as_json:
            common.print_json_list(one._asdict() for one in found)
        else:
            (_print_csv if as_csv else _print_unpaids)(found)


def _print_unpaids(found: Iterable["Unpaid"]) -> None:
    shown = list(islice(found, SHOWN_ROWS + 1))
    if not shown:
        say("No unpaids.")
        return
    rows = [
        (one.date, one.id, one.account_name, mask(one.account_number), rand(one.amount_cents),
         f"{one.code} {one.reason}", one.attempts,
         one.done_text + ("; on the stop list" if one.stopped else ""))
        for one in shown[:SHOWN_ROWS]
    ]  # fmt: skip
    columns = ["Came back", "Id", "Name", "Account", "Amount", "Reason", "Attempts", "Done"]
    print_table(columns, rows, right=["Amount", "Attempts"])
    if len(shown) > SHOWN_ROWS:
        say(f"These are the first {SHOWN_ROWS}. Narrow the list, or use --csv or --json for them all.")
    else:
        say(f"{plural(len(shown), 'unpaid')} ({rand(sum(one.amount_cents for one in shown))}).")


def _print_csv(found: Iterable["Unpaid"]) -> None:
    from absa_bridge.reports.exports import unpaid_rows, write_csv

    write_csv(unpaid_rows(found), sys.stdout)


@app.command()
def forecast(
    ctx: typer.Context,
    days: Annotated[int, typer.Option(help="How many days after today.")] = 7,
    profile: Profile = None,
    as_json: common.AsJson = False,
) -> None:
    """The days on which money will move on each own account, and the balance."""
    from absa_bridge.operations.treasury import cash_forecast

    found = cash_forecast(*open_as(ctx), days, profile)
    if as_json:
        common.print_json([day._asdict() for day in found])
        return
    if not found:
        say(f"No money moves today or in the next {plural(days, 'day')}.")
        return
    rows = [
        (day.profile, day.account, f"{day.date:%a} {day.date}", rand(day.out_cents), rand(day.in_cents),
         rand(day.held_cents), "no statement" if day.balance_cents is None else rand(day.balance_cents))
        for day in found
    ]  # fmt: skip
    figures = ["Out", "In", "Held", "Balance"]
    print_table(["Profile", "Account", "Date", *figures], rows, right=figures)
    for day in found:
        if day.shortfall_cents:
            say(
                f"Shortfall: {day.account} is {rand(day.shortfall_cents)} short on {day.date}, "
                f"by its statement of {day.statement_date}."
            )


@app.command()
def proof(
    ctx: typer.Context,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Ends in .pdf. With --request, a folder gets a file each.")
    ],
    id: Annotated[str | None, typer.Argument(metavar="ID", show_default=False)] = None,
    request: Annotated[str | None, typer.Option(metavar="NAME", help="One for each of its payments.")] = None,
    received: Annotated[date | None, day_option("--received", "If several days' have that name.")] = None,
) -> None:
    """Write a one-page advice of a payment that the bank accepted."""
    from absa_bridge.operations.proofs import write_proof, write_proofs

    if id is not None and request is None:
        write_proof(*open_as(ctx), id, out)
        say(f"The proof is in {out}.")
    elif request is not None and id is None:
        with progress("Writing", measured=False):
            written = write_proofs(*open_as(ctx), request, out, received)
        say(f"Wrote {plural(written.proofs, 'proof')} to {out}.")
        if written.left_out:
            say(f"Left out {plural(written.left_out, 'payment')}: not accepted, or returned.")
    else:
        raise typer.BadParameter("name one payment by its ID, or give --request.")


@app.command()
def journal(
    ctx: typer.Context,
    first_day: Annotated[date, day_option("--from", "The first day.")],
    last_day: Annotated[date, day_option("--to", "The last day.")],
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="Ends in .csv or .xlsx.")],
    profile: Profile = None,
) -> None:
    """Write a period's double entries, for the books."""
    from absa_bridge.operations.treasury import write_journal

    with progress("Writing", measured=False):
        written = write_journal(*open_as(ctx), first_day, last_day, out, profile)
    say(
        f"{plural(written.payments, 'payment')} and {plural(written.returns, 'return')}. Debits and credits "
        f"are {rand(written.cents)} each. The journal is in {out}."
    )
    for warning in written.warnings:
        common.complain(f"Warning: {warning}")
