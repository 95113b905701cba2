"""`payouts`."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_table, progress, say
from absa_bridge.money import iso_amount
from absa_bridge.text import mask, plural

if TYPE_CHECKING:
    from absa_bridge.payouts.tables import Payout

app = typer.Typer()
payouts = typer.Typer(no_args_is_help=True, help="Pay IBANs through a bank's REST API, at most once each.")
app.add_typer(payouts, name="payouts")

SHOWN_ROWS = 500


@payouts.command("import")
def import_payouts(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(help="With id, iban, amount_cents, currency and reference.")],
    encoding: common.Encoding = None,
    sheet: common.Sheet = None,
    check: common.Check = False,
    expect_count: common.ExpectCount = None,
    expect_total: common.ExpectTotal = None,
) -> None:
    """Queue a file's payouts, all or none."""
    from absa_bridge.intake.file_import import read_options
    from absa_bridge.operations import payouts as operations

    bridge, actor = open_as(ctx)
    options = read_options(bridge.settings, encoding, sheet=sheet)
    with progress("Importing", measured=False):
        imported = operations.import_file(
            bridge,
            actor,
            file,
            options,
            expect_count=expect_count,
            expect_total=expect_total,
            check_only=check,
        )
    for warning in imported.warnings:
        complain(f"Warning: {warning}")
    totals = ", ".join(iso_amount(total, currency) for currency, total in sorted(imported.totals.items()))
    verb = "Would queue" if check else "Queued"
    say(f"{verb} {plural(imported.created, 'payout')}{totals and f' ({totals})'}.")
    if imported.skipped:
        say(f"Skipped {plural(imported.skipped, 'payout')}, known already with the same values.")
    if imported.held:
        say(f"A guard {'would hold' if check else 'holds'} {imported.held:,} of them.")
    for number in imported.waiting:
        say("They would wait for approval." if check else f"Request {number} waits for approval.")
    if check:
        say("Nothing was stored.")


@payouts.command()
def run(ctx: typer.Context) -> None:
    """Send the pending payouts now. Exits with 1 if any of them failed."""
    from absa_bridge.operations import payouts as operations

    bridge, actor = open_as(ctx)
    results = operations.run(bridge, actor)
    if results is None:
        say("Another run is sending the payouts, and is left to it.")
        return
    say(f"Sent {plural(results.sent, 'payout')}.")
    # Status 3 is kept for the commands that the contract names, so attention is only mentioned.
    with suppress(typer.Exit):
        common.exit_if_attention(bridge)
    if results.failed:
        complain(f"{plural(results.failed, 'payout')} failed.")
        raise typer.Exit(1)


@payouts.command("list")
def list_payouts(
    ctx: typer.Context,
    status: Annotated[Literal["pending", "sent"] | None, typer.Option(case_sensitive=False)] = None,
    as_json: common.AsJson = False,
) -> None:
    """Payouts, in the order received."""
    from absa_bridge.operations import payouts as operations

    bridge, actor = open_as(ctx)
    with operations.list_payouts(bridge, actor, status) as found:
        described = operations.described(bridge, actor, found)
        if as_json:
            common.print_json_list(shown for _, shown in described)
        else:
            _print_payouts(described, bridge.clock())


def _print_payouts(found: Iterator[tuple["Payout", dict[str, Any]]], now: datetime) -> None:
    rows = [_row(payout, shown["approval"], now) for payout, shown in islice(found, SHOWN_ROWS)]
    if not rows:
        say("There are no such payouts.")
        return
    columns = ["Id", "IBAN", "Amount", "Reference", "Status", "Bank's id", "Created", "Remark"]
    print_table(columns, rows, right=["Amount"])
    if next(found, None):
        say(f"These are the first {SHOWN_ROWS}. --status narrows them, and --json has them all.")


def _row(payout: "Payout", approval: str | None, now: datetime) -> list[str | None]:
    from absa_bridge.payouts.queries import remark, will_go

    note = ""
    if approval == "waiting":
        note = f"Waits for approval, in request {payout.request_number}."
    elif payout.status == "pending" and not (will_go(payout, now) or payout.held or payout.cancelled):
        note = "No longer sent."
    return [
        payout.id,
        mask(payout.iban),
        iso_amount(payout.amount_cents, payout.currency),
        payout.reference,
        payout.status,
        payout.bank_ref,
        f"{payout.created_at:%Y-%m-%d %H:%M}",
        f"{note} {remark(payout)}".strip(),
    ]


Ids = Annotated[list[str] | None, typer.Argument(metavar="ID")]
OfRequest = Annotated[
    int | None,
    typer.Option(metavar="NUMBER", min=1, max=2**62, help="All of this request's, in place of ids."),
]


@payouts.command()
def hold(ctx: typer.Context, reason: common.Reason, ids: Ids = None, request: OfRequest = None) -> None:
    """Keep pending payouts from going."""
    from absa_bridge.operations.payouts import change_payouts

    found = change_payouts(*open_as(ctx), "hold", ids or [], reason, request=request)
    say(f"Held {plural(len(found), 'payout')}.")
    for payout in found:
        if payout.unanswered:
            complain(f"Warning: {payout.id} is not tried again, but the bank may have paid it already.")


@payouts.command()
def release(ctx: typer.Context, reason: common.Reason, ids: Ids = None, request: OfRequest = None) -> None:
    """Let held payouts go. Their 24 hours start again."""
    from absa_bridge.operations.payouts import change_payouts

    found = change_payouts(*open_as(ctx), "release", ids or [], reason, request=request)
    say(f"Released {plural(len(found), 'payout')}.")


@payouts.command()
def cancel(ctx: typer.Context, reason: common.Reason, ids: Ids = None, request: OfRequest = None) -> None:
    """Cancel payouts that the bank cannot have paid."""
    from absa_bridge.operations.payouts import change_payouts

    found = change_payouts(*open_as(ctx), "cancel", ids or [], reason, request=request)
    say(f"Cancelled {plural(len(found), 'payout')}.")


@payouts.command()
def paid(
    ctx: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID")],
    bank_ref: Annotated[str, typer.Option(metavar="REF", help="The bank's id for it.")],
    reason: common.Reason,
) -> None:
    """Record that a pending payout was paid. It becomes sent."""
    from absa_bridge.operations import payouts as operations
    from absa_bridge.payouts.queries import BANK_REF_LENGTH, is_bank_ref

    if not is_bank_ref(bank_ref.strip()):
        raise typer.BadParameter(
            f"give 1 to {BANK_REF_LENGTH} printable characters.", param_hint="--bank-ref"
        )
    say(operations.record_paid(*open_as(ctx), id, bank_ref.strip(), reason))


@payouts.command("not-paid")
def not_paid(
    ctx: typer.Context, ids: Annotated[list[str], typer.Argument(metavar="ID")], reason: common.Reason
) -> None:
    """Record that pending payouts were not paid. They are never sent after that."""
    from absa_bridge.operations import payouts as operations

    for id in operations.record_not_paid(*open_as(ctx), ids, reason):
        complain(f"Warning: only the bank knows whether {id} was paid. Have its word before you pay again.")
    say(f"Recorded {plural(len(set(ids)), 'payout')} as not paid. To pay one, import it with a new id.")
