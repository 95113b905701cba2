"""A bank file that came another way: explain it, and then apply it or adopt it."""

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation
from absa_bridge.console.pages.bank_files.archive import APPLYING, outcome
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import Visit
from absa_bridge.errors import NotFound
from absa_bridge.money import rand
from absa_bridge.operations.bank_files import apply_path, inspect
from absa_bridge.operations.recovery import adopt
from absa_bridge.text import plural

PAGE = "/bank-files/upload"

router = Router()
for _operation in ("inspect", "apply", "adopt"):
    router.link(_operation, Right.OPERATE, lambda action: PAGE)


@router.page(PAGE, Right.OPERATE)
def form(visit: Visit) -> Response:
    return visit.render("bank_files/upload.html")


@router.post(PAGE, Right.OPERATE, upload=True)
def check(visit: Visit) -> Response:
    upload = visit.keep_upload()
    path = visit.upload(upload)

    def work(task: Task) -> Done:
        task.progress("Reading and checking the file")
        found = inspect(visit.actor, path, lambda: visit.bridge.settings)
        html = visit.fragment("bank_files/uploaded.html", explanation=found, checked=task.id)
        return Done("", html=html, data={"bank_file": upload, "type": found.type, "facts": found.facts})

    return visit.start(path.name, work, back=PAGE)


@router.change(PAGE + "/{checked}", Right.OPERATE)
def take(visit: Visit, checked: str) -> Confirmation:
    done = visit.task(checked).done
    if not done or "bank_file" not in done.data:
        raise NotFound("That upload has expired. Upload the file again.", code="no_such_upload")
    path, is_ours = visit.upload(done.data["bank_file"]), done.data["type"] == "input"

    def apply_it(task: Task) -> Done:
        return outcome(apply_path(visit.bridge, visit.actor, path), "/bank-files")

    def adopt_it(task: Task) -> Done:
        adopted = adopt(visit.bridge, visit.actor, path)
        if not adopted.payments:
            return Done(
                f"The ledger has transmission {adopted.number} already, so nothing changed.", "/bank-files"
            )
        text = (
            f"Adopted transmission {adopted.number}, {plural(adopted.payments, 'payment')} "
            f"({rand(adopted.cents)}). It is in flight until its REPLY is applied."
        )
        held = f"Held {plural(adopted.held, 'unsent payment')} that this file may have paid."
        return Done(text, "/bank-files", [held] if adopted.held else [])

    adopting = (
        "It is recorded as sent by another system, so that the bank's answers to it apply. Nothing is sent."
    )
    return Confirmation(
        title="Adopt this file?" if is_ours else "Apply this file?",
        text=adopting if is_ours else APPLYING,
        facts=[("File", path.name), *done.data["facts"]],
        fields=(),
        button="Adopt it" if is_ours else "Apply it",
        back=PAGE,
        act=adopt_it if is_ours else apply_it,
    )
