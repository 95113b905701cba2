"""The one way in which the console changes anything: show it, and then do exactly that, once."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from starlette.datastructures import FormData
from starlette.responses import Response

from absa_bridge.console.routing import url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import SECONDS_BEFORE_PROGRESS, Visit, redirect
from absa_bridge.errors import BridgeError, InvalidInput, NotFound, Refused
from absa_bridge.operations.sessions import only_if
from absa_bridge.text import MAX_REASON, one_line

GOOD_FOR_SECONDS = 3600


class Field(NamedTuple):
    name: str
    label: str
    type: str = "text"
    """An input's type, or `select`, `radios`, `checkboxes` or `textarea`."""
    value: str | Sequence[str] = ""
    hint: str = ""
    options: Mapping[str, str] | Sequence[str] = ()
    """Values, or labels by value."""
    required: bool = True


REASON = Field("reason", "Reason", hint="It goes into the audit trail with your name.")


@dataclass(kw_only=True)
class Confirmation:
    """A handler builds it from the address alone. It does so again on the POST, and the two must agree."""

    title: str
    button: str
    back: str
    act: Callable[[Task], Done]
    """Calls the operation. It reads the fields from the visit, as in `visit.arg("reason")`."""
    text: str = ""
    count: int | None = None
    noun: str = "payment"
    total: str = ""
    """As people read it: `rand(cents)`."""
    facts: Sequence[tuple[str, object]] = ()
    warnings: Sequence[str] = ()
    html: str = ""
    """From `visit.fragment`. Like all that is shown, it must not change by the minute."""
    unseen: object = None
    """JSON that must stay the same too, such as the ids behind a count."""
    checks_itself: bool = False
    """The operation is given a dry run's token, and refuses anything else."""
    fields: Sequence[Field] = (REASON,)
    danger: bool = False

    def digest(self, visit: Visit) -> str:
        shown = [self.title, self.text, self.count, self.total, self.facts, self.warnings, self.html]
        return hashlib.sha256(
            json.dumps([visit.here(), shown, self.unseen], default=str).encode()
        ).hexdigest()


def show(visit: Visit, change: Confirmation, error: BridgeError | None = None) -> Response:
    task = Task.create(visit.bridge.archive, visit.actor, change.title, visit.here(), change.digest(visit))
    status = 200 if error is None else 409 if error.code == "stale_page" else 422
    return visit.render("confirm.html", status, change=change, token=task.id, error=error)


def carry_out(visit: Visit, describe: Callable[[], Confirmation]) -> Response:
    try:
        task = visit.task(visit.arg("token"))
    except NotFound:
        return show(visit, describe(), _stale("This page has expired"))

    change: Confirmation | None = None

    def unchanged() -> Confirmation:
        nonlocal change
        # A dry run cannot be repeated inside the write, and a busy ledger must not stop a cancellation.
        if change and change.checks_itself:
            return change
        if time.time() - task.about["at"] > GOOD_FOR_SECONDS:
            raise _stale("This page has expired")
        change = describe()
        if change.digest(visit) != task.about["shown"]:
            raise _stale("This changed after you opened the page")
        return change

    def work(task: Task) -> Done:
        with only_if(visit.bridge, unchanged) as change:
            for field in change.fields:
                if field.required and not visit.arg(field.name):
                    raise InvalidInput(f"Fill in “{field.label}”.", code="field_needed")
            _clean_reason(visit)
            return change.act(task)

    if thread := task.start(work):
        thread.join(SECONDS_BEFORE_PROGRESS)
        if failure := task.failure:
            return show(visit, describe(), failure)
        if task.secret:
            return visit.render("work.html", task=task, running=False, done=task.done, failure=None)
    return redirect(url("/work/{id}", id=task.id))


def _clean_reason(visit: Visit) -> None:
    reason = visit.arg("reason")
    if len(reason) > MAX_REASON:
        raise InvalidInput(f"Say why in at most {MAX_REASON} characters.", code="bad_reason")
    visit.form = FormData([*visit.form.multi_items(), ("reason", one_line(reason))])


def _stale(why: str) -> Refused:
    return Refused(f"{why}, so nothing was done. Check it again as it stands now.", code="stale_page")
