"""`envelopes`."""

import json
import sys
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import complain, open_as, print_table, say
from absa_bridge.envelopes.statuses import Status
from absa_bridge.money import money
from absa_bridge.text import plural, printable

if TYPE_CHECKING:
    from absa_bridge.operations.envelopes import Done

app = typer.Typer()
envelopes = typer.Typer(no_args_is_help=True, help="Pay a social programme's beneficiaries by their ids.")
app.add_typer(envelopes, name="envelopes")

SHOWN = 50

Value = TypeVar("Value")


def _cleaned(read: Callable[[object], Value], text: str, hint: str | None = None) -> Value:
    from absa_bridge.readers.cells import BadValue

    try:
        return read(text)
    except BadValue as error:
        raise typer.BadParameter(f"{text!r} {error}", param_hint=hint) from None


def _identifier(text: str) -> str:
    from absa_bridge.payments.fields import identifier

    return _cleaned(identifier, text)


Id = Annotated[str, typer.Argument(metavar="ID", callback=_identifier, help="The envelope's.")]
Only = Annotated[
    list[str] | None, typer.Option("--disbursement", metavar="ID", help="Only this one. It can be repeated.")
]
Everything = Annotated[bool, typer.Option("--all", help=f"A table of more than {SHOWN} rows.")]


@envelopes.command()
def create(
    ctx: typer.Context,
    id: Id,
    program: Annotated[str, typer.Option(metavar="NAME", callback=_identifier, help="In the settings.")],
    cycle: Annotated[str, typer.Option(callback=_identifier, help="Such as 2027-02.")],
    date: Annotated[str, typer.Option("--date", metavar="DATE", help="Not before this day.")],
    count: Annotated[int, typer.Option(min=1, help="How many disbursements it will have.")],
    total: Annotated[str, typer.Option(metavar="AMOUNT", help="What they will add up to.")],
) -> None:
    """Declare an envelope. Repeating it changes nothing."""
    from absa_bridge.envelopes import intake
    from absa_bridge.operations import envelopes as operations

    day = common.parse_day(date)
    bridge, actor = open_as(ctx)
    cents = _cleaned(partial(intake.total_for, bridge.settings, program), total, "--total")
    is_new = operations.create(bridge, actor, intake.Declaration(id, program, cycle, day, count, cents))
    say(f"Created envelope {id}." if is_new else f"Envelope {id} is there already, so nothing changed.")


@envelopes.command()
def add(
    ctx: typer.Context,
    id: Id,
    file: Annotated[Path, typer.Argument(help="CSV, xlsx, JSON or JSON Lines.")],
    encoding: common.Encoding = None,
    sheet: common.Sheet = None,
    check: common.Check = False,
    expect_count: common.ExpectCount = None,
    expect_total: common.ExpectTotal = None,
) -> None:
    """Add a file's disbursements, all or none. Repeating it changes nothing."""
    from absa_bridge.envelopes.store import added_so_far
    from absa_bridge.intake.file_import import read_options
    from absa_bridge.operations import envelopes as operations

    bridge, actor = open_as(ctx)
    options = read_options(bridge.settings, encoding, sheet=sheet)
    with common.progress("Adding", measured=False):
        added = operations.add_file(
            bridge,
            actor,
            id,
            file,
            options,
            expect_count=expect_count,
            expect_total=expect_total,
            check_only=check,
        )
    envelope = added.envelope
    for warning in added.warnings:
        complain(f"Warning: {warning}")
    verb = "Would add" if check else "Added"
    say(f"{verb} {plural(added.count, 'disbursement')} ({money(added.cents, envelope.currency)}).")
    if added.skipped:
        say(f"Skipped {plural(added.skipped, 'row')} whose id and values the envelope has already.")
    if added.cancelled:
        say(f"Of those, {added.cancelled:,} will not be paid: a cancelled disbursement needs a new id.")
    if check:
        say("Nothing was stored.")
    elif envelope.cancelled_at or envelope.completed_at:
        say(f"Envelope {id} is {'cancelled' if envelope.cancelled_at else 'complete'}.")
    else:
        count, cents = added_so_far(envelope)
        say(
            f"Envelope {id} is incomplete, with {count:,} of {envelope.declared_count:,} and "
            f"{money(cents, envelope.currency)} of {money(envelope.declared_cents, envelope.currency)}."
        )


@envelopes.command("list")
def list_(ctx: typer.Context, everything: Everything = False, as_json: common.AsJson = False) -> None:
    """The envelopes, and how far each has got."""
    from absa_bridge.operations import envelopes as operations

    if as_json:
        common.print_json_list(operations.list_envelopes(*open_as(ctx)).listed)
        return
    listed, count = operations.latest_envelopes(*open_as(ctx), sys.maxsize if everything else SHOWN)
    rows = [
        (one["id"], one["program"], one["cycle"], one["date"], f"{one['count']:,}",
         money(one["total_cents"], one["currency"]), one["status"], one["funds"]["status"],
         one["block"]["status"])
        for one in listed
    ]  # fmt: skip
    if not rows:
        say("There are no envelopes. `absa-bridge envelopes create` declares one.")
        return
    columns = ["Envelope", "Programme", "Cycle", "Date", "Count", "Total", "Status", "Funds", "Block"]
    print_table(columns, rows, right=["Count", "Total"])
    if len(listed) < count:
        say(f"These are the last {SHOWN} of {count:,}. --all shows them all.")


