"""Payouts. An id may have any character, so it is in the query and not in the path."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import REASON, Confirmation, Field
from absa_bridge.console.checked_files import Found, checked, start_check
from absa_bridge.console.inputs import newest_first
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import PAGE_SIZE, Button, Visit
from absa_bridge.errors import Refused
from absa_bridge.money import iso_amount
from absa_bridge.operations import payouts
from absa_bridge.payouts.queries import remark, standing
from absa_bridge.payouts.tables import Payout
from absa_bridge.readers.table import ReadOptions
from absa_bridge.text import first_few, mask, plural

OPEN, IMPORT = "/payouts?show=open", "/payouts/import"
_EFFECTS = {
    "hold": ("Held", "They stay until someone releases them."),
    "release": ("Released", "The next run sends them. Their 24 hours start again."),
    "cancel": ("Cancelled", "This cannot be undone."),
}

router = Router()
router.link("payouts list", Right.READ, lambda action: OPEN if "pending" in action.options else "/payouts")
router.link(
    "payouts not-paid",
    Right.OPERATE,
    lambda action: url("/payouts/not-paid", **action.arguments) if action.arguments else OPEN,
)


class Listed(NamedTuple):
    payout: Payout
    standing: str
    remark: str


@router.page("/payouts", Right.READ)
def listing(visit: Visit) -> Response:
    found = payouts.newest_payouts(
        visit.bridge,
        visit.actor,
        only_open=visit.arg("show") == "open",
        request=visit.number("request"),
        before=visit.number("before"),
        limit=PAGE_SIZE + 1,
    )
    request = visit.number("request")
    needed = payouts.rights_to_release(visit.bridge, visit.actor, [], request) if request and found else []
    return visit.render(
        "payouts/list.html",
        to_release=needed,
        **newest_first(visit, _listed(visit, found), lambda one: one.payout.pk),
    )


@router.page("/payouts/show", Right.READ)
def one(visit: Visit) -> Response:
    found = _listed(visit, [_payout(visit)])[0]
    lacks = visit.lacks(payouts.rights_to_release(visit.bridge, visit.actor, [found.payout.id]))
    return visit.render("payouts/one.html", one=found, lacks=lacks)


@router.page(IMPORT, Right.SUBMIT, operation="payouts import")
def form(visit: Visit) -> Response:
    visit.actor.require_profile(None)
    columns = "id, iban, amount_cents, currency and reference"
    return visit.render(
        "checked_file.html", title="Import payouts", back=Button("Payouts", "/payouts"), columns=columns
    )


@router.post(IMPORT, Right.SUBMIT, upload=True)
def check(visit: Visit) -> Response:
    def try_it(path: Path, options: ReadOptions) -> Found:
        found = payouts.import_file(
            visit.bridge,
            visit.actor,
            path,
            options,
            expect_count=visit.number("expect_count"),
            expect_total=visit.arg("expect_total") or None,
            check_only=True,
        )
        warnings = [*found.warnings, *([f"A guard would hold {found.held:,} of them."] if found.held else [])]
        warnings += ["They would wait for approval."] if found.waiting else []
        return Found(found.created, _totals(found.totals), found.skipped, warnings)

    return start_check(visit, IMPORT, f"{IMPORT}/confirm", try_it)


@router.change(f"{IMPORT}/confirm", Right.SUBMIT)
def submit(visit: Visit) -> Confirmation:
    file = checked(visit, IMPORT)

    def act(task: Task) -> Done:
        done = payouts.import_file(visit.bridge, visit.actor, file.path, file.options)
        warnings = [f"Request {number} waits for approval." for number in done.waiting]
        warnings += [f"A guard holds {done.held:,} of them."] if done.held else []
        return Done(f"Queued {plural(done.created, 'payout')}.", "/payouts", warnings)

    return Confirmation(
        title="Submit these payouts?",
        text="The next run sends them, and the bank pays at once.",
        count=file.found.rows,
        noun="payout",
        total=file.found.total,
        facts=file.facts,
        warnings=file.found.warnings,
        fields=(),
        button=f"Submit {plural(file.found.rows, 'payout')}",
        back="/payouts",
        act=act,
    )


@router.change("/payouts/run", Right.OPERATE, operation="payouts run")
def run(visit: Visit) -> Confirmation:
    visit.actor.require_profile(None)
    due = payouts.due_payouts(visit.bridge, visit.actor)

    def act(task: Task) -> Done:
        task.progress("Sending the payouts")
        if (done := payouts.run(visit.bridge, visit.actor)) is None:
            return Done("Another run is sending the payouts, and is left to it.", "/payouts")
        failed = [f"{plural(done.failed, 'payout')} failed. The list says why."] if done.failed else []
        return Done(f"Sent {plural(done.sent, 'payout')}.", "/payouts", failed)

    return Confirmation(
        title="Send the pending payouts now?",
        text="Any that waits for approval stays.",
        count=sum(count for count, _ in due.values()),
        noun="payout",
        total=_totals({currency: cents for currency, (_, cents) in due.items()}),
        fields=(),
        button="Send now",
        back="/payouts",
        act=act,
    )


def _change(action: payouts.Change, visit: Visit) -> Confirmation:
    asked = visit.bridge, visit.actor, action
    found = payouts.payouts_to_change(*asked, visit.args("payout"), request=visit.number("request"))
    if not found:
        raise Refused(f"This request has no payout to {action}.", code="nothing_selected")
    ids, (did, effect), back = [one.id for one in found], _EFFECTS[action], _back(visit, found)
    doubtful = [one.id for one in found if one.unanswered]

    def act(task: Task) -> Done:
        changed = payouts.change_payouts(*asked, ids, visit.arg("reason"))
        return Done(f"{did} {plural(len(changed), 'payout')}.", back)

    label = f"{action.capitalize()} {plural(len(found), 'payout')}"
    return Confirmation(
        title=f"{label}?",
        text=effect,
        count=len(found),
        noun="payout",
        total=_sum(found),
        facts=_facts(found),
        warnings=[f"The bank may have paid {first_few(doubtful)} already."] if doubtful else [],
        unseen=[(one.id, one.held) for one in found],
        button=label,
        danger=action == "cancel",
        back=back,
        act=act,
    )


router.change("/payouts/hold", Right.CHANGE, operation="payouts hold")(partial(_change, "hold"))
router.change("/payouts/cancel", Right.CHANGE, operation="payouts cancel")(partial(_change, "cancel"))
router.change("/payouts/release", (Right.CHANGE, Right.OVERRULE))(partial(_change, "release"))
router.link(
    "payouts release",
    (Right.CHANGE, Right.OVERRULE),
    lambda action: url("/payouts/release", **action.arguments) if action.arguments else None,
    lambda bridge, actor, action: payouts.rights_to_release(bridge, actor, [str(action.arguments["payout"])]),
)


@router.change("/payouts/paid", Right.OPERATE, operation="payouts paid")
def paid(visit: Visit) -> Confirmation:
    payout = _payout(visit)
    back = _back(visit, [payout])

    def act(task: Task) -> Done:
        given = visit.arg("bank_ref"), visit.arg("reason")
        return Done(payouts.record_paid(visit.bridge, visit.actor, payout.id, *given), back)

    return Confirmation(
        title="Record that the bank paid it?",
        text="Ask the bank first. The payout then shows as sent.",
        count=1,
        noun="payout",
        total=_sum([payout]),
        facts=_facts([payout]),
        fields=[Field("bank_ref", "The bank's id for it"), REASON],
        button="The bank paid it",
        back=back,
        act=act,
    )


@router.change("/payouts/not-paid", Right.OPERATE)
def not_paid(visit: Visit) -> Confirmation:
    payout = _payout(visit)
    back = _back(visit, [payout])

    def act(task: Task) -> Done:
        doubtful = payouts.record_not_paid(visit.bridge, visit.actor, [payout.id], visit.arg("reason"))
        warnings = (
            ["Only the bank knows whether it was paid. Have its word before you pay again."]
            if doubtful
            else []
        )
        return Done("Recorded as not paid. To pay it, import it with a new id.", back, warnings)

    return Confirmation(
        title="Record that the bank did not pay it?",
        text="Ask the bank first. The payout is never sent after this.",
        count=1,
        noun="payout",
        total=_sum([payout]),
        facts=_facts([payout]),
        button="The bank did not pay it",
        danger=True,
        back=back,
        act=act,
    )


def _payout(visit: Visit) -> Payout:
    return payouts.get_payout(visit.bridge, visit.actor, visit.arg("payout"))


def _listed(visit: Visit, found: Iterable[Payout]) -> list[Listed]:
    now = visit.bridge.clock()
    described = payouts.described(visit.bridge, visit.actor, found)
    return [Listed(one, standing(one, shown["approval"], now), remark(one)) for one, shown in described]


def _back(visit: Visit, found: Sequence[Payout]) -> str:
    if len(found) == 1:
        return url("/payouts/show", payout=found[0].id)
    return url("/payouts", request=visit.number("request"))


def _facts(found: Sequence[Payout]) -> list[tuple[str, object]]:
    first, *others = found
    if others:
        return [("Payouts", first_few([one.id for one in found]))]
    return [
        ("Payout", first.id),
        ("IBAN", mask(first.iban)),
        ("Reference", first.reference),
        ("Note", remark(first)),
    ]


def _sum(found: Iterable[Payout]) -> str:
    sums: Counter[str] = Counter()
    for one in found:
        sums[one.currency] += one.amount_cents
    return _totals(sums)


def _totals(sums: Mapping[str, int]) -> str:
    return " + ".join(iso_amount(total, currency) for currency, total in sorted(sums.items()))
