"""`status` and `resolve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_as, print_json, print_table, say, timestamp
from absa_bridge.money import rand
from absa_bridge.text import plural

if TYPE_CHECKING:
    from absa_bridge.operations.status import Overview

app = typer.Typer()


@app.command()
def status(ctx: typer.Context, as_json: common.AsJson = False) -> None:
    """What needs attention, where the payments stand, and the next cut-offs."""
    from absa_bridge.operations.status import overview

    state = overview(*open_as(ctx))
    if as_json:
        print_json(_as_json(state))
    else:
        _print_status(state)
    if state.attention:
        raise typer.Exit(common.NEEDS_ATTENTION)


def _as_json(state: "Overview") -> dict[str, object]:
    profiles = {
        name: {
            "in_flight": profile.in_flight and profile.in_flight.number,
            "halted": profile.halted,
            "services": {
                kind: {
                    "open": service.is_open,
                    "next_cut_off": timestamp(service.next_cut_off),
                    "today": {
                        name: {"payments": part.payments, "amount_cents": part.cents}
                        for name, part in service.today._asdict().items()
                    },
                }
                for kind, service in profile.services.items()
            },
        }
        for name, profile in state.profiles.items()
    }
    jobs = {
        job.name: {
            "succeeded_at": timestamp(job.succeeded_at),
            "failing_since": timestamp(job.failing_since),
            "failed_at": timestamp(job.failed_at),
            "error": job.error,
        }
        for job in state.jobs
    }
    attention = [item.as_json() for item in state.attention]
    return {
        "payments": state.payments,
        "attention": attention,
        "profiles": profiles,
        "jobs": jobs,
        "amounts_cents": state.cents,
        "last_run": timestamp(state.last_run),
        "last_good_run": timestamp(state.last_good_run),
    }


def _print_status(state: "Overview") -> None:
    counts = state.payments
    totals = [(status, f"{count:,}", rand(state.cents[status])) for status, count in counts.items()]
    print_table(["Status", "Count", "Total"], totals, title="Payments", right=["Count", "Total"])
    rows = [
        (
            name,
            kind,
            "HALTED" if profile.halted else "open" if service.is_open else "closed",
            service.next_cut_off and f"{service.next_cut_off:%a %Y-%m-%d %H:%M}",
            profile.in_flight and profile.in_flight.number,
        )
        for name, profile in state.profiles.items()
        for kind, service in profile.services.items()
    ]
    print_table(["Profile", "Service", "Now", "Next cut-off", "In flight"], rows)
    days = [
        (name, kind, *(f"{count:,} ({rand(cents)})" for count, cents in service.today))
        for name, profile in state.profiles.items()
        for kind, service in profile.services.items()
        if any(count for count, _ in service.today)
    ]
    if days:
        figures = ["Due", "Sent", "Late"]
        print_table(["Profile", "Service", *figures], days, title="Today", right=figures)
    for name, profile in state.profiles.items():
        if since := profile.link.failing_since:
            say(f"{name}: the exchange with the bank has failed since {since:%a %Y-%m-%d %H:%M}.")
    items = state.attention
    say(f"{plural(len(items), 'item')} for a person:" if items else "Nothing needs attention.")
    common.print_items(items)


@app.command()
def resolve(
    ctx: typer.Context, items: Annotated[list[str], typer.Argument(metavar="ITEM")], reason: common.Reason
) -> None:
    """Close attention items and exceptions. They stay in the report, with the reason."""
    from absa_bridge.operations.attention import resolve_items

    say(f"Resolved {plural(resolve_items(*open_as(ctx), items, reason), 'item')}.")
