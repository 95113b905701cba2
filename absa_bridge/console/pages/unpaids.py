"""What came back, by reason, and collecting it again."""

import datetime as dt
from dataclasses import replace

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation
from absa_bridge.console.pages.payments.changing import Chosen, confirmation, dry_run
from absa_bridge.console.pages.payments.finding import export, query_of
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day, words
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.errors import Refused
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.operations.treasury import list_unpaids, unpaids_by_reason
from absa_bridge.payments.selection import Selection
from absa_bridge.reports.exports import unpaid_rows
from absa_bridge.reports.unpaids import UnpaidFilter

router = Router()

USUAL_PERIOD = dt.timedelta(days=31)


def _filter_of(visit: Visit) -> UnpaidFilter:
    last = visit.date("to") or visit.bridge.clock().date()
    return UnpaidFilter(
        first_day=visit.date("from") or max(last, dt.date.min + USUAL_PERIOD) - USUAL_PERIOD,
        last_day=last,
        code=visit.arg("code") or None,
        profile=visit.arg("profile") or None,
        kind=visit.arg("kind") or None,
        is_open=bool(visit.arg("open")),
        newest_first=True,
    )


@router.page("/unpaids", Right.READ, operation="unpaids")
def listing(visit: Visit) -> Response:
    wanted, start = _filter_of(visit), visit.number("start") or 0
    with list_unpaids(visit.bridge, visit.actor, wanted, skip=start, limit=PAGE_SIZE + 1) as every:
        found = list(every)
    return visit.render(
        "unpaids/list.html",
        wanted=wanted,
        reasons=unpaids_by_reason(visit.bridge, visit.actor, replace(wanted, code=None, kind=None)),
        found=found[:PAGE_SIZE],
        following=visit.here(start=start + PAGE_SIZE) if len(found) > PAGE_SIZE else None,
        query=query_of(visit) | {"from": wanted.first_day, "to": wanted.last_day},
        profiles=visible_profiles(visit.bridge, visit.actor),
    )


@router.change("/unpaids/again", Right.CHANGE)
def again(visit: Visit) -> Confirmation:
    """By their ids, so that it takes what the page listed, and no older unpaid with the same reason."""
    wanted = replace(_filter_of(visit), is_open=True)
    with list_unpaids(visit.bridge, visit.actor, wanted) as every:
        found = list(every)
    if not found:
        raise Refused("None of these unpaids is still open.", code="nothing_to_change")
    facts = [
        ("Kind", ", ".join(sorted({words(one.kind) for one in found}))),
        ("Why they came back", "; ".join(sorted({one.reason for one in found}))),
        ("Came back", f"{day(wanted.first_day)} to {day(wanted.last_day)}"),
    ]
    selection = Selection(ids=sorted({one.id for one in found if one.id}))
    chosen = Chosen(selection, url("/unpaids", **query_of(visit)), facts)
    change = confirmation(visit, "retry", chosen, dry_run(visit, "retry", selection))
    if wanted.kind != "debit_order":
        return change
    button = change.button.replace("Send", "Collect")
    return replace(change, title=f"{button}?", button=button, text="Choose a date that the mandates allow.")


@router.post("/export/unpaids", Right.READ)
def export_unpaids(visit: Visit) -> Response:
    wanted = _filter_of(visit)

    def work(task: Task) -> Done:
        with list_unpaids(visit.bridge, visit.actor, wanted) as found:
            return export(visit, task, "unpaids", unpaid_rows(found))

    return visit.start("Export of unpaids", work, back=url("/unpaids", **query_of(visit)))
