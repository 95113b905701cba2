"""The link to the bank: how it stands, what would go, a check of it, and a run."""

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import words
from absa_bridge.console.visit import Visit
from absa_bridge.errors import Unavailable
from absa_bridge.jobs.runner import run_pass
from absa_bridge.ledger.attention import RESTORED
from absa_bridge.money import rand
from absa_bridge.operations.doctor import Finding, examine
from absa_bridge.operations.numbers import show_numbers
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.operations.status import overview, preview_run
from absa_bridge.remedies import Action
from absa_bridge.text import first_few, plural

PAGE = "/bank-files/link"

router = Router()
router.link("numbers show", Right.READ, lambda action: PAGE)
router.link(
    "run",
    Right.OPERATE,
    lambda action: "/bank-files/" + ("preview" if "--dry-run" in action.options else "run"),
)


@router.page(PAGE, Right.READ)
def link(visit: Visit) -> Response:
    state = overview(visit.bridge, visit.actor)
    return visit.render(
        "bank_files/link.html",
        state=state,
        numbers=show_numbers(visit.bridge, visit.actor),
        restored=[item for item in state.attention if item.kind == RESTORED],
    )


@router.page("/bank-files/preview", Right.READ)
def preview(visit: Visit) -> Response:
    def work(task: Task) -> Done:
        task.progress("Working out the next file")
        found = preview_run(visit.bridge, visit.actor)
        return Done("", html=visit.fragment("bank_files/preview.html", previews=found))

    return visit.start("What would go now", work, back=PAGE)


@router.page("/bank-files/check", Right.OPERATE, operation="doctor")
def check_form(visit: Visit) -> Response:
    visit.actor.require_profile(None)
    return visit.render("bank_files/check.html")


@router.post("/bank-files/check", Right.OPERATE)
def check(visit: Visit) -> Response:
    def work(task: Task) -> Done:
        found: list[Finding] = []
        for finding in examine(visit.bridge, visit.actor):
            found.append(finding)
            task.progress(f"Checked: {finding.subject}")
        return Done("", html=visit.fragment("bank_files/findings.html", findings=found))

    return visit.start("The installation and the link", work, back=PAGE)


def unsent(visit: Visit, profile: str | None) -> tuple[int, str, list[tuple[str, object]]]:
    """What runs may send today: the count, the total, and a fact for each service."""
    names = visible_profiles(visit.bridge, visit.actor, profile)
    count = cents = 0
    facts: list[tuple[str, object]] = []
    for name, state in overview(visit.bridge, visit.actor).profiles.items():
        for kind, service in state.services.items() if name in names else ():
            due, _, late = service.today
            if some := due.payments + late.payments:
                count, cents = count + some, cents + due.cents + late.cents
                facts.append(
                    (f"{words(kind)}s, {name}", f"{plural(some, 'payment')}, {rand(due.cents + late.cents)}")
                )
    return count, rand(cents), facts


@router.change("/bank-files/run", Right.OPERATE)
def run(visit: Visit) -> Confirmation:
    profile = visit.arg("profile") or None
    count, total, facts = unsent(visit, profile)

    def act(task: Task) -> Done:
        task.progress("Fetching the bank's files, and sending what is due")
        result = run_pass(visit.bridge, visit.actor, profile)
        if not result.worked:
            failing = [job for job in overview(visit.bridge, visit.actor).jobs if job.failing_since]
            causes = "".join(f"\n{words(job.name)}: {job.error}" for job in failing)
            actions = [Action("Check the link to the bank", "doctor")]
            raise Unavailable(f"Some of the run failed.{causes}", code="run_failed", actions=actions)
        titles = list(dict.fromkeys(item.title for item in result.opened))
        warnings = [f"New under Needs attention: {first_few(titles)}."] if titles else []
        return Done("The run has finished.", url("/bank-files", profile=profile), warnings)

    settings = visit.bridge.settings
    others = visit.actor.sees(None) and (settings.envelopes or settings.payouts or settings.importing.folder)
    return Confirmation(
        title="Run now?",
        text="Like a scheduled run, it fetches and applies the bank's files, and sends what is due. "
        "Any of these that is held, lacks approval or is outside the bank's hours stays.",
        count=count,
        total=total,
        facts=facts,
        warnings=[
            "It also takes dropped files, envelopes and payouts that are due. They are not counted here."
        ]
        if others
        else [],
        fields=(),
        button="Run now",
        back="/bank-files",
        act=act,
    )
