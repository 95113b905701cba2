"""`payouts`."""

from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_bridge, print_table, progress, say
from absa_bridge.payouts.amounts import amount
from absa_bridge.text import mask, plural

if TYPE_CHECKING:
    from absa_bridge.payouts.queries import Stored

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
) -> None:
    """Queue a file's payouts, all or none."""
    from absa_bridge.intake.file_import import read_options
    from absa_bridge.payouts.intake import import_file

    bridge = open_bridge(ctx)
    with progress("Importing", measured=False):
        imported = import_file(bridge, file, read_options(bridge.settings, encoding, sheet=sheet))
    for warning in imported.warnings:
        complain(f"Warning: {warning}")
    totals = ", ".join(amount(total, currency) for currency, total in sorted(imported.totals.items()))
    say(f"Queued {plural(imported.created, 'payout')}{totals and f' ({totals})'}.")
    if imported.skipped:
        say(f"Skipped {plural(imported.skipped, 'payout')}, known already with the same values.")


@payouts.command()
def run(ctx: typer.Context) -> None:
    """Send the pending payouts now. Exits with 1 if any of them failed."""
    from absa_bridge.payouts.jobs import run_now
    from absa_bridge.status import store_timed_items

    bridge = open_bridge(ctx)
    results = run_now(bridge)
    if results is None:
        say("Another run is sending the payouts, and is left to it.")
        return
    say(f"Sent {plural(results['sent'], 'payout')}.")
    with bridge.ledger.write() as tx:
        store_timed_items(bridge, tx)
    # Status 3 is kept for the commands that the contract names, so attention is only mentioned.
    with suppress(typer.Exit):
        common.exit_if_attention(bridge)
    if results["failed"]:
        complain(f"{plural(results['failed'], 'payout')} failed.")
        raise typer.Exit(1)


@payouts.command("list")
def list_payouts(
    ctx: typer.Context,
    status: Annotated[Literal["pending", "sent"] | None, typer.Option(case_sensitive=False)] = None,
    as_json: common.AsJson = False,
) -> None:
    """Payouts, in the order received."""
    from absa_bridge.payouts import queries

    bridge = open_bridge(ctx)
    with bridge.ledger.read() as conn, closing(queries.list_payouts(conn, status)) as found:
        if as_json:
            common.print_json_list(map(queries.as_json, found))
        else:
            _print_payouts(found, bridge.clock())


def _print_payouts(found: Iterator["Stored"], now: datetime) -> None:
    rows = [_row(payout, now) for payout in islice(found, SHOWN_ROWS)]
    if not rows:
        say("There are no such payouts.")
        return
    columns = ["Id", "IBAN", "Amount", "Reference", "Status", "Bank's id", "Created", "Remark"]
    print_table(columns, rows, right=["Amount"])
    if next(found, None):
        say(f"These are the first {SHOWN_ROWS}. --status narrows them, and --json has them all.")


def _row(payout: "Stored", now: datetime) -> list[str]:
    from absa_bridge.payouts.queries import remark, will_go

    stopped = payout.status == "pending" and not will_go(payout, now)
    return [
        payout.id,
        mask(payout.iban),
        amount(payout.amount_cents, payout.currency),
        payout.reference,
        payout.status,
        payout.bank_ref,
        f"{payout.created_at:%Y-%m-%d %H:%M}",
        f"No longer sent. {remark(payout)}" if stopped else remark(payout),
    ]


@payouts.command()
def paid(
    ctx: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID")],
    bank_ref: Annotated[str, typer.Option(metavar="REF", help="The bank's id for it.")],
    reason: common.Reason,
) -> None:
    """Record that a pending payout was paid. It becomes sent."""
    from absa_bridge.payouts.actions import record_paid
    from absa_bridge.payouts.queries import BANK_REF_LENGTH, is_bank_ref

    if not is_bank_ref(bank_ref.strip()):
        raise typer.BadParameter(
            f"give 1 to {BANK_REF_LENGTH} printable characters.", param_hint="--bank-ref"
        )
    say(record_paid(open_bridge(ctx), id, bank_ref.strip(), reason))


@payouts.command("not-paid")
def not_paid(
    ctx: typer.Context, ids: Annotated[list[str], typer.Argument(metavar="ID")], reason: common.Reason
) -> None:
    """Record that pending payouts were not paid. They are never sent after that."""
    from absa_bridge.payouts.actions import record_not_paid

    for id in record_not_paid(open_bridge(ctx), ids, reason):
        complain(f"Warning: only the bank knows whether {id} was paid. Have its word before you pay again.")
    say(f"Recorded {plural(len(set(ids)), 'payout')} as not paid. To pay one, import it with a new id.")
