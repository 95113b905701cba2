"""Audit: the trail, verifying, the auditor's pack, and the history of the settings."""

from operator import attrgetter

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.audit.verify import MAX_PROBLEMS
from absa_bridge.console.inputs import newest_first, period, profile_choices
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.operations.audit import verify_audit
from absa_bridge.operations.evidence import TrailFilter, export_pack, read_trail, settings_history
from absa_bridge.text import plural

SUBJECTS = {
    "": "Everything",
    "operator": "What people did, and why",
    "request": "Requests and approvals",
    "payment": "Payments",
    "transmission": "Transmissions",
    "file": "Bank files",
    "profile": "Halts",
    "numbers": "Numbers",
    "attention": "Attention items",
    "envelope": "Envelopes",
    "payout": "Payouts",
    "user": "Users",
    "key": "Keys",
    "settings": "Settings",
    "export": "Downloads",
}

router = Router()


@router.page("/audit", Right.READ, operation="audit trail")
def trail(visit: Visit) -> Response:
    kind = visit.arg("kind")
    wanted = TrailFilter(
        first=visit.date("from"),
        last=visit.date("to"),
        kind=kind,
        profile=visit.arg("profile"),
        request=visit.number("request"),
        name=visit.arg("by"),
    )
    page = read_trail(visit.bridge, visit.actor, wanted, before=visit.number("before"), limit=PAGE_SIZE)
    return visit.render(
        "audit/trail.html",
        entries=page.entries,
        following=page.next_before and visit.here(before=page.next_before),
        first=visit.arg("before") and visit.here(before=None),
        subjects=SUBJECTS | {kind: SUBJECTS.get(kind, kind)},
        profiles=profile_choices(visit),
    )


@router.page("/audit/verify", Right.READ, operation="audit verify")
def verify_form(visit: Visit) -> Response:
    return visit.render("audit/verify.html")


@router.post("/audit/verify", Right.READ)
def verify(visit: Visit) -> Response:
    def work(task: Task) -> Done:
        task.progress("Checking the trail, the archive and the ledger against each other")
        result = verify_audit(visit.bridge, visit.actor, visit.arg("head") or None)
        return Done("", html=visit.fragment("audit/verified.html", result=result, most=MAX_PROBLEMS))

    return visit.start("Verification", work, back="/audit/verify")


@router.page("/audit/pack", Right.READ, operation="audit export")
def pack_form(visit: Visit) -> Response:
    visit.actor.require_profile(None)
    return visit.render("audit/pack.html")


@router.post("/audit/pack", Right.READ)
def pack(visit: Visit) -> Response:
    visit.actor.require_profile(None)
    first, last = period(visit)
    name = f"audit-pack-{first}-to-{last}.zip"

    def work(task: Task) -> Done:
        task.progress("Collecting and checking the period's events and files")
        made = export_pack(visit.bridge, visit.actor, first, last, task.file(name))
        text = (
            f"The pack has {plural(made.events, 'event')} and {plural(made.files, 'file')}. "
            "Its README.txt says how to check it."
        )
        return Done(text, warnings=made.problems, download=name)

    return visit.start(f"Auditor's pack, {day(first)} to {day(last)}", work, back="/audit/pack")


@router.page("/audit/settings", Right.READ)
def settings(visit: Visit) -> Response:
    found = settings_history(visit.bridge, visit.actor, before=visit.number("before"), limit=PAGE_SIZE + 1)
    return visit.render("audit/settings.html", **newest_first(visit, found, attrgetter("number")))
