"""Requests of EFTs and debit orders: the list, each one, another date, and their proofs."""

import shutil
from typing import Literal

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import REASON, Confirmation, Field
from absa_bridge.console.pages.payments.changing import consequences
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.ledger.payment_queries import Filter
from absa_bridge.money import rand
from absa_bridge.operations.amendments import reschedule_request
from absa_bridge.operations.browsing import (
    browse_payments,
    browse_requests,
    request_details,
    rights_to_release,
)
from absa_bridge.operations.payments import total_of_payments
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.operations.proofs import write_proofs
from absa_bridge.text import plural

router = Router()
router.link(
    "requests", Right.READ, lambda action: "/approvals" if "--waiting" in action.options else "/requests"
)

# Each may have some thousands of payments to add up.
REQUESTS_ON_A_PAGE = 20
_HAVING: dict[str, Literal["pending", "held"]] = {"pending": "pending", "held": "held"}


@router.page("/requests", Right.READ)
def listing(visit: Visit) -> Response:
    found, before = browse_requests(
        visit.bridge,
        visit.actor,
        name=visit.arg("name"),
        having=_HAVING.get(visit.arg("having")),
        profile=visit.arg("profile") or None,
        before=visit.number("before"),
        limit=REQUESTS_ON_A_PAGE,
    )
    profiles = visible_profiles(visit.bridge, visit.actor)
    return visit.render("requests/list.html", found=found, before=before, profiles=profiles)


@router.page("/requests/{number:int}", Right.READ)
def one(visit: Visit, number: int) -> Response:
    listed, source = request_details(visit.bridge, visit.actor, number)
    page = browse_payments(visit.bridge, visit.actor, Filter(request_keys=[number]), None, PAGE_SIZE)
    needed = [] if listed.is_large else rights_to_release(visit.bridge, visit.actor, request=listed.request)
    return visit.render(
        "requests/one.html",
        one=listed,
        source=source,
        page=page,
        lacks=visit.lacks(needed),
        query={"request": number},
    )


@router.change("/requests/{number:int}/date", Right.CHANGE)
def reschedule(visit: Visit, number: int) -> Confirmation:
    request, back = request_details(visit.bridge, visit.actor, number)[0].request, f"/requests/{number}"
    held = (
        total_of_payments(visit.bridge, visit.actor, Filter(request_keys=[number], status="held"))
        if request.held
        else {}
    )

    def act(task: Task) -> Done:
        new = visit.date("day")
        assert new, "the field is required"
        ((_, result, leaving),) = reschedule_request(
            visit.bridge, visit.actor, request.name, new, visit.arg("reason"), number=number
        )
        when = f" They leave on {day(leaving.day)}, dated {day(leaving.action_date)}." if leaving else ""
        return Done(
            f"Moved {plural(result.payments, 'payment')}, {rand(result.cents)}.{when}",
            back,
            consequences(result),
        )

    return Confirmation(
        title="Give this request another date",
        text="Once some of it is with the bank, only dated retries move. It may need approval again.",
        count=request.pending + request.held,
        total=rand(request.pending_cents + sum(cents for _, cents in held.values())),
        facts=[
            ("Request", f"{request.name} (number {number})"),
            ("Date asked for", day(request.date) if request.date else "At once"),
        ],
        fields=[Field("day", "New date", "date"), REASON],
        button="Change the date",
        back=back,
        act=act,
    )


@router.post("/requests/{number:int}/proofs", Right.READ)
def proofs(visit: Visit, number: int) -> Response:
    request = request_details(visit.bridge, visit.actor, number)[0].request

    def work(task: Task) -> Done:
        task.progress("Writing a proof for each payment")
        folder = task.file(f"proofs-{number}")
        written = write_proofs(visit.bridge, visit.actor, request.name, folder, number=number)
        shutil.make_archive(str(folder), "zip", folder)
        shutil.rmtree(folder)
        left_out = (
            f"It leaves out {plural(written.left_out, 'payment')} that the bank did not accept or sent back."
        )
        text = f"The download has {plural(written.proofs, 'proof')}, each in its own file."
        return Done(text, warnings=[left_out] * bool(written.left_out), download=f"{folder.name}.zip")

    return visit.start(f"Proofs of payment for {request.name}", work, back=f"/requests/{number}")
