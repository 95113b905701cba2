"""`hold`, `release`, `cancel`, `retry`, `reschedule`, `correct` and `write-off`."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_as, parse_day, say
from absa_bridge.money import rand
from absa_bridge.text import plural

if TYPE_CHECKING:
    from absa_bridge.payments.actions import ActionResult, Holds
    from absa_bridge.payments.selection import PaymentAction, Selection

app = typer.Typer()

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", show_default=False)]
Request = Annotated[
    str | None, typer.Option(metavar="NAME", help="Those of this request that it can act on.")
]
Item = Annotated[str | None, typer.Option(metavar="ID", help="Those under this attention item.")]
Everything = Annotated[bool, typer.Option("--all", help="All that it can act on.")]
Profile = Annotated[str | None, typer.Option(metavar="NAME", help="Only this profile's payments.")]
Received = Annotated[
    date | None, typer.Option(parser=parse_day, metavar="DATE", help="Narrows them to one day's requests.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the count and total, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask, even on a terminal.")]

_DONE = {"hold": "Held", "release": "Released", "cancel": "Cancelled", "retry": "Queued again:"}


def _selection(
    ids: list[str] | None,
    request: str | None,
    item: str | None,
    everything: bool,
    profile: str | None,
    received: date | None,
) -> "Selection":
    from absa_bridge.payments.selection import Selection

    if [bool(ids), request is not None, item is not None, everything].count(True) != 1:
        raise typer.BadParameter("name the payments in one way: by ID…, --request, --item or --all.")
    return Selection(ids or (), request, item, profile, received)


def _operate(
    ctx: typer.Context,
    action: "PaymentAction",
    selection: "Selection",
    reason: str | None,
    *,
    dry_run: bool,
    yes: bool,
    corrections: Mapping[str, str] | None = None,
    day: date | None = None,
) -> None:
    from absa_bridge.operations.payments import change_payments

    if reason is None and not dry_run:
        raise typer.BadParameter("say why, with --reason TEXT. It goes into the audit trail.")
    change = partial(
        change_payments, *open_as(ctx), action, reason=reason or "", corrections=corrections, day=day
    )
    ask = action != "hold" and not (selection.ids or yes) and _on_terminal()
    if dry_run or ask:
        trial = change(selection, dry_run=True)
        _report(f"Would {action}", trial, trial=True)
        if dry_run or not trial.payments:
            say("Nothing was changed.")
            return
        typer.confirm("Go ahead?", abort=True)
        selection = replace(selection, shown=trial.token)
    _report(_DONE[action], change(selection))


def _on_terminal() -> bool:
    # A daemon may have no standard input at all.
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def _report(done: str, result: "ActionResult", *, trial: bool = False) -> None:
    say(f"{done} {plural(result.payments, 'payment')} ({rand(result.cents)}).")
    for holds in result.overruled:
        say(f"That includes {_describe(holds)}")
    if result.held and trial:
        say(f"A guard would then hold {result.held:,} of them.")
    elif result.held:
        say(f"A guard then held {result.held:,} of them. `absa-bridge status` says why.")
    if result.waiting:
        say(f"That {'would leave' if trial else 'leaves'} {result.waiting:,} waiting for approval.")
    for holds in result.left:
        say(f"That leaves {_describe(holds)}")
        say(f"  To let them go too: `absa-bridge release --item {holds.item} --reason TEXT`.")


def _describe(holds: "Holds") -> str:
    return f"{plural(holds.payments, 'payment')} ({rand(holds.cents)}) held for this reason: {holds.why}"


def _add_command(action: "PaymentAction", help: str) -> None:
    @app.command(action, help=help)
    def command(
        ctx: typer.Context,
        reason: common.OptionalReason = None,
        ids: Ids = None,
        request: Request = None,
        item: Item = None,
        everything: Everything = False,
        profile: Profile = None,
        received: Received = None,
        dry_run: DryRun = False,
        yes: Yes = False,
    ) -> None:
        selection = _selection(ids, request, item, everything, profile, received)
        _operate(ctx, action, selection, reason, dry_run=dry_run, yes=yes)


_add_command("hold", "Keep pending payments from going.")
_add_command("release", "Let held payments go.")
_add_command("cancel", "Cancel unsent payments for good.")


@app.command()
def retry(
    ctx: typer.Context,
    reason: common.OptionalReason = None,
    ids: Ids = None,
    request: Request = None,
    item: Item = None,
    everything: Everything = False,
    profile: Profile = None,
    received: Received = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    code: Annotated[
        str | None, typer.Option(help="Only those that came back for this reason, such as 002.")
    ] = None,
    day: Annotated[
        date | None, typer.Option("--date", parser=parse_day, metavar="DATE", help="Not before this day.")
    ] = None,
    account_number: Annotated[str | None, typer.Option(help="Corrects it, for one payment.")] = None,
    branch_code: Annotated[str | None, typer.Option(help="Corrects it, for one payment.")] = None,
    account_type: Annotated[str | None, typer.Option(help="Corrects it, for one payment.")] = None,
) -> None:
    """Queue rejected payments again."""
    given = {"account_number": account_number, "branch_code": branch_code, "account_type": account_type}
    corrections = {name: text for name, text in given.items() if text is not None}
    if corrections and len(ids or ()) != 1:
        raise typer.BadParameter("details are corrected for one payment at a time. Name it by its id.")
    if code is not None and not ids and request is None and item is None:
        everything = True
    selection = replace(_selection(ids, request, item, everything, profile, received), code=code)
    _operate(ctx, "retry", selection, reason, dry_run=dry_run, yes=yes, corrections=corrections, day=day)


@app.command()
def reschedule(
    ctx: typer.Context,
    request: Annotated[str, typer.Option(metavar="NAME", help="The request.")],
    day: Annotated[date, typer.Option("--date", parser=parse_day, metavar="DATE", help="Its new date.")],
    reason: common.Reason,
    received: Received = None,
    was: Annotated[
        date | None, typer.Option(parser=parse_day, metavar="DATE", help="Its old date, if it has several.")
    ] = None,
) -> None:
    """Give an unsent request another date."""
    from absa_bridge.operations.amendments import reschedule_request

    moved = reschedule_request(*open_as(ctx), request, day, reason, received=received, was=was)
    for _, result, leaving in moved:
        _report("Moved", result)
        if leaving:
            say(f"Leaves on {leaving.day:%a %Y-%m-%d}, dated {leaving.action_date:%a %Y-%m-%d}.")


@app.command()
def correct(
    ctx: typer.Context,
    id: str,
    amount: Annotated[str, typer.Option("--amount", metavar="AMOUNT", help="The right one, in rand.")],
    reason: common.Reason,
) -> None:
    """Correct an unsent payment's amount, under its own id."""
    from absa_bridge.operations.amendments import correct_amount

    _report("Corrected", correct_amount(*open_as(ctx), id, amount, reason))


@app.command("write-off")
def write_off(ctx: typer.Context, id: str, reason: common.Reason) -> None:
    """Record that a rejected payment will not go again."""
    from absa_bridge.operations import amendments

    _report("Wrote off", amendments.write_off(*open_as(ctx), id, reason))
