"""`hold`, `release`, `cancel`, `retry` and `resolve`."""

from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_bridge, parse_day, say
from absa_bridge.errors import InvalidInput
from absa_bridge.money import plural, rand

if TYPE_CHECKING:
    from absa_bridge.exchange.operating import Acted, Pick

app = typer.Typer()

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", show_default=False)]
Request = Annotated[
    str | None, typer.Option(metavar="NAME", help="Those of this request that it can act on.")
]
Item = Annotated[str | None, typer.Option(metavar="ID", help="Those under this attention item.")]
Everything = Annotated[bool, typer.Option("--all", help="All that it can act on.")]
Profile = Annotated[str | None, typer.Option(metavar="NAME", help="Narrows --request and --all.")]
Received = Annotated[
    date | None, typer.Option(parser=parse_day, metavar="DATE", help="Narrows them to one day's requests.")
]


def _pick(
    ids: list[str] | None,
    request: str | None,
    item: str | None,
    everything: bool,
    profile: str | None,
    received: date | None,
) -> "Pick":
    from absa_bridge.exchange.operating import Pick

    if [bool(ids), request is not None, item is not None, everything].count(True) != 1:
        raise typer.BadParameter("name the payments in one way: by ID…, --request, --item or --all.")
    return Pick(ids or (), request, item, profile, received)


def _add_command(action: str, done: str, help: str) -> None:
    @app.command(action, help=help)
    def command(
        ctx: typer.Context,
        reason: common.Reason,
        ids: Ids = None,
        request: Request = None,
        item: Item = None,
        everything: Everything = False,
        profile: Profile = None,
        received: Received = None,
    ) -> None:
        from absa_bridge.exchange import operating

        bridge = open_bridge(ctx)
        pick = _pick(
            ids, request, item, everything, profile and bridge.settings.pick_profile(profile), received
        )
        with bridge.ledger.write() as tx:
            if action == "release":
                acted = operating.release(tx, pick, reason, bridge.settings.guards)
            else:
                acted = (operating.hold if action == "hold" else operating.cancel)(tx, pick, reason)
        _report(done, acted)


def _report(done: str, acted: "Acted") -> None:
    say(f"{done} {plural(acted.payments, 'payment')} ({rand(acted.cents)}).")
    if acted.held:
        say(f"A guard then held {acted.held:,} of them. `absa-bridge status` says why.")


_add_command("hold", "Held", "Keep pending payments from going.")
_add_command("release", "Released", "Let held payments go.")
_add_command("cancel", "Cancelled", "Cancel unsent payments for good.")


@app.command()
def retry(
    ctx: typer.Context,
    reason: common.Reason,
    ids: Ids = None,
    request: Request = None,
    item: Item = None,
    everything: Everything = False,
    profile: Profile = None,
    received: Received = None,
    account_number: Annotated[str | None, typer.Option(help="Corrects it, for one payment.")] = None,
    branch_code: Annotated[str | None, typer.Option(help="Corrects it, for one payment.")] = None,
    account_type: Annotated[str | None, typer.Option(help="Corrects it, for one payment.")] = None,
) -> None:
    """Queue rejected payments again."""
    from absa_bridge.exchange import operating
    from absa_bridge.intake import values

    given = {"account_number": account_number, "branch_code": branch_code, "account_type": account_type}
    corrections = {}
    for name, text in given.items():
        try:
            if text is not None:
                corrections[name] = getattr(values, name)(text)
        except values.BadValue as error:
            raise InvalidInput(f"--{name.replace('_', '-')}: {text!r} {error}") from None
    if corrections and len(ids or ()) != 1:
        raise typer.BadParameter("details are corrected for one payment at a time. Name it by its id.")
    bridge = open_bridge(ctx)
    pick = _pick(ids, request, item, everything, profile and bridge.settings.pick_profile(profile), received)
    with bridge.ledger.write() as tx:
        acted = operating.retry(tx, pick, reason, bridge.settings.guards, corrections)
    _report("Queued again:", acted)


@app.command()
def resolve(
    ctx: typer.Context, items: Annotated[list[str], typer.Argument(metavar="ITEM")], reason: common.Reason
) -> None:
    """Close attention items and exceptions. They stay in the report, with the reason."""
    from absa_bridge.ledger import attention
    from absa_bridge.overview import store_timed_items

    bridge = open_bridge(ctx)
    with bridge.ledger.write() as tx:
        store_timed_items(bridge, tx)
        attention.resolve(tx, items, reason)
    say(f"Resolved {plural(len(set(items)), 'item')}.")
