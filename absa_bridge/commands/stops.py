"""`stops list`, `stops add` and `stops remove`."""

from typing import Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_json_list, print_table, say
from absa_bridge.text import mask, plural

SHOWN_STOPS = 500
SHOWN_IDS = 20

app = typer.Typer()
stops = typer.Typer(no_args_is_help=True, help="Accounts from which no debit order is collected.")
app.add_typer(stops, name="stops")

Account = Annotated[str, typer.Argument(metavar="ACCOUNT", help="The customer's account number.")]


@stops.command("list")
def show(
    ctx: typer.Context,
    account: Annotated[
        str | None, typer.Argument(metavar="ACCOUNT", help="Only this account number.")
    ] = None,
    as_json: common.AsJson = False,
) -> None:
    """Show the stopped accounts, and why."""
    from absa_bridge.operations.stops import list_stops

    found = list_stops(*open_as(ctx), account)
    if as_json:
        print_json_list(
            {
                "account_number": stop.account_number,
                "branch_code": stop.branch_code or None,
                "date": stop.date,
                "source": "operator" if stop.actor else "output",
                "code": stop.code,
                "reason": stop.reason,
                "payment": stop.payment,
                "actor": stop.actor,
            }
            for stop in found
        )
        return
    if found:
        rows = (
            (
                mask(one.account_number),
                one.branch_code or "any",
                one.date,
                one.code,
                one.reason,
                one.payment,
                one.actor,
            )
            for one in found[:SHOWN_STOPS]
        )
        print_table(("Account", "Branch", "Since", "Code", "Reason", "Payment", "Added by"), rows)
    more = f" These are the first {SHOWN_STOPS}; --json gives all." if len(found) > SHOWN_STOPS else ""
    say(f"{plural(len(found), 'stopped account')}.{more}")


@stops.command()
def add(
    ctx: typer.Context,
    account: Account,
    reason: common.Reason,
    branch_code: Annotated[str | None, typer.Option(help="Without it, at any branch.")] = None,
) -> None:
    """Stop collecting from an account, as when the customer asks."""
    from absa_bridge.operations.stops import add_stop, describe_account

    added = add_stop(*open_as(ctx), account, branch_code, reason)
    say(f"{describe_account(*added.stop[:2])} is on the stop list.")
    if added.held:
        say(f"Held: {_named(added.held)}.")
    if added.in_flight:
        complain(
            f"In a file for the bank already: {_named(added.in_flight)}. If it has left, ask for a recall."
        )
    if not added.enforced:
        complain("It stops nothing while the setting guards.stopped_accounts is false.")


@stops.command()
def remove(
    ctx: typer.Context,
    account: Account,
    reason: common.Reason,
    branch_code: Annotated[str | None, typer.Option(help="Needed only if several could be meant.")] = None,
) -> None:
    """Allow debit orders on an account again, as after a new mandate."""
    from absa_bridge.operations.stops import describe_account, remove_stop

    removed = remove_stop(*open_as(ctx), account, branch_code, reason)
    for stop in removed.stops:
        say(f"{describe_account(*stop[:2])} is off the stop list.")
    if removed.held:
        say(f"Still held: {_named(removed.held)}. `release` what the mandate allows, and `cancel` the rest.")


def _named(ids: list[str]) -> str:
    return f"{plural(len(ids), 'debit order')} ({', '.join(ids[:SHOWN_IDS])}{', …' * (len(ids) > SHOWN_IDS)})"
