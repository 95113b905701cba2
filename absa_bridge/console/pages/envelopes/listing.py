"""The envelopes, and one with its jobs and disbursements."""

import re

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.inputs import chosen, newest_first
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import words
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.envelopes.queries import masked_address
from absa_bridge.envelopes.statuses import STATUSES
from absa_bridge.envelopes.store import added_so_far
from absa_bridge.operations import envelopes
from absa_bridge.operations.attention import open_items
from absa_bridge.remedies import Action

# A larger envelope is added up as a task, to keep the page quick.
COUNTED_AT_ONCE = 20_000

router = Router()


def address(id: object, **more: object) -> str:
    return url("/envelopes/show", envelope=id, **more) if id else "/envelopes"


def _shown(action: Action) -> str:
    status = re.search(r"--status (\w+)", action.options)
    return address(action.arguments.get("envelope"), status=status and status[1])


router.link("envelopes show", Right.READ, _shown)


@router.page("/envelopes", Right.READ, operation="envelopes list")
def listing(visit: Visit) -> Response:
    found = envelopes.outlines(visit.bridge, visit.actor, before=visit.number("before"), limit=PAGE_SIZE + 1)
    return visit.render("envelopes/list.html", **newest_first(visit, found, lambda one: one.envelope.pk))


@router.page("/envelopes/show", Right.READ)
def one(visit: Visit) -> Response:
    bridge, actor = visit.bridge, visit.actor
    envelope, stage = envelopes.outline(bridge, actor, visit.arg("envelope"))
    after, status = visit.number("after") or 0, chosen(visit, "status", STATUSES)
    page = envelopes.list_disbursements(bridge, actor, envelope.id, status, after=after, limit=PAGE_SIZE)
    is_small = envelope.added_count <= COUNTED_AT_ONCE
    return visit.render(
        "envelopes/one.html",
        envelope=envelope,
        stage=stage,
        added=added_so_far(envelope),
        progress=envelopes.get_envelope(bridge, actor, envelope.id) if is_small else None,
        items=[item for item in open_items(bridge, actor) if item.subject.get("envelope") == envelope.id],
        rows=[row | {"account": masked_address(row["fa"])} for row in page.listed],
        following=page.next_after and visit.here(after=page.next_after),
        first=after and visit.here(after=None),
        statuses={"": "All"} | {name: words(name) for name in STATUSES},
    )


@router.post("/envelopes/progress", Right.READ)
def progress(visit: Visit) -> Response:
    id = envelopes.outline(visit.bridge, visit.actor, visit.arg("envelope")).envelope.id

    def work(task: Task) -> Done:
        task.progress("Adding up the disbursements")
        found = envelopes.get_envelope(visit.bridge, visit.actor, id)
        return Done("", html=visit.fragment("envelopes/progress.html", progress=found))

    return visit.start(f"How far {id} has got", work, back=address(id))
