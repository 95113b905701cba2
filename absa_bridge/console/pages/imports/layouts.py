"""Trying out a new layout on a file. Nothing is stored: an administrator adds the result to the settings."""

import re

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.pages.imports.uploads import VALUE, not_in_file, upload_of
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import Visit
from absa_bridge.errors import BridgeError
from absa_bridge.formats.common import Kind
from absa_bridge.operations.layouts import suggest_layout, try_layout

router = Router()

COLUMN = "column-"
HINTS = {
    "id": "Never the same for two payments, so it usually has the period and the person's code.",
    "kind": "eft pays, and debit_order collects.",
    "payee": "The person's code. With it, a changed account is caught.",
    "account_name": "",
    "branch_code": "",
    "account_number": "",
    "account_type": "Empty is a current account.",
    "amount": "",
    "reference": "What the other side sees on their statement.",
    "date": "Leave it empty to choose the date at each import.",
    "ledger_code": "For the journal. It may be empty.",
}


@router.page("/import/layout", Right.SUBMIT)
def start(visit: Visit) -> Response:
    return visit.render("imports/layout_start.html")


@router.post("/import/layout/try", Right.SUBMIT, upload=True)
def try_out(visit: Visit) -> Response:
    upload = upload_of(visit)
    kind: Kind = "debit_order" if upload.get("kind") == "debit_order" else "eft"

    def work(task: Task) -> Done:
        found = upload.read(
            lambda: suggest_layout(visit.bridge, visit.actor, upload.path, upload.options(visit, None), kind)
        )
        typed = {name: text for name, text in upload.starting(COLUMN).items() if name in HINTS}
        changes = {"columns": typed or found.layout.columns, "cents": bool(upload.get("cents"))}
        layout = found.layout.model_copy(update=changes)
        needed = not_in_file(layout.names, found.file_columns)
        missing = [name for name in needed if not upload.get(VALUE + name)]
        trial, error = None, None
        try:
            if not missing:
                options = upload.options(visit, layout.model_dump(exclude_defaults=True), needed)
                trial = upload.read(lambda: try_layout(visit.bridge, visit.actor, upload.path, options))
        except BridgeError as refusal:
            error = refusal
        name = "-".join(re.findall("[a-z]+", upload.path.stem.lower()))[:40] or "export"
        shown = {"trial": trial, "error": error, "needed": needed, "missing": missing, "hints": HINTS}
        found = found._replace(layout=layout, missing=[])
        return Done(
            "",
            html=visit.fragment(
                "imports/layout.html", upload=upload, found=found, yaml=found.as_yaml(name), **shown
            ),
        )

    return visit.start(f"A layout for {upload.path.name}", work, back="/import")
