"""What was sent and received, and each file explained."""

from operator import itemgetter
from pathlib import PurePath

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation
from absa_bridge.console.inputs import chosen, newest_first, profile_choices
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import TEMPLATES
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.errors import Refused
from absa_bridge.exchange.file_kinds import KINDS, Applied
from absa_bridge.ledger.archive import Damaged
from absa_bridge.ledger.statuses import FileState
from absa_bridge.operations.archived_files import copy_file, explain_file, get_file, newest_files
from absa_bridge.operations.bank_files import apply_again
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.operations.unanswered import unanswered_file
from absa_bridge.remedies import Action

# A longer file is explained as a task, to keep the page quick.
RECORDS_AT_ONCE = 3000
APPLYING = (
    "Its payments get the statuses that the bank gave them. A file that was applied before changes nothing."
)

router = Router()


def type_name(kind: str | None) -> str:
    return {None: "Unknown type", "notify_me": "NotifyMe"}.get(kind) or str(kind).upper()


TEMPLATES.filters["file_type"] = type_name


@router.page("/bank-files", Right.READ, operation="files")
def listing(visit: Visit) -> Response:
    bridge, actor = visit.bridge, visit.actor
    found = newest_files(
        bridge,
        actor,
        type=chosen(visit, "type", KINDS),
        profile=visit.arg("profile"),
        before=visit.number("before"),
        limit=PAGE_SIZE + 1,
    )
    return visit.render(
        "bank_files/list.html",
        **newest_first(visit, found, itemgetter("number")),
        waiting=[
            one for name in visible_profiles(bridge, actor) if (one := unanswered_file(bridge, actor, name))
        ],
        types={"": "All types"} | {kind: type_name(kind) for kind in sorted(KINDS)},
        profiles=profile_choices(visit),
    )


@router.page("/bank-files/{number:int}", Right.READ)
def one(visit: Visit, number: int) -> Response:
    file, explanation, damage = get_file(visit.bridge, visit.actor, number), None, None
    # A file of no known type has no count of records to go by.
    if file["type"] and file["records"] <= RECORDS_AT_ONCE:
        try:
            explanation = explain_file(visit.bridge, visit.actor, number)
        except Damaged as error:
            damage = error
    return visit.render("bank_files/one.html", file=file, explanation=explanation, damage=damage)


@router.post("/bank-files/{number:int}/explain", Right.READ)
def explain(visit: Visit, number: int) -> Response:
    file = get_file(visit.bridge, visit.actor, number)

    def work(task: Task) -> Done:
        task.progress(f"Reading and checking {file['records']:,} records")
        explanation = explain_file(visit.bridge, visit.actor, number)
        return Done("", html=visit.fragment("bank_files/explanation.html", explanation=explanation))

    return visit.start(f"File {number}, explained", work, back=_address(number))


@router.post("/bank-files/{number:int}/copy", Right.READ)
def copy(visit: Visit, number: int) -> Response:
    name = PurePath(get_file(visit.bridge, visit.actor, number)["path"]).name

    def work(task: Task) -> Done:
        copy_file(visit.bridge, visit.actor, number, task.file(name))
        text = "The copy is ready. It has account numbers in full, so keep it safe."
        return Done(text, download=name)

    return visit.start(f"A copy of file {number}", work, back=_address(number))


@router.change("/bank-files/{file:int}/apply", Right.OPERATE, operation="files apply")
def apply(visit: Visit, file: int) -> Confirmation:
    found = get_file(visit.bridge, visit.actor, file)
    return Confirmation(
        title=f"Apply file {file} again?",
        text=APPLYING,
        facts=[("File", found["name"]), ("Profile", found["profile"]), ("Last time", found["note"])],
        fields=(),
        button="Apply it again",
        back=_address(file),
        act=lambda task: outcome(apply_again(visit.bridge, visit.actor, file), _address(file)),
    )


def outcome(applied: Applied, page: str) -> Done:
    if applied.state in (FileState.REFUSED, FileState.FAULTY, FileState.STRAY):
        actions = [Action("See what needs attention", "status")]
        raise Refused(f"It was not applied. {applied.note}", code=f"{applied.state}_file", actions=actions)
    return Done(applied.note, page)


def _address(number: int) -> str:
    return url("/bank-files/{number}", number=number)
