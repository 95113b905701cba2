"""Account verification: the enquiries and their answers, asking, and giving one up."""

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation, Field
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import PAGE_SIZE, Visit, redirect
from absa_bridge.intake.enquiries import COLUMNS, Added
from absa_bridge.operations import verification
from absa_bridge.operations.layouts import list_layouts, reading_options
from absa_bridge.payments.fields import typed
from absa_bridge.verification.rules import UNANSWERED, EnquiryStatus
from absa_bridge.verification.store import NewEnquiry, answer_of, counted

HOME = "/verification"
TONES = {"passed": "good", "failed": "bad", "rejected": "bad", "unknown": "wait"}

_FIELDS = (
    Field("id", "Your name for this enquiry", hint="A new one each time, such as KAROO-GAS-1."),
    Field("account_name", "Surname or company name"),
    Field("initials", "Initials", required=False),
    Field("id_number", "ID or registration number"),
    Field("branch_code", "Branch code"),
    Field("account_number", "Account number"),
)

router = Router()


@router.page(HOME, Right.READ, operation="verify list")
def listing(visit: Visit) -> Response:
    status = next((one for one in EnquiryStatus if one == visit.arg("status")), None)
    after = visit.number("after")
    page = verification.list_enquiries(
        visit.bridge, visit.actor, status=status, after=after, size=PAGE_SIZE, newest_first=True
    )
    return visit.render(
        "verification/list.html",
        rows=[(one, answer_of(one), one.status in UNANSWERED) for one in page.enquiries],
        tones=TONES,
        statuses={"": "Any"} | {one.value: one.capitalize() for one in EnquiryStatus},
        profiles=verification.verifying_profiles(visit.bridge, visit.actor),
        layouts=list(list_layouts(visit.bridge, visit.actor)),
        following=page.next and visit.here(after=page.next),
        first=after and visit.here(after=None),
    )


@router.change(f"{HOME}/ask", Right.SUBMIT)
def ask(visit: Visit) -> Confirmation:
    profiles = verification.verifying_profiles(visit.bridge, visit.actor)

    def act(task: Task) -> Done:
        new = NewEnquiry(**{name: typed(one.read, name, visit.arg(name)) for name, one in COLUMNS.items()})
        return _done(
            verification.add_enquiries(visit.bridge, visit.actor, [new], visit.arg("profile") or None)
        )

    return Confirmation(
        title="Verify an account",
        text="The bank says whether the account belongs to this person or company. No money moves.",
        fields=[*_FIELDS, *[Field("profile", "Profile", "select", options=profiles)] * (len(profiles) > 1)],
        button="Ask the bank",
        back=HOME,
        act=act,
    )


@router.post(f"{HOME}/upload", Right.SUBMIT, upload=True)
def upload(visit: Visit) -> Response:
    chosen = {name: visit.arg(name) for name in ("profile", "layout")}
    return redirect(url(f"{HOME}/file", upload=visit.keep_upload(), **chosen))


@router.change(f"{HOME}/file", Right.SUBMIT)
def add_file(visit: Visit) -> Confirmation:
    path = visit.upload(visit.arg("upload"))
    options = reading_options(visit.bridge, visit.actor, visit.arg("layout") or None)

    def act(task: Task) -> Done:
        profile = visit.arg("profile") or None
        return _done(verification.import_enquiries(visit.bridge, visit.actor, path, options, profile))

    return Confirmation(
        title="Verify the accounts in this file?",
        text="If any row is bad, nothing is stored. No money moves.",
        facts=[("File", path.name), ("Layout", visit.arg("layout")), ("Profile", visit.arg("profile"))],
        fields=(),
        button="Ask the bank",
        back=HOME,
        act=act,
    )


@router.change(f"{HOME}/give-up", Right.CHANGE, operation="verify give-up")
def give_up(visit: Visit) -> Confirmation:
    if visit.arg("id"):
        ids = [verification.get_enquiry(visit.bridge, visit.actor, visit.arg("id")).id]
    else:
        listings = (verification.every_enquiry(visit.bridge, visit.actor, None, one) for one in UNANSWERED)
        ids = sorted(one.id for found in listings for one in found)

    def act(task: Task) -> Done:
        count = verification.give_up(visit.bridge, visit.actor, ids, visit.arg("reason"))
        return Done(f"Gave up {counted(count)}.", HOME)

    return Confirmation(
        title=f"Stop waiting for {counted(len(ids))}?",
        text="Payments that wait for the answer are held, and an approver can then release them.",
        unseen=ids,
        button="Stop waiting",
        back=HOME,
        act=act,
    )


def _done(added: Added) -> Done:
    skipped = [f"Skipped {added.skipped:,} that the ledger has already."] if added.skipped else []
    return Done(" ".join([f"Queued {counted(added.created)}.", *skipped, *added.warnings]), HOME)
