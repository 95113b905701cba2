"""The list of payments, its export, and one payment with its history and proof."""

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.payment_queries import Filter
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.operations.browsing import browse_payments, evidence_line, payment_details, rights_to_release
from absa_bridge.operations.payments import list_payments
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.operations.proofs import write_proof
from absa_bridge.reports.exports import Rows, payment_rows, write_file

router = Router()
router.link("list", Right.READ, lambda action: url("/payments", item=action.arguments.get("id")))

_STATUSES = {"": "Any"} | {status: status.capitalize() for status in STATUSES}
MEANINGS = {
    "pending": "It goes when it is due and, if it needs approval, once it is approved.",
    "held": "It does not go until someone releases it.",
    "submitted": "It is in a file that the bank has not answered yet. Only the bank can stop it.",
    "accepted": "The bank accepted it. It is not on your statement yet.",
    "settled": "Its batch is on your statement.",
    "rejected": "The bank refused it, or it came back. It goes again only if someone sends it again.",
    "cancelled": "It will not go.",
}


def filter_of(visit: Visit) -> Filter:
    number = visit.number("request")
    return Filter(
        search=visit.arg("search") or None,
        status=visit.arg("status") or None,
        kind=visit.arg("kind") or None,
        account_number=visit.arg("account").replace(" ", "").replace("-", "") or None,
        profile=visit.arg("profile") or None,
        item=visit.arg("item") or None,
        first_day=visit.date("from"),
        last_day=visit.date("to"),
        request_keys=None if number is None else [number],
    )


def query_of(visit: Visit) -> dict[str, str]:
    """What was filled in, to carry to another address."""
    return {
        name: text
        for name, text in visit.request.query_params.items()
        if text and name not in ("done", "start", "format")
    }


def export(visit: Visit, task: Task, name: str, rows: Rows) -> Done:
    name = f"{name}-{visit.bridge.clock().date()}.{'csv' if visit.arg('format') == 'csv' else 'xlsx'}"
    task.progress("Writing the list")
    write_file(rows, task.file(name))
    return Done("The list is ready. It has whole account numbers, so keep it safe.", download=name)


@router.page("/payments", Right.READ)
def listing(visit: Visit) -> Response:
    page, error = None, None
    try:
        page = browse_payments(visit.bridge, visit.actor, filter_of(visit), visit.number("after"), PAGE_SIZE)
    except InvalidInput as refusal:
        error = refusal
    values = {"page": page, "error": error, "query": query_of(visit), "statuses": _STATUSES}
    profiles = visible_profiles(visit.bridge, visit.actor)
    return visit.render("payments/list.html", 422 if error else 200, profiles=profiles, **values)


@router.post("/search/payments", Right.READ)
def search_the_rest(visit: Visit) -> Response:
    wanted, after, query = filter_of(visit), visit.number("after"), query_of(visit)

    def work(task: Task) -> Done:
        task.progress("Looking through the rest")
        page = browse_payments(visit.bridge, visit.actor, wanted, after, PAGE_SIZE, thorough=True)
        return Done("", html=visit.fragment("payments/rows.html", page=page, query=query))

    return visit.start("The rest of the search", work, back=url("/payments", **query | {"after": None}))


@router.post("/export/payments", Right.READ)
def export_payments(visit: Visit) -> Response:
    wanted = filter_of(visit)

    def work(task: Task) -> Done:
        with list_payments(visit.bridge, visit.actor, wanted) as found:
            return export(visit, task, "payments", payment_rows(found))

    return visit.start("Export of payments", work, back=url("/payments", **query_of(visit)))


@router.post("/export/proof", Right.READ)
def proof(visit: Visit) -> Response:
    id = visit.arg("id")

    def work(task: Task) -> Done:
        file = task.file(f"proof-{''.join(each if each.isalnum() else '-' for each in id)}.pdf")
        write_proof(visit.bridge, visit.actor, id, file)
        return Done("The proof is ready to send to the payee.", download=file.name)

    return visit.start(f"Proof of payment {id}", work, back=url("/payments/{id}", id=id))


@router.post("/search/evidence", Right.READ)
def evidence(visit: Visit) -> Response:
    id, step = visit.arg("id"), visit.number("step") or 0

    def work(task: Task) -> Done:
        entry, line = evidence_line(visit.bridge, visit.actor, id, step)
        return Done("", html=visit.fragment("payments/line.html", entry=entry, line=line))

    return visit.start(f"Evidence for payment {id}", work, back=url("/payments/{id}", id=id))


@router.page("/payments/{id:path}", Right.READ, operation="show")
def one(visit: Visit, id: str) -> Response:
    payment, number, item = payment_details(visit.bridge, visit.actor, id)
    meaning = MEANINGS[payment["status"]]
    lacks = visit.lacks(rights_to_release(visit.bridge, visit.actor, id=payment["id"]))
    return visit.render(
        "payments/one.html", payment=payment, number=number, item=item, meaning=meaning, lacks=lacks
    )
