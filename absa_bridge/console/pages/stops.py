"""The stop list: accounts from which nothing is collected."""

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import REASON, Confirmation, Field
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import day
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.errors import InvalidInput, NotFound
from absa_bridge.operations.payments import show_payment
from absa_bridge.operations.stops import add_stop, describe_account, list_stops, page_of_stops, remove_stop
from absa_bridge.text import first_few, plural

router = Router()


@router.page("/stops", Right.READ, operation="stops list")
def listing(visit: Visit) -> Response:
    start, found, error = visit.number("start") or 0, [], None
    is_shared = not visit.actor.sees_all(visit.bridge.settings.profiles)
    try:
        if account := visit.arg("account"):
            found = list_stops(visit.bridge, visit.actor, account)
        elif not is_shared:
            found = page_of_stops(visit.bridge, visit.actor, start, PAGE_SIZE + 1)
    except InvalidInput as refusal:
        error = refusal
    following = visit.here(start=start + PAGE_SIZE) if len(found) > PAGE_SIZE else None
    values = {"following": following, "error": error, "is_shared": is_shared}
    return visit.render("stops/list.html", 422 if error else 200, found=found[:PAGE_SIZE], **values)


@router.change("/stops/add", Right.CHANGE)
def add(visit: Visit) -> Confirmation:
    payment = show_payment(visit.bridge, visit.actor, visit.arg("id")) if visit.arg("id") else {}

    def act(task: Task) -> Done:
        account = visit.arg("account_number"), visit.arg("branch_code") or None
        added = add_stop(visit.bridge, visit.actor, *account, visit.arg("reason"))
        warnings = _held(added.held)
        if added.in_flight:
            warnings.append(
                f"These are in a file that the bank has not answered: {first_few(added.in_flight)}. "
                "If it has left, only the bank can recall them."
            )
        if not added.enforced:
            warnings.append(
                "The settings turn the stop list off, so it holds nothing. Tell your administrator."
            )
        return Done(f"{describe_account(*added.stop[:2])} is on the stop list.", "/stops", warnings)

    return Confirmation(
        title="Stop collecting from an account",
        text="Its debit orders are held, those that wait included. EFTs to it still go.",
        facts=[("Name", payment["account_name"])] if payment else (),
        fields=[
            Field("account_number", "Account number", value=payment.get("account_number", "")),
            Field("branch_code", "Branch code", hint="Leave it empty for every branch.", required=False),
            REASON,
        ],
        button="Add to the stop list",
        back="/stops",
        act=act,
    )


@router.change("/stops/remove", Right.OVERRULE)
def remove(visit: Visit) -> Confirmation:
    account, branch = visit.arg("account"), visit.arg("branch")
    stops = [
        one
        for one in list_stops(visit.bridge, visit.actor, account)
        if not branch or one.branch_code in (branch, "")
    ]
    if not stops:
        raise NotFound("That account is not on the stop list.", code="not_stopped")

    def act(task: Task) -> Done:
        removed = remove_stop(visit.bridge, visit.actor, account, branch or None, visit.arg("reason"))
        return Done(
            f"{describe_account(account, branch)} is off the stop list.", "/stops", _held(removed.held)
        )

    return Confirmation(
        title="Take this account off the stop list?",
        text="Do so only with a new mandate. Held debit orders stay held until someone releases them.",
        facts=[(describe_account(*one[:2]), f"Since {day(one.date)}: {one.reason}") for one in stops],
        button="Take it off the list",
        back="/stops",
        act=act,
    )


def _held(ids: list[str]) -> list[str]:
    return [f"It has {plural(len(ids), 'held debit order')}: {first_few(ids)}."] if ids else []
