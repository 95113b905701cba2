"""Upload, check, and submit exactly what the check showed."""

from contextlib import suppress
from dataclasses import replace

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.clock import parse_date
from absa_bridge.console.changes import Confirmation
from absa_bridge.console.pages.imports.uploads import VALUE, Upload, not_in_file, upload_of
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day, words
from absa_bridge.console.visit import Visit
from absa_bridge.errors import BridgeError, InvalidInput, NotFound
from absa_bridge.intake.file_import import Imported
from absa_bridge.money import rand
from absa_bridge.operations.imports import import_payments
from absa_bridge.operations.layouts import list_layouts, suggest_layout
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.payments import fields
from absa_bridge.payments.all_or_none import ControlTotals
from absa_bridge.settings.layouts import BLANK
from absa_bridge.text import first_few, plural

router = Router()

_NEVER_A_VALUE = ("account_name", "branch_code", "account_number", "account_type", "amount", "payee")


@router.page("/import", Right.SUBMIT)
def start(visit: Visit) -> Response:
    return visit.render("imports/start.html", upload=None, needed=[], **_choices(visit))


@router.post("/import/check", Right.SUBMIT, upload=True)
def check(visit: Visit) -> Response:
    upload = upload_of(visit)

    def work(task: Task) -> Done:
        imported, error, data = None, None, {}
        needed = _values_needed(visit, upload)
        missing = [name for name in needed if not upload.get(VALUE + name)]
        try:
            if not missing:
                imported = _import(visit, task, upload, needed, None)
                data = _for_submitting(upload, needed, imported)
        except BridgeError as refusal:
            error = refusal
        shown = {"imported": imported, "error": error, "needed": needed, "missing": missing, "check": task.id}
        return Done(
            "",
            html=visit.fragment("imports/checked.html", upload=upload, **shown, **_choices(visit)),
            data=data,
        )

    return visit.start(f"Check of {upload.path.name}", work, back="/import")


@router.change("/import/{check}/submit", Right.SUBMIT)
def submit(visit: Visit, check: str) -> Confirmation:
    done = visit.task(check).done
    if not done or "upload" not in done.data:
        raise NotFound("There is no checked file here. Upload the file again.", code="no_such_upload")
    checked = done.data
    upload = Upload(checked["upload"], visit.upload(checked["upload"]), checked["given"])

    def act(task: Task) -> Done:
        queued = _import(visit, task, upload, checked["needed"], checked["token"]).queued
        then = " They wait for approval." * any(one.needs_approval for one in queued.requests)
        held = [f"A guard held {plural(queued.held, 'payment')}. “Needs attention” says why."] * bool(
            queued.held
        )
        page = f"/requests/{queued.requests[0].pk}" if len(queued.requests) == 1 else "/requests"
        return Done(f"Submitted {plural(queued.count, 'payment')}, {rand(queued.cents)}.{then}", page, held)

    return Confirmation(
        title="Submit these payments?",
        text="You can hold or cancel them only until they leave for the bank, which may be within a minute.",
        count=checked["count"],
        total=rand(checked["cents"]),
        facts=checked["facts"],
        fields=(),
        button=f"Submit {plural(checked['count'], 'payment')}",
        back=f"/work/{check}",
        act=act,
    )


def _choices(visit: Visit) -> dict[str, object]:
    return {
        "layouts": list(list_layouts(visit.bridge, visit.actor)),
        "profiles": visible_profiles(visit.bridge, visit.actor),
    }


def _values_needed(visit: Visit, upload: Upload) -> list[str]:
    """Nothing for a file that cannot be read, since the check then says why."""
    with suppress(BridgeError):
        options = upload.options(visit, upload.get("layout"))
        if options.layout:
            layout = options.layout.layout
            if not layout.header:
                return [name for name in layout.names if not name.isdecimal()]
            header = suggest_layout(
                visit.bridge, visit.actor, upload.path, replace(options, sheet=options.sheet or layout.sheet)
            ).file_columns
            # One typed account or amount would go to every row, so the check names that missing column.
            own = {
                name for column in _NEVER_A_VALUE for name in BLANK.findall(layout.columns.get(column, ""))
            }
            return [name for name in not_in_file(layout.names, header) if name not in own]
    return []


def _import(visit: Visit, task: Task, upload: Upload, needed: list[str], shown_as: str | None) -> Imported:
    """Only a check, unless it is given the token of one."""
    total, asked = upload.get("total"), upload.get("date")
    cents = fields.typed(fields.total_cents, "expected total", total) if total else None
    try:
        date = parse_date(asked) if asked else None
    except ValueError as error:
        raise InvalidInput(f"Pay date: {error}.", code="bad_date") from None
    said = -1

    def on_progress(share: float) -> None:
        nonlocal said
        if (percent := int(share * 20) * 5) != said:
            said = percent
            task.progress(f"{'Submitting' if shown_as else 'Checking'}: {percent}% done")

    return upload.read(
        lambda: import_payments(
            visit.bridge,
            visit.actor,
            upload.path,
            upload.options(visit, upload.get("layout"), needed),
            profile=upload.get("profile"),
            date=date,
            on_or_before=bool(upload.get("on_or_before")),
            expected=ControlTotals(cents=cents),
            check_only=shown_as is None,
            skip_known=bool(upload.get("skip_known")),
            shown_as=shown_as,
            on_progress=on_progress,
        )
    )


def _for_submitting(upload: Upload, needed: list[str], imported: Imported) -> dict[str, object]:
    queued = imported.queued
    terms = [one.terms for one in queued.requests]
    dates = sorted({leaving.action_date for _, leaving in imported.schedule if leaving})
    facts = [
        ("File", upload.path.name),
        ("Kind", ", ".join(sorted({words(one.kind) for one in terms}))),
        ("Our account", first_few(sorted({f"{one.account} ({one.profile})" for one in terms}))),
        ("Pay date", first_few(list(map(day, dates)))),
    ]
    figures = {"count": queued.count, "cents": queued.cents, "facts": facts, "token": imported.token}
    return {"upload": upload.id, "given": upload.given, "needed": needed, **figures} if queued.count else {}
