"""`numbers`, `resume`, `in-flight`, `adopt` and `recover`: putting a profile right."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.actors import Actor
from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_json, print_table, say
from absa_bridge.formats.common import (
    LAST_ENQUIRY_GENERATION,
    LAST_NUMBER,
    LAST_SEQUENCE,
    VERIFICATION,
    ServiceName,
)
from absa_bridge.money import rand
from absa_bridge.text import plural

if TYPE_CHECKING:
    from absa_bridge.bridge import Bridge
    from absa_bridge.operations.in_flight import Settled

app = typer.Typer()
numbers = typer.Typer(no_args_is_help=True, help="The last numbers that the bank accepted.")
in_flight = typer.Typer(
    no_args_is_help=True, help="Settle a file without a usable REPLY. Ask the bank first."
)
app.add_typer(numbers, name="numbers")
app.add_typer(in_flight, name="in-flight")


@numbers.command("show")
def show_numbers(ctx: typer.Context, profile: common.Profile = None, as_json: common.AsJson = False) -> None:
    """Show them."""
    _print_numbers(*open_as(ctx), profile, as_json=as_json)


def _print_numbers(bridge: "Bridge", actor: Actor, name: str | None, *, as_json: bool = False) -> None:
    from absa_bridge.operations.numbers import show_numbers

    found = show_numbers(bridge, actor, name)
    if as_json:
        print_json(found)
        return
    rows = [
        (name, profile["transmission"], kind, *service.values())
        for name, profile in found.items()
        for kind, service in profile["services"].items()
    ]
    rows += [
        (name, profile["transmission"], VERIFICATION, profile[VERIFICATION]["generation"], None, None)
        for name, profile in found.items()
        if VERIFICATION in profile
    ]
    print_table(["Profile", "Transmission", "Service", "Generation", "Sequence", "Sequence's date"], rows)


@numbers.command("set")
def set_numbers(
    ctx: typer.Context,
    reason: common.Reason,
    transmission: Annotated[int | None, typer.Option(min=0, max=LAST_NUMBER)] = None,
    service: Annotated[ServiceName | None, typer.Option(case_sensitive=False)] = None,
    generation: Annotated[int | None, typer.Option(min=0, max=LAST_ENQUIRY_GENERATION)] = None,
    sequence: Annotated[int | None, typer.Option(min=0, max=LAST_SEQUENCE, help="Today's.")] = None,
    profile: common.Profile = None,
) -> None:
    """Set them to the last that the bank accepted, and lift a halt. With no number, only lift the halt."""
    from absa_bridge.operations import numbers

    if (service is None) != (generation is None and sequence is None):
        raise typer.BadParameter("--service goes together with --generation or --sequence.")
    if service != VERIFICATION and (generation or 0) > LAST_NUMBER:
        raise typer.BadParameter(f"--generation of a payment service ends at {LAST_NUMBER}.")
    bridge, actor = open_as(ctx)
    done = numbers.set_numbers(
        bridge,
        actor,
        profile,
        reason,
        transmission=transmission,
        kind=service,
        generation=generation,
        sequence=sequence,
    )
    for warning in done.warnings:
        complain(warning)
    _print_numbers(bridge, actor, done.profile)
    if done.held:
        say(f"Held {plural(done.held, 'payment')} that the bank may have paid. See `absa-bridge status`.")


@app.command()
def resume(ctx: typer.Context, reason: common.Reason, profile: common.Profile = None) -> None:
    """Lift a halt, once the bank has confirmed what it paid. The numbers stay as they are."""
    from absa_bridge.operations import numbers

    name, was_halted = numbers.resume(*open_as(ctx), profile, reason)
    if was_halted:
        say(f"Lifted the halt of profile {name}. Held payments stay held.")
    else:
        say(f"Profile {name} is not halted, so nothing changed.")


Reference = Annotated[
    str | None, typer.Option(help="Of the file that you asked the bank about. Any other is then refused.")
]


def _report(settled: "Settled", outcome: str) -> None:
    for warning in settled.warnings:
        complain(warning)
    sent = settled.transmission
    say(f"{sent.profile}: transmission {sent.number} (reference {sent.reference}) {outcome}.")


@in_flight.command()
def resend(
    ctx: typer.Context, reason: common.Reason, reference: Reference = None, profile: common.Profile = None
) -> None:
    """Upload the same bytes again."""
    from absa_bridge.operations.in_flight import resend

    _report(resend(*open_as(ctx), profile, reason, reference), "was sent again")


@in_flight.command()
def accepted(
    ctx: typer.Context, reason: common.Reason, reference: Reference = None, profile: common.Profile = None
) -> None:
    """Take all its sets as accepted."""
    from absa_bridge.operations.in_flight import take_as_accepted

    _report(take_as_accepted(*open_as(ctx), profile, reason, reference), "is taken as accepted")


@in_flight.command()
def lost(
    ctx: typer.Context, reason: common.Reason, reference: Reference = None, profile: common.Profile = None
) -> None:
    """Put its payments back to pending."""
    from absa_bridge.operations.in_flight import give_up

    settled = give_up(*open_as(ctx), profile, reason, reference)
    _report(settled, f"is given up. Its payments are {'held' if settled.transmission.adopted else 'pending'}")


@app.command()
def adopt(
    ctx: typer.Context, file: Annotated[Path, typer.Argument(metavar="INPUT")], profile: common.Profile = None
) -> None:
    """Record a file that another system sent as in flight, so that the bank's answers to it apply."""
    from absa_bridge.operations import recovery

    adopted = recovery.adopt(*open_as(ctx), file, profile)
    if not (adopted.payments or adopted.enquiries):
        say(f"The ledger has transmission {adopted.number} already, so nothing changed.")
        return
    what = f"{plural(adopted.payments, 'payment')} ({rand(adopted.cents)})"
    if adopted.enquiries:
        what = f"with verification enquiries ({adopted.enquiries:,})"
    say(f"Adopted transmission {adopted.number}, {what}. It is in flight until its REPLY is applied.")
    if adopted.held:
        say(f"Held {plural(adopted.held, 'unsent payment')} that this file may have paid.")


@app.command()
def recover(ctx: typer.Context, reason: common.Reason, profile: common.Profile = None) -> None:
    """Bring a ledger that was restored from a backup level with the archive. It sends nothing."""
    from absa_bridge.operations import recovery

    bridge, actor = open_as(ctx)
    recovered = recovery.recover(bridge, actor, profile, reason)
    if recovered.halted:
        _print_numbers(bridge, actor, profile)
    if recovered.left:
        say(f"Nothing is sent until you have run `absa-bridge recover` for {', '.join(recovered.left)} too.")
    else:
        say("The ledger is level with the archive.")
    for name in recovered.halted:
        say(f"Profile {name} stays halted until `absa-bridge resume`.")
