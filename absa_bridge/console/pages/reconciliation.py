"""Reconciliation: the open exceptions, any period's report, and the journal."""

import base64
import hashlib
import re

from starlette.responses import HTMLResponse, Response

from absa_bridge.actors import Right
from absa_bridge.console.inputs import chosen, period, profile_choices
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.errors import NotFound
from absa_bridge.ledger.attention_kinds import EXCEPTIONS
from absa_bridge.money import rand
from absa_bridge.operations.attention import open_items
from absa_bridge.operations.reports import write_report
from absa_bridge.operations.sessions import record_export
from absa_bridge.operations.treasury import write_journal
from absa_bridge.text import plural

REPORT_FORMATS = {"html": "To read or print", "xlsx": "Excel", "csv": "CSV", "json": "JSON"}
JOURNAL_FORMATS = {"xlsx": "Excel", "csv": "CSV"}

router = Router()


@router.page("/reconciliation", Right.READ, operation="report")
def exceptions(visit: Visit) -> Response:
    found = [item for item in open_items(visit.bridge, visit.actor) if item.kind in EXCEPTIONS]
    start = visit.number("start") or 0
    return visit.render(
        "reconciliation/exceptions.html",
        count=len(found),
        cents=sum(abs(item.amount_cents or 0) for item in found),
        items=found[start : start + PAGE_SIZE],
        following=visit.here(start=start + PAGE_SIZE) if start + PAGE_SIZE < len(found) else None,
        first=visit.here(start=None) if start else None,
        profiles=profile_choices(visit, "All profiles" if visit.actor.sees(None) else ""),
        formats=REPORT_FORMATS,
    )


@router.post("/reconciliation/report", Right.READ)
def report(visit: Visit) -> Response:
    first, last = period(visit)
    name = f"report-{first}-to-{last}.{chosen(visit, 'format', REPORT_FORMATS) or 'html'}"

    def work(task: Task) -> Done:
        task.progress("Comparing what we sent with the bank's answers and statements")
        verdict = write_report(
            visit.bridge, visit.actor, first, last, task.file(name), visit.arg("profile") or None
        )
        page = url("/reconciliation/report/{id}", id=task.id) if name.endswith(".html") else None
        html = visit.fragment("reconciliation/verdict.html", verdict=verdict, page=page)
        return Done("", html=html, download=name, data={"is_report": bool(page)})

    return visit.start(f"Report, {day(first)} to {day(last)}", work, back="/reconciliation")


@router.page("/reconciliation/report/{id}", Right.READ)
def read_report(visit: Visit, id: str) -> Response:
    task = visit.task(id)
    if not (done := task.done) or not done.data.get("is_report"):
        raise NotFound("There is no report at this address.", code="no_download")
    file = task.file(done.download)
    record_export(visit.bridge, visit.actor, task.about["title"], file)
    page = file.read_text(encoding="utf-8")
    # A report carries its stylesheet inside it, so the policy allows that one and nothing else.
    style = re.findall(r"<style>(.*?)</style>", page, re.DOTALL)[0]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; form-action 'none'; base-uri 'none'"
    return HTMLResponse(page, headers={"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"})


@router.page("/reconciliation/journal", Right.READ, operation="journal")
def journal_form(visit: Visit) -> Response:
    return visit.render(
        "reconciliation/journal.html", profiles=profile_choices(visit), formats=JOURNAL_FORMATS
    )


@router.post("/reconciliation/journal", Right.READ)
def journal(visit: Visit) -> Response:
    first, last = period(visit)
    name = f"journal-{first}-to-{last}.{chosen(visit, 'format', JOURNAL_FORMATS) or 'xlsx'}"

    def work(task: Task) -> Done:
        task.progress("Writing the entries")
        written = write_journal(visit.bridge, visit.actor, first, last, task.file(name), visit.arg("profile"))
        text = (
            f"The journal has {plural(written.payments, 'payment')} and {plural(written.returns, 'return')}. "
            f"Its debits and its credits each come to {rand(written.cents)}."
        )
        return Done(text, warnings=written.warnings, download=name)

    return visit.start(f"Journal, {day(first)} to {day(last)}", work, back="/reconciliation/journal")
