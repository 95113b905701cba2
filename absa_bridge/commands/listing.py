"""`list` and `show`."""

import sys
from collections.abc import Iterable
from datetime import date
from itertools import islice
from typing import Annotated, Any

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import open_as, parse_day, print_json, print_table, say
from absa_bridge.formats.common import Kind
from absa_bridge.ledger.statuses import Status
from absa_bridge.money import rand
from absa_bridge.text import KIND_NOUNS, mask, plural

app = typer.Typer()

SHOWN_ROWS = 500
FOUND_ROWS = 50

AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, with whole account numbers.")]


def day_option(name: str, help: str) -> Any:
    return typer.Option(name, parser=parse_day, metavar="DATE", help=help)


@app.command("list")
def list_payments(
    ctx: typer.Context,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A name, reference, id or amount. Newest first.")
    ] = None,
    status: Annotated[Status | None, typer.Option(case_sensitive=False)] = None,
    kind: Annotated[Kind | None, typer.Option(case_sensitive=False)] = None,
    request: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    account: Annotated[str | None, typer.Option(help="Their account's number, or our own's name.")] = None,
    day: Annotated[
        date | None, day_option("--date", "The action date or, if unsent, the day it is due.")
    ] = None,
    first_day: Annotated[date | None, day_option("--from", "From this day.")] = None,
    last_day: Annotated[date | None, day_option("--to", "Up to this day.")] = None,
    item: Annotated[str | None, typer.Option(metavar="ID", help="Those under an attention item.")] = None,
    profile: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    as_json: common.AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Payments, in the order received."""
    from absa_bridge.ledger.payment_queries import Filter
    from absa_bridge.operations import payments as operations

    if as_json and as_csv:
        raise typer.BadParameter("give --json or --csv, not both.")
    digits = (account or "").replace(" ", "").replace("-", "")
    wanted = Filter(
        search=search,
        status=status,
        kind=kind,
        request=request,
        account_number=digits if digits.isdecimal() else None,
        from_account=None if digits.isdecimal() else account,
        profile=profile,
        item=item,
        first_day=day or first_day,
        last_day=day or last_day,
    )
    bridge, actor = open_as(ctx)
    with operations.list_payments(bridge, actor, wanted) as payments:
        if as_json or as_csv:
            (common.print_json_list if as_json else _print_csv)(payments)
        else:
            _print_payments(payments, SHOWN_ROWS if search is None else FOUND_ROWS)
    if not (as_json or as_csv):
        for name, (count, cents) in operations.total_of_payments(bridge, actor, wanted).items():
            say(f"Total: {plural(count, KIND_NOUNS[name])}, {rand(cents)}.")


def _reason(payment: dict[str, Any]) -> str:
    reason = payment["reason"]
    return f"{reason['code'] or ''} {reason['text']}".strip() if reason else ""


def _day(payment: dict[str, Any]) -> str | None:
    return (
        f"due {payment['due_date']}" if payment["status"] in ("pending", "held") else payment["action_date"]
    )


def _print_payments(payments: Iterable[dict[str, Any]], most: int) -> None:
    rows = [
        (one["id"], one["kind"], one["status"], one["account_name"], mask(one["account_number"]),
         rand(one["amount_cents"]), _day(one), _reason(one))
        for one in islice(payments, most + 1)
    ]  # fmt: skip
    if not rows:
        say("No payments.")
        return
    columns = ["Id", "Kind", "Status", "Name", "Account", "Amount", "Date", "Reason"]
    print_table(columns, rows[:most], right=["Amount"])
    if len(rows) > most:
        say(f"These are the first {most}. Narrow the list, or use --csv or --json for them all.")


def _print_csv(payments: Iterable[dict[str, Any]]) -> None:
    from absa_bridge.reports.exports import payment_rows, write_csv

    write_csv(payment_rows(payments), sys.stdout)


@app.command()
def show(ctx: typer.Context, id: str, as_json: common.AsJson = False) -> None:
    """One payment, with its whole life."""
    from absa_bridge.operations.payments import show_payment

    payment = show_payment(*open_as(ctx), id)
    if as_json:
        print_json(payment)
        return
    facts = payment | {
        "amount_cents": rand(payment["amount_cents"]),
        "reason": _reason(payment),
        "history": None,
        "source": (source := payment.get("source"))
        and f"{source['name']} row {source['row']}, SHA-256 {source['sha256']}",
    }
    labels = {"amount_cents": "amount", "date": "date asked for"}
    print_table(["", ""], [(labels.get(k, k).replace("_", " "), v) for k, v in facts.items() if v])
    history = [
        (
            entry["at"][:19].replace("T", " "),
            entry["event"],
            entry["text"],
            entry["actor"],
            entry["file"] and f"{entry['file']['name']} line {entry['file']['line']}",
        )
        for entry in payment["history"]
    ]
    print_table(["When", "What", "Detail", "Who", "Evidence"], history, title="History")
