"""`requests`, `approve` and `decline`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_as, print_table, say
from absa_bridge.text import plural

if TYPE_CHECKING:
    from absa_bridge.actors import Actor
    from absa_bridge.bridge import Bridge

app = typer.Typer()
requests = typer.Typer(invoke_without_command=True)
app.add_typer(requests, name="requests")

SHOWN_ROWS = 100
Number = Annotated[int, typer.Argument(metavar="NUMBER", help="The request's, as `requests` lists it.")]


@requests.callback()
def list_requests(
    ctx: typer.Context,
    waiting: Annotated[bool, typer.Option("--waiting", help="Only those that wait for approval.")] = False,
    as_json: common.AsJson = False,
) -> None:
    """Requests, envelopes and payouts, newest first, with their approval."""
    if ctx.invoked_subcommand:
        return
    from absa_bridge.operations import approvals

    bridge, actor = open_as(ctx)
    if as_json:
        common.print_json_list(_every_request(bridge, actor, waiting=waiting))
        return
    page = approvals.list_requests(bridge, actor, waiting=waiting, limit=SHOWN_ROWS)
    if not page.requests:
        say("Nothing waits for approval." if waiting else "There are no requests.")
        return
    columns = ["Number", "Name", "Profile", "Kind", "From", "Payments", "Amount", "Leaves", "Submitted by"]
    names = ["number", "name", "profile", "kind", "from_account", "count", "amount", "leaves_on"]
    rows = [[*(one[name] for name in names), one["submitted_by"], _approval(one)] for one in page.requests]
    print_table([*columns, "Approval"], rows, right=["Number", "Payments", "Amount"])
    if page.before:
        say(f"These are the newest {SHOWN_ROWS}. --json has them all.")


def _every_request(bridge: "Bridge", actor: "Actor", *, waiting: bool) -> Iterator[object]:
    from absa_bridge.operations.approvals import list_requests

    before = None
    while True:
        found, before = list_requests(bridge, actor, waiting=waiting, before=before, limit=2000)
        yield from found
        if before is None:
            return


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")


def _approval(request: Mapping[str, Any]) -> str | None:
    names = " and ".join(request["approved_by"])
    if request["approval"] == "waiting":
        part = request["waiting_count"] != request["count"]
        text = f"waiting: {request['waiting_amount']} of it" if part else "waiting"
        return f"{text} ({names} approved, of {request['approvers_needed']})" if names else text
    if request["approval"] == "declined":
        return f"declined by {request['declined_by']}"
    return request["approval"] and f"approved by {names}"


@requests.command()
def show(ctx: typer.Context, number: Number, as_json: common.AsJson = False) -> None:
    """What an approver needs: the totals, the largest payments and the source file."""
    from absa_bridge.operations import approvals
    from absa_bridge.payments.comparison import comparison_lines

    request = approvals.show_request(*open_as(ctx), number)
    if as_json:
        common.print_json(request)
        return
    source = request["source"]
    waits = request["approval"] == "waiting"
    facts = {
        "Kind": request["kind"],
        "Profile": request["profile"],
        "From account": request["from_account"],
        "Total": f"{plural(request['count'], 'payment')}, {request['amount']}",
        "Waiting": waits and f"{plural(request['waiting_count'], 'payment')}, {request['waiting_amount']}",
        "Leaves on": request["leaves_on"],
        "Submitted": f"{_minute(request['received_at'])} by {request['submitted_by'] or 'unknown'}",
        "Source": source["name"],
        "SHA-256": source["sha256"],
        "Approval": _approval(request) or "none needed",
    }
    print_table(
        ["", ""], [row for row in facts.items() if row[1]], title=f"Request {number}: {request['name']}"
    )
    if request["comparison"]:
        say("\n".join(comparison_lines(request["comparison"])))
    if verified := request["verifications"]:
        counts = ", ".join(f"{count:,} {status}" for status, count in verified["counts"].items())
        rows = [(one["id"], one["status"], one["text"]) for one in verified["payments"]]
        print_table(["Payment", "Result", "Answer"], rows, title=f"Verification: {counts}")
    names = ("id", "name", "account", "amount", "reference", "status")
    print_table(
        [name.capitalize() for name in names],
        [[one[name] for name in names] for one in request["largest"]],
        title="The largest payments that wait" if waits else "The largest payments",
        right=["Amount"],
    )
    if request["history"]:
        rows = [(_minute(one["at"]), one["actor"], one["text"]) for one in request["history"]]
        print_table(["When", "Who", "What"], rows)
    if waits:
        say(request["why_not"] or f"To approve it: absa-bridge --user NAME approve {number} --total AMOUNT")


@app.command()
def approve(
    ctx: typer.Context,
    number: Number,
    total: Annotated[
        str,
        typer.Option(metavar="RAND", help="Of what waits, from your own figures, in the request's currency."),
    ],
) -> None:
    """Approve a request that someone else submitted. It takes --user."""
    from absa_bridge.operations import approvals

    request = approvals.approve(*open_as(ctx), number, total)
    name = f"Request {number} ({request['name']})"
    if request["approval"] == "waiting":
        more = request["approvers_needed"] - len(request["approved_by"])
        say(f"{name} has your approval, and waits for {plural(max(more, 1), 'more approver')}.")
    else:
        say(f"{name} is approved." + (f" It can leave on {day}." if (day := request["leaves_on"]) else ""))


@app.command()
def decline(ctx: typer.Context, number: Number, reason: common.Reason) -> None:
    """Decline a request, which cancels what waits in it. It takes --user."""
    from absa_bridge.operations import approvals

    request = approvals.decline(*open_as(ctx), number, reason)
    say(f"Request {number} is declined. Cancelled {plural(request['cancelled'], 'payment')}.")