@envelopes.command()
def show(
    ctx: typer.Context,
    id: Id,
    status: Annotated[
        Status | None, typer.Option(case_sensitive=False, metavar="NAME", help="Only such disbursements.")
    ] = None,
    everything: Everything = False,
    as_json: common.AsJson = False,
) -> None:
    """One envelope, with its jobs and its disbursements."""
    from absa_bridge.operations import envelopes as operations

    with operations.show_envelope(*open_as(ctx), id, status) as (summary, listed):
        if as_json:
            # Left open, so that the disbursements need not be held in memory.
            sys.stdout.write(json.dumps(summary).removesuffix("}") + ', "disbursements": ')
            common.print_json_list(listed)
            print("}")
            return
        _print_summary(summary)
        _print_disbursements(islice(listed, None if everything else SHOWN), summary["currency"])
        if next(listed, None):
            say(f"These are the first {SHOWN}. --all shows them all, and --status picks some.")


def _print_summary(one: dict[str, Any]) -> None:
    currency = one["currency"]
    facts = [
        ("Programme", f"{one['program']}, cycle {one['cycle']}, for {one['date']}"),
        ("Declared", f"{one['count']:,} ({money(one['total_cents'], currency)})"),
        *(
            (status.capitalize(), f"{total['count']:,} ({money(total['cents'], currency)})")
            for status, total in one["totals"].items()
        ),
        *(
            (fact.capitalize(), f"{one[fact]['count']:,} ({money(one[fact]['cents'], currency)})")
            for fact in ("reconciled", "reversed")
            if one[fact]["count"]
        ),
        ("Block", one["block"]["reference"]),
        ("Reserved", one["reserved_cents"] and money(one["reserved_cents"], currency)),
    ]
    print_table(
        ["", ""], [fact for fact in facts if fact[1]], title=f"Envelope {one['id']} is {one['status']}"
    )
    jobs = [
        *((f"Resolve batch {batch['batch']}", batch["resolution"]) for batch in one["batches"]),
        ("Check funds", one["funds"]),
        ("Block funds", one["block"]),
        *((f"Disburse batch {batch['batch']}", batch["disbursement"]) for batch in one["batches"]),
    ]
    rows = [
        (name, job["status"], job["attempts"], (job["attempted_at"] or "")[:16].replace("T", " "),
         job["error"] and f"{job['error']['code']}: {job['error']['text']}")
        for name, job in jobs
    ]  # fmt: skip
    print_table(["Job", "Status", "Attempts", "Last attempt", "Error"], rows, right=["Attempts"])


def _print_disbursements(listed: Iterable[dict[str, Any]], currency: str) -> None:
    from absa_bridge.envelopes.queries import masked_address

    rows = [
        (one["id"], one["batch"], one["beneficiary_id"], one["beneficiary_name"], masked_address(one["fa"]),
         money(one["amount_cents"], currency), one["status"], one["reason"])
        for one in listed
    ]  # fmt: skip
    if rows:
        columns = ["Id", "Batch", "Beneficiary", "Name", "Account", "Amount", "Status", "Reason"]
        print_table(columns, rows, right=["Batch", "Amount"])


@envelopes.command()
def cancel(ctx: typer.Context, id: Id, reason: common.Reason, only: Only = None) -> None:
    """Cancel an envelope, or some of its disbursements. It says what it was too late to stop."""
    from absa_bridge.operations import envelopes as operations

    say("\n".join(operations.cancel(*open_as(ctx), id, only or [], reason).lines()))


def _print_done(done: "Done") -> None:
    say(done.text)
    common.print_items(done.opened)


@envelopes.command()
def reset(ctx: typer.Context, id: Id, reason: common.Reason) -> None:
    """Give its failed jobs their attempts back. The next pass tries them."""
    from absa_bridge.operations import envelopes as operations

    _print_done(operations.reset(*open_as(ctx), id, reason))


@envelopes.command("resolve-again")
def resolve_again(ctx: typer.Context, id: Id, reason: common.Reason, only: Only = None) -> None:
    """Ask the mapper again for its unpayable disbursements, and pay those that are found."""
    from absa_bridge.operations import envelopes as operations

    _print_done(operations.resolve_again(*open_as(ctx), id, only or [], reason))


@envelopes.command()
def outcome(
    ctx: typer.Context,
    id: Id,
    answer: Annotated[
        Literal["blocked", "not-blocked", "paid", "not-paid"], typer.Argument(case_sensitive=False)
    ],
    reason: common.Reason,
    reference: Annotated[str | None, typer.Option(help="The bank's, with blocked.")] = None,
    batch: Annotated[int | None, typer.Option(min=1, max=2**31 - 1, help="If several are unknown.")] = None,
    only: Only = None,
) -> None:
    """Say which way an unknown block or payment went. Ask the bank first."""
    from absa_bridge.envelopes.actions import UnknownPayments
    from absa_bridge.operations import envelopes as operations
    from absa_bridge.readers.cells import text

    if (answer == "blocked") != (reference is not None):
        raise typer.BadParameter("blocked and --reference go together.")
    if answer in ("blocked", "not-blocked"):
        if batch or only:
            raise typer.BadParameter(
                "a block is for the whole envelope. Leave out --batch and --disbursement."
            )
        read = partial(text, wanted="the bank's reference")
        cleaned = None if reference is None else printable(_cleaned(read, reference, "--reference"))
        _print_done(operations.record_block(*open_as(ctx), id, cleaned, reason))
    elif batch and only:
        raise typer.BadParameter("give --batch or --disbursement, and not both.")
    else:
        which = UnknownPayments(batch, only or [])
        _print_done(operations.record_payment(*open_as(ctx), id, which, reason, paid=answer == "paid"))
