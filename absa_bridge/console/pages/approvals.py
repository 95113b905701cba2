"""What waits for approval, what an approver must see of it, and the yes or no."""

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation, Field
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import words
from absa_bridge.console.visit import Visit, redirect
from absa_bridge.errors import Refused
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.operations import approvals
from absa_bridge.operations.browsing import browse_waiting
from absa_bridge.operations.reviews import is_long_to_review, review_request, what_waits
from absa_bridge.remedies import Action
from absa_bridge.text import plural

router = Router()
# An approval is of what was shown, so its button leads to the request first.
router.link("approve", Right.APPROVE, lambda action: url("/approvals/{number}", **action.arguments))

ON_A_PAGE = 20


@router.page("/approvals", Right.READ)
def listing(visit: Visit) -> Response:
    found = browse_waiting(visit.bridge, visit.actor, visit.number("after") or 0, ON_A_PAGE + 1)
    following = visit.here(after=found[-2].number) if len(found) > ON_A_PAGE else None
    return visit.render("approvals/list.html", found=found[:ON_A_PAGE], following=following)


@router.page("/approvals/{number:int}", Right.READ, operation="requests show")
def one(visit: Visit, number: int) -> Response:
    if is_long_to_review(visit.bridge, visit.actor, number):
        return visit.render("approvals/one.html", number=number, request=None)
    request, review = review_request(visit.bridge, visit.actor, number)
    return visit.render("approvals/one.html", number=number, request=request, review=review)


@router.post("/approvals/{number:int}/review", Right.READ)
def review_large(visit: Visit, number: int) -> Response:
    if not is_long_to_review(visit.bridge, visit.actor, number):
        return redirect(f"/approvals/{number}")

    def work(task: Task) -> Done:
        task.progress("Comparing each payment with the payee's last")
        request, review = review_request(visit.bridge, visit.actor, number)
        return Done("", html=visit.fragment("approvals/review.html", request=request, review=review))

    return visit.start(f"Request {number}", work, back="/approvals")


@router.change("/approvals/{number:int}/approve", Right.APPROVE)
def approve(visit: Visit, number: int) -> Confirmation:
    waiting = _as_shown(visit, number)

    def act(task: Task) -> Done:
        after = approvals.approve(
            visit.bridge, visit.actor, number, visit.arg("total"), version=visit.arg("version")
        )
        then = "It needs another approver." if after["approval"] == "waiting" else "It goes when it is due."
        return Done(f"You approved {waiting['name']}, {waiting['amount']}. {then}", "/approvals")

    hint = "Take it from the payroll summary or the list that you signed, and not from this screen."
    return Confirmation(
        title="Approve this request?",
        count=waiting["count"],
        total=waiting["amount"],
        facts=_facts(waiting),
        fields=[Field("total", "The total by your own figures", hint=hint)],
        button=f"Approve {plural(waiting['count'], 'payment')}",
        back=f"/approvals/{number}",
        act=act,
    )


@router.change("/approvals/{number:int}/decline", Right.APPROVE, operation="decline")
def decline(visit: Visit, number: int) -> Confirmation:
    waiting = (
        _as_shown(visit, number) if visit.arg("version") else what_waits(visit.bridge, visit.actor, number)
    )
    these = plural(waiting["count"], "payment")

    def act(task: Task) -> Done:
        approvals.decline(visit.bridge, visit.actor, number, visit.arg("reason"), version=waiting["version"])
        return Done(f"You declined {waiting['name']}, which cancelled {these}.", "/approvals")

    return Confirmation(
        title="Decline this request?",
        text="All that waits in it is cancelled for good. To be paid, it must come again with new ids.",
        count=waiting["count"],
        total=waiting["amount"],
        facts=_facts(waiting),
        unseen=waiting["version"],
        button=f"Decline and cancel {these}",
        danger=True,
        back=f"/approvals/{number}",
        act=act,
    )


def _as_shown(visit: Visit, number: int) -> Json:
    waiting = what_waits(visit.bridge, visit.actor, number)
    if waiting["version"] != visit.arg("version"):
        again = Action("Look at it again", "requests show", "{number}", {"number": number})
        text = f"Request {number} has changed since you looked at it. Nothing was done."
        raise Refused(text, code="request_changed", actions=[again])
    return waiting


def _facts(waiting: Json) -> list[tuple[str, object]]:
    return [("Request", f"{waiting['name']} (number {waiting['number']})"), ("Kind", words(waiting["kind"]))]
