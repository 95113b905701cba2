"""Hold, release, cancel, retry, correct and write off. A dry run gives the count and total to confirm."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

from starlette.responses import Response

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.console.changes import REASON, Confirmation, Field
from absa_bridge.console.routing import Rights, Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import Visit
from absa_bridge.errors import InvalidInput, NotFound, Refused
from absa_bridge.formats.banks import masked_account
from absa_bridge.formats.codes import ACCOUNT_TYPES
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.money import decimal, rand
from absa_bridge.operations.amendments import correct_amount, write_off
from absa_bridge.operations.browsing import request_details, rights_to_release
from absa_bridge.operations.payments import CORRECTABLE, change_payments, show_payment
from absa_bridge.payments.actions import ActionResult, Holds
from absa_bridge.payments.selection import PaymentAction, Selection
from absa_bridge.remedies import Action
from absa_bridge.text import plural

router = Router()

DAY = Field("day", "Not before", "date", hint="Leave it empty to go at the next chance.", required=False)


@dataclass(frozen=True)
class Wording:
    button: str
    done: str
    text: str
    right: Rights = Right.CHANGE


WORDING: dict[PaymentAction, Wording] = {
    "hold": Wording("Hold {}", "Held {}", "What is held does not go until someone releases it."),
    "release": Wording(
        "Release {}",
        "Released {}",
        "What is released goes to the bank as soon as it is due.",
        (Right.CHANGE, Right.OVERRULE, Right.OPERATE),
    ),
    "cancel": Wording(
        "Cancel {}", "Cancelled {}", "This cannot be undone. A cancelled id cannot be used again."
    ),
    "retry": Wording(
        "Send {} again", "Queued {} again", "First make sure that it was not settled in another way."
    ),
}


@dataclass(frozen=True)
class Chosen:
    selection: Selection
    back: str
    facts: Sequence[tuple[str, object]] = ()
    fields: Sequence[Field] = ()


@dataclass(frozen=True)
class DryRun:
    """As JSON keeps it."""

    payments: int
    cents: int
    token: str
    warnings: Sequence[str]


def dry_run(visit: Visit, action: PaymentAction, selection: Selection) -> DryRun:
    result = change_payments(visit.bridge, visit.actor, action, selection, "", dry_run=True)
    if not result.payments:
        text = f"There is nothing here to {action}. Someone may have dealt with it already."
        raise Refused(text, code="nothing_to_change")
    warnings = [f"This overrules the hold on {_holds(one)}" for one in result.overruled]
    return DryRun(result.payments, result.cents, result.token, warnings + consequences(result, "will"))


def consequences(result: ActionResult, verb: str = "must") -> list[str]:
    said = [f"This leaves the hold on {_holds(one)}" for one in result.left]
    if result.held:
        said.append(
            f"A guard holds {plural(result.held, 'payment')} of these. “Needs attention” then says why."
        )
    if result.waiting:
        said.append(f"{plural(result.waiting, 'payment')} {verb} wait for approval.")
    return said


def confirmation(visit: Visit, action: PaymentAction, chosen: Chosen, trial: DryRun) -> Confirmation:
    wording, these = WORDING[action], plural(trial.payments, "payment")

    def act(task: Task) -> Done:
        names = [field.name for field in chosen.fields if field.name in CORRECTABLE]
        result = change_payments(
            visit.bridge,
            visit.actor,
            action,
            replace(chosen.selection, shown=trial.token),
            visit.arg("reason"),
            corrections={name: visit.arg(name) for name in names if visit.arg(name)},
            day=visit.date("day"),
        )
        return Done(f"{wording.done.format(these)}, {rand(result.cents)}.", chosen.back, consequences(result))

    return Confirmation(
        title=f"{wording.button.format(these)}?",
        text=wording.text,
        count=trial.payments,
        total=rand(trial.cents),
        facts=chosen.facts,
        warnings=trial.warnings,
        unseen=trial.token,
        checks_itself=True,
        fields=[*chosen.fields, *[DAY] * (action == "retry"), REASON],
        button=wording.button.format(these),
        danger=action == "cancel",
        back=chosen.back,
        act=act,
    )


def _holds(holds: Holds) -> str:
    return f"{plural(holds.payments, 'payment')} ({rand(holds.cents)}): {holds.why}"


def _facts(payment: Json) -> list[tuple[str, object]]:
    return [
        ("Name", payment["account_name"]),
        ("Account", masked_account(payment["branch_code"], payment["account_number"])),
        ("Reference", payment["reference"]),
        ("Id", payment["id"]),
        ("Why it stopped", payment["reason"] and payment["reason"]["text"]),
    ]


def _chosen(visit: Visit, action: PaymentAction) -> Chosen:
    if id := visit.arg("id"):
        payment, fields = show_payment(visit.bridge, visit.actor, id), []
        if action == "retry" and visit.arg("correct"):
            types = {"": "As it is"} | {name: name.capitalize() for name in ACCOUNT_TYPES}
            hint = "Confirm new details on a number that you already had, and not by email."
            fields = [
                Field("account_number", "Account number", value=payment["account_number"], hint=hint),
                Field("branch_code", "Branch code", value=payment["branch_code"]),
                Field("account_type", "Account type", "select", options=types, required=False),
            ]
        return Chosen(Selection(ids=[id]), url("/payments/{id}", id=id), _facts(payment), fields)
    if number := visit.number("request"):
        request = request_details(visit.bridge, visit.actor, number)[0].request
        selection = Selection(request=request.name, number=number)
        return Chosen(selection, f"/requests/{number}", [("Request", f"{request.name} (number {number})")])
    if item := visit.arg("item"):
        return Chosen(Selection(item=item), "/attention")
    raise InvalidInput("Open a payment or a request first, and use its button.", code="nothing_chosen")


def _change(action: PaymentAction, visit: Visit) -> Confirmation:
    chosen = _chosen(visit, action)
    if not (counted := visit.arg("counted")):
        return confirmation(visit, action, chosen, dry_run(visit, action, chosen.selection))
    # A token fits only its own action and payments, so a count of anything else would be refused.
    done = visit.task(counted).done
    if not done or "token" not in done.data:
        raise NotFound("This page has expired. Start again.", code="no_such_task")
    return confirmation(visit, action, chosen, DryRun(**done.data))


def _count(action: PaymentAction, visit: Visit) -> Response:
    """The dry run of a large request is long work."""
    chosen, number = _chosen(visit, action), visit.number("request")

    def work(task: Task) -> Done:
        data = asdict(dry_run(visit, action, chosen.selection))
        following = url(f"/change/{action}", request=number, counted=task.id)
        return Done("Counted. Nothing has been changed yet.", following, data=data)

    return visit.start("Counting the payments", work, back=chosen.back)


def _for_item(action: PaymentAction, offered: Action) -> str | None:
    is_about_item = "--item {id}" in offered.options
    return url(f"/change/{action}", item=offered.arguments["id"]) if is_about_item else None


def _to_release(bridge: Bridge, actor: Actor, offered: Action) -> list[Right]:
    return rights_to_release(bridge, actor, item=str(offered.arguments["id"]))


for _action, _wording in WORDING.items():
    router.change(f"/change/{_action}", _wording.right)(partial(_change, _action))
    router.post(f"/change/{_action}/count", _wording.right)(partial(_count, _action))
    router.link(
        _action, _wording.right, partial(_for_item, _action), _to_release if _action == "release" else None
    )


@router.change("/change/amount", Right.CHANGE)
def amount(visit: Visit) -> Confirmation:
    payment = show_payment(visit.bridge, visit.actor, visit.arg("id"))
    back = url("/payments/{id}", id=payment["id"])

    def act(task: Task) -> Done:
        result = correct_amount(
            visit.bridge, visit.actor, payment["id"], visit.arg("amount"), visit.arg("reason")
        )
        return Done(f"The amount is corrected to {rand(result.cents)}.", back, consequences(result))

    return Confirmation(
        title="Correct the amount",
        text="The guards look at the new amount, and it may need approval again.",
        count=1,
        total=rand(payment["amount_cents"]),
        facts=_facts(payment),
        fields=[Field("amount", "The right amount, in rand", value=decimal(payment["amount_cents"])), REASON],
        button="Correct the amount",
        back=back,
        act=act,
    )


@router.change("/change/write-off", Right.OPERATE)
def writing_off(visit: Visit) -> Confirmation:
    payment = show_payment(visit.bridge, visit.actor, visit.arg("id"))
    back = url("/payments/{id}", id=payment["id"])

    def act(task: Task) -> Done:
        result = write_off(visit.bridge, visit.actor, payment["id"], visit.arg("reason"))
        return Done(f"Wrote off 1 payment, {rand(result.cents)}.", back)

    return Confirmation(
        title="Write this payment off?",
        text="No money moves. It is left out whenever its request or its reason is sent again.",
        count=1,
        total=rand(payment["amount_cents"]),
        facts=_facts(payment),
        unseen=len(payment["history"]),
        button="Write it off",
        back=back,
        act=act,
    )
