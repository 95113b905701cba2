"""`numbers`, `in-flight`, `adopt`, `recover` and `files`: putting a profile right."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_bridge, print_json, print_table, say
from absa_bridge.commands.run import report_applied
from absa_bridge.formats.common import LAST_NUMBER, LAST_SEQUENCE, Kind
from absa_bridge.money import rand
from absa_bridge.text import plural

if TYPE_CHECKING:
    from absa_bridge.bridge import Bridge
    from absa_bridge.ledger.files import Record

app = typer.Typer()
numbers = typer.Typer(no_args_is_help=True, help="The last numbers that the bank accepted.")
in_flight = typer.Typer(
    no_args_is_help=True, help="Settle a file without a usable REPLY. Ask the bank first."
)
files = typer.Typer()
app.add_typer(numbers, name="numbers")
app.add_typer(in_flight, name="in-flight")
app.add_typer(files, name="files")

SHOWN_FILES = 100


@numbers.command("show")
def show_numbers(ctx: typer.Context, profile: common.Profile = None, as_json: common.AsJson = False) -> None:
    """Show them."""
    bridge = open_bridge(ctx)
    names = [bridge.settings.pick_profile(profile)] if profile else list(bridge.settings.profiles)
    _print_numbers(bridge, names, as_json=as_json)


def _print_numbers(bridge: "Bridge", names: list[str], *, as_json: bool = False) -> None:
    from absa_bridge.exchange.counters import numbers_of

    with bridge.ledger.read() as conn:
        found = {name: numbers_of(conn, name, bridge.settings.profiles[name]) for name in names}
    if as_json:
        print_json(found)
        return
    rows = [
        (name, profile["transmission"], kind, *service.values())
        for name, profile in found.items()
        for kind, service in profile["services"].items()
    ]
    print_table(["Profile", "Transmission", "Service", "Generation", "Sequence", "Sequence's date"], rows)


@numbers.command("set")
def set_numbers(
    ctx: typer.Context,
    reason: common.Reason,
    transmission: Annotated[int | None, typer.Option(min=0, max=LAST_NUMBER)] = None,
    service: Annotated[Kind | None, typer.Option(case_sensitive=False)] = None,
    generation: Annotated[int | None, typer.Option(min=0, max=LAST_NUMBER)] = None,
    sequence: Annotated[int | None, typer.Option(min=0, max=LAST_SEQUENCE, help="Today's.")] = None,
    profile: common.Profile = None,
) -> None:
    """Set them to the last that the bank accepted, and lift a halt. With no number, only lift the halt."""
    from absa_bridge.operations import in_flight as steering

    if (service is None) != (generation is None and sequence is None):
        raise typer.BadParameter("--service goes together with --generation or --sequence.")
    bridge = open_bridge(ctx)
    name = bridge.settings.pick_profile(profile)
    held = steering.set_numbers(
        bridge,
        name,
        reason,
        transmission=transmission,
        kind=service,
        generation=generation,
        sequence=sequence,
    )
    _print_numbers(bridge, [name])
    if held:
        say(f"Held {plural(held, 'payment')} that the bank may have paid. `absa-bridge status` says why.")


Reference = Annotated[
    str | None, typer.Option(help="Of the file that you asked the bank about. Any other is then refused.")
]


def _settle(
    ctx: typer.Context, action: str, profile: str | None, reason: str, reference: str | None
) -> "Record":
    from absa_bridge.operations import in_flight as steering

    bridge = open_bridge(ctx)
    with bridge.ledger.read() as conn:
        waiting = [name for name in bridge.settings.profiles if steering.unsettled(conn, name)]
    name = bridge.settings.pick_profile(waiting[0] if profile is None and len(waiting) == 1 else profile)
    actions = {"resend": steering.resend, "accepted": steering.take_as_accepted, "lost": steering.give_up}
    return actions[action](bridge, name, reason, reference)


def _named(flight: "Record") -> str:
    return f"{flight.profile}: transmission {flight.number} (reference {flight.reference})"


@in_flight.command()
def resend(
    ctx: typer.Context, reason: common.Reason, reference: Reference = None, profile: common.Profile = None
) -> None:
    """Upload the same bytes again."""
    say(f"{_named(_settle(ctx, 'resend', profile, reason, reference))} was sent again.")


@in_flight.command()
def accepted(
    ctx: typer.Context, reason: common.Reason, reference: Reference = None, profile: common.Profile = None
) -> None:
    """Take all its sets as accepted."""
    say(f"{_named(_settle(ctx, 'accepted', profile, reason, reference))} is taken as accepted.")


@in_flight.command()
def lost(
    ctx: typer.Context, reason: common.Reason, reference: Reference = None, profile: common.Profile = None
) -> None:
    """Put its payments back to pending."""
    flight = _settle(ctx, "lost", profile, reason, reference)
    say(f"{_named(flight)} is given up. Its payments are {'held' if flight.adopted else 'pending'}.")


@app.command()
def adopt(
    ctx: typer.Context, file: Annotated[Path, typer.Argument(metavar="INPUT")], profile: common.Profile = None
) -> None:
    """Record a file that another system sent as in flight, so that the bank's answers to it apply."""
    from absa_bridge.exchange import adoption

    bridge = open_bridge(ctx)
    adopted = adoption.adopt(bridge, file, profile and bridge.settings.pick_profile(profile))
    if not adopted.payments:
        say(f"The ledger has transmission {adopted.number} already, so nothing changed.")
        return
    what = f"{plural(adopted.payments, 'payment')} ({rand(adopted.cents)})"
    say(f"Adopted transmission {adopted.number}, {what}. It is in flight until its REPLY is applied.")
    if adopted.held:
        say(f"Held {plural(adopted.held, 'unsent payment')} that this file may have paid.")


@app.command()
def recover(ctx: typer.Context, reason: common.Reason, profile: common.Profile = None) -> None:
    """Bring a ledger that was restored from a backup level with the archive. It sends nothing."""
    from absa_bridge.exchange import recovery

    bridge = open_bridge(ctx)
    chosen = profile and bridge.settings.pick_profile(profile)
    left = recovery.recover(bridge, chosen, reason)
    names = [chosen] if chosen else list(bridge.settings.profiles)
    if names:
        _print_numbers(bridge, names)
    if left:
        say(f"Nothing is sent until you have run `absa-bridge recover` for {', '.join(left)} too.")
    else:
        say("The ledger is level with the archive.")
    for name in names:
        say(f"Profile {name} stays halted until `absa-bridge numbers set`.")


@files.callback(invoke_without_command=True)
def list_files(
    ctx: typer.Context,
    everything: Annotated[bool, typer.Option("--all", help=f"Not only the last {SHOWN_FILES}.")] = False,
    as_json: common.AsJson = False,
) -> None:
    """What was sent and received."""
    from absa_bridge.ledger.files import list_files

    if ctx.invoked_subcommand:
        return
    with open_bridge(ctx).ledger.read() as conn:
        found = list_files(conn, last=None if everything or as_json else SHOWN_FILES)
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
    from absa_bridge.exchange import bank_files

    bridge = open_bridge(ctx)
    if not report_applied(f"File {number}", bank_files.apply_again(bridge, number)):
        raise typer.Exit(1)
