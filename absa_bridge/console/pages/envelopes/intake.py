"""Declaring an envelope, and adding a file of disbursements to it."""

from functools import partial
from pathlib import Path

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation, Field
from absa_bridge.console.checked_files import Found, checked, start_check
from absa_bridge.console.inputs import cleaned
from absa_bridge.console.pages.envelopes.listing import address
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day
from absa_bridge.console.visit import Button, Visit
from absa_bridge.envelopes.intake import Declaration, profile_of_program, total_for
from absa_bridge.money import money
from absa_bridge.operations import envelopes
from absa_bridge.payments.fields import identifier
from absa_bridge.readers.table import ReadOptions
from absa_bridge.text import plural

router = Router()


@router.change("/envelopes/new", Right.SUBMIT, operation="envelopes create")
def create(visit: Visit) -> Confirmation:
    settings = visit.bridge.settings
    programs = settings.envelopes.programs if settings.envelopes else {}

    def act(task: Task) -> Done:
        program, date = visit.arg("program"), visit.date("date")
        assert date, "the field is required"
        wanted = Declaration(
            cleaned(visit, "id", "Id", identifier),
            program,
            cleaned(visit, "cycle", "Cycle", identifier),
            date,
            visit.number("count") or 0,
            cleaned(visit, "total", "Total", partial(total_for, settings, program)),
        )
        is_new = envelopes.create(visit.bridge, visit.actor, wanted)
        text = "Created the envelope. Add its disbursements next." if is_new else "It is there already."
        return Done(text, address(wanted.id))

    allowed = [name for name in programs if visit.actor.sees(profile_of_program(settings, name))]
    return Confirmation(
        title="New envelope",
        text="Nothing is paid until its disbursements add up to this count and total.",
        fields=[
            Field("id", "Id", hint="Such as GRANT-2027-02."),
            Field("program", "Programme", "select", options=allowed),
            Field("cycle", "Cycle", hint="Such as 2027-02."),
            Field("date", "Pay on or after", "date"),
            Field("count", "Number of disbursements", "number"),
            Field("total", "Total", hint="In the programme's currency."),
        ],
        button="Create the envelope",
        back="/envelopes",
        act=act,
    )


@router.page("/envelopes/add", Right.SUBMIT, operation="envelopes add")
def form(visit: Visit) -> Response:
    id = envelopes.outline(visit.bridge, visit.actor, visit.arg("envelope")).envelope.id
    columns = "id, beneficiary_id, beneficiary_name, amount and narrative"
    return visit.render(
        "checked_file.html", title="Add disbursements", back=Button(id, address(id)), columns=columns
    )


@router.post("/envelopes/add", Right.SUBMIT, upload=True)
def check(visit: Visit) -> Response:
    id = visit.arg("envelope")

    def try_it(path: Path, options: ReadOptions) -> Found:
        added = envelopes.add_file(
            visit.bridge,
            visit.actor,
            id,
            path,
            options,
            expect_count=visit.number("expect_count"),
            expect_total=visit.arg("expect_total") or None,
            check_only=True,
        )
        warnings = list(added.warnings)
        if added.cancelled:
            warnings.append(
                f"{plural(added.cancelled, 'row')} will not be paid: a cancelled id cannot be used again."
            )
        return Found(added.count, money(added.cents, added.envelope.currency), added.skipped, warnings)

    return start_check(
        visit, url("/envelopes/add", envelope=id), url("/envelopes/add/confirm", envelope=id), try_it
    )


@router.change("/envelopes/add/confirm", Right.SUBMIT)
def add(visit: Visit) -> Confirmation:
    envelope = envelopes.outline(visit.bridge, visit.actor, visit.arg("envelope")).envelope
    file = checked(visit, url("/envelopes/add", envelope=visit.arg("envelope")))

    def act(task: Task) -> Done:
        added = envelopes.add_file(visit.bridge, visit.actor, envelope.id, file.path, file.options)
        text = f"Added {plural(added.count, 'disbursement')} ({money(added.cents, envelope.currency)})."
        return Done(text, address(envelope.id), added.warnings)

    declared = f"{envelope.declared_count:,}, worth {money(envelope.declared_cents, envelope.currency)}"
    return Confirmation(
        title=f"Add these to {envelope.id}?",
        text="The envelope is paid once it is complete, and approved if a rule asks for that.",
        count=file.found.rows,
        noun="disbursement",
        total=file.found.total,
        facts=[*file.facts, ("Declared", declared), ("Pay on or after", day(envelope.date))],
        warnings=file.found.warnings,
        fields=(),
        button=f"Add {plural(file.found.rows, 'disbursement')}",
        back=address(envelope.id),
        act=act,
    )
