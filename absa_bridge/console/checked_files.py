"""Taking in a file of disbursements or payouts: it is checked first, and then confirmed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from starlette.responses import Response

from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import Visit
from absa_bridge.errors import NotFound
from absa_bridge.intake.file_import import read_options
from absa_bridge.readers.table import ReadOptions
from absa_bridge.text import plural


class Found(NamedTuple):
    """What the check would take in."""

    rows: int
    total: str
    skipped: int
    warnings: Sequence[str]


class Checked(NamedTuple):
    path: Path
    options: ReadOptions
    found: Found

    @property
    def facts(self) -> list[tuple[str, object]]:
        skipped = self.found.skipped
        return [
            ("File", self.path.name),
            ("Known already, and skipped", plural(skipped, "row") if skipped else None),
        ]


def start_check(
    visit: Visit, form: str, confirmation: str, check: Callable[[Path, ReadOptions], Found]
) -> Response:
    """It leads to `confirmation`, whose handler calls `checked` with the same `form`."""
    upload, sheet = visit.keep_upload(), visit.arg("sheet") or None
    path = visit.upload(upload)

    def work(task: Task) -> Done:
        task.progress("Reading and checking every row")
        found = check(path, read_options(visit.bridge.settings, sheet=sheet))
        data = {"form": form, "upload": upload, "sheet": sheet, "found": found}
        to = f"{confirmation}{'&' if '?' in confirmation else '?'}checked={task.id}"
        return Done("The file passed its checks. Nothing is stored yet.", to, data=data)

    return visit.start(f"Checking {path.name}", work, back=form)


def checked(visit: Visit, form: str) -> Checked:
    done = visit.task(visit.arg("checked")).done
    if not done or done.data.get("form") != form:
        raise NotFound("That upload has expired. Upload the file again.", code="no_such_upload")
    options = read_options(visit.bridge.settings, sheet=done.data["sheet"])
    return Checked(visit.upload(done.data["upload"]), options, Found(*done.data["found"]))
