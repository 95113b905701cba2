"""Cancelling, trying again, and recording what the bank did."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from absa_bridge.actors import Right
from absa_bridge.console.changes import REASON, Confirmation, Field
from absa_bridge.console.inputs import chosen, cleaned
from absa_bridge.console.pages.envelopes.listing import address
from absa_bridge.console.routing import Router, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import words
from absa_bridge.console.visit import Visit
from absa_bridge.envelopes.actions import UnknownPayments
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import Sum
from absa_bridge.envelopes.tables import WAITING, Envelope
from absa_bridge.errors import InvalidInput
from absa_bridge.money import money
from absa_bridge.operations import envelopes
from absa_bridge.readers.cells import text
from absa_bridge.remedies import Action
from absa_bridge.text import first_few, plural, printable

_UNSENT = (*WAITING, "pending", "held")

router = Router()


def _cancelling(action: Action) -> str:
    """Where the action leaves open what to cancel, the user picks it from the list."""
    id = action.arguments.get("envelope")
    return (
        url("/envelopes/cancel", envelope=id)
        if id and "--disbursement" not in action.options
        else address(id)
    )


def _recording(action: Action) -> str:
    given, answer = action.arguments, action.options.split()[-1]
    if answer.endswith("blocked"):
        return url("/envelopes/block", envelope=given["block"], answer=answer)
    if answer.endswith("paid"):
        return url("/envelopes/payment", envelope=given["envelope"], batch=given.get("batch"), answer=answer)
    return address(given.get("envelope"), status="unknown")


router.link("envelopes cancel", Right.CHANGE, _cancelling)
router.link("envelopes outcome", Right.OPERATE, _recording)


@router.change("/envelopes/cancel", Right.CHANGE)
def cancel(visit: Visit) -> Confirmation:
    envelope, only = _envelope(visit), _only(visit)
    totals = envelopes.totals_of(visit.bridge, visit.actor, envelope.id, only)
    unsent = {status: totals.pop(status) for status in _UNSENT if status in totals}

    def act(task: Task) -> Done:
        first, *rest = envelopes.cancel(
            visit.bridge, visit.actor, envelope.id, only, visit.arg("reason")
        ).lines()
        return Done(first, address(envelope.id), rest)

    return Confirmation(
        title=f"Cancel {first_few(only)}?" if only else f"Cancel envelope {envelope.id}?",
        text="This cannot be undone. What has gone to the bank cannot be stopped.",
        **_counted(envelope, unsent),
        warnings=[
            f"Not in this count: {count:,} ({money(cents, envelope.currency)}) with the status {status}."
            for status, (count, cents) in totals.items()
        ],
        button="Cancel the disbursement"
        if len(only) == 1
        else "Cancel them"
        if only
        else "Cancel the envelope",
        danger=True,
        act=act,
    )


@router.change("/envelopes/reset", Right.OPERATE, operation="envelopes reset")
def reset(visit: Visit) -> Confirmation:
    envelope = _envelope(visit)
    totals = envelopes.totals_of(visit.bridge, visit.actor, envelope.id)
    return Confirmation(
        title=f"Try {envelope.id} again?",
        text="Its failed jobs get their attempts back, so the next run may pay these.",
        **_counted(
            envelope,
            {state: totals[state] for state in (State.UNRESOLVED, State.RESOLVED) if state in totals},
        ),
        button="Try again",
        act=lambda task: _done(
            envelope, envelopes.reset(visit.bridge, visit.actor, envelope.id, visit.arg("reason"))
        ),
    )


@router.change("/envelopes/resolve-again", Right.CHANGE, operation="envelopes resolve-again")
def resolve_again(visit: Visit) -> Confirmation:
    envelope, only = _envelope(visit), _only(visit)
    asked = visit.bridge, visit.actor, envelope.id, only
    return Confirmation(
        title="Ask the mapper again?",
        text="Those for whom it finds an account are paid.",
        **_counted(envelope, envelopes.totals_of(*asked, State.UNPAYABLE)),
        button="Ask again, and pay",
        act=lambda task: _done(envelope, envelopes.resolve_again(*asked, visit.arg("reason"))),
    )


@router.change("/envelopes/payment", Right.OPERATE)
def record_payment(visit: Visit) -> Confirmation:
    envelope, paid = _envelope(visit), _answer(visit, "paid")
    which = UnknownPayments(visit.number("batch"), _only(visit))
    if (which.batch or 0) >= 2**31:
        raise InvalidInput("There is no such batch.", code="bad_number")
    asked = visit.bridge, visit.actor, envelope.id
    return Confirmation(
        title="Record that the bank paid these?" if paid else "Record that the bank did not pay these?",
        text="They are never sent again." if paid else "They are sent again, unless they were cancelled.",
        warnings=[
            "Ask the bank first. If it did not pay them, nobody will."
            if paid
            else "Ask the bank first. If it did pay them, they will be paid twice."
        ],
        **_counted(envelope, envelopes.totals_of(*asked, which.ids, State.UNKNOWN, which.batch)),
        unseen=_calls(visit, envelope),
        button="The bank paid" if paid else "The bank did not pay",
        danger=True,
        act=lambda task: _done(
            envelope, envelopes.record_payment(*asked, which, visit.arg("reason"), paid=paid)
        ),
    )


@router.change("/envelopes/block", Right.OPERATE)
def record_block(visit: Visit) -> Confirmation:
    envelope, blocked = _envelope(visit), _answer(visit, "blocked")

    def act(task: Task) -> Done:
        read = partial(text, wanted="the bank's reference")
        reference = printable(cleaned(visit, "reference", "Reference", read)) if blocked else None
        done = envelopes.record_block(visit.bridge, visit.actor, envelope.id, reference, visit.arg("reason"))
        return _done(envelope, done)

    return Confirmation(
        title=f"Record that the bank {'blocked' if blocked else 'did not block'} the funds?",
        text="Ask the bank first. "
        + ("The envelope is then paid." if blocked else "It is then asked to block them."),
        count=envelope.declared_count,
        noun="disbursement",
        total=money(envelope.block_cents or envelope.declared_cents, envelope.currency),
        facts=[("Envelope", envelope.id)],
        unseen=_calls(visit, envelope),
        fields=[Field("reference", "The bank's reference for the block"), REASON] if blocked else [REASON],
        button="The bank blocked them" if blocked else "The bank did not block them",
        danger=True,
        back=address(envelope.id),
        act=act,
    )


def _envelope(visit: Visit) -> Envelope:
    return envelopes.outline(visit.bridge, visit.actor, visit.arg("envelope")).envelope


def _only(visit: Visit) -> list[str]:
    return visit.args("disbursement")


def _answer(visit: Visit, yes: str) -> bool:
    if answer := chosen(visit, "answer", [yes, f"not-{yes}"]):
        return answer == yes
    raise InvalidInput("Open the envelope, and choose the bank's answer there.", code="bad_choice")


def _calls(visit: Visit, envelope: Envelope) -> object:
    """The bank's word on one call says nothing of a later one, whose outcome may be unknown too."""
    return [(one.pk, one.at) for one in envelopes.unknown_calls(visit.bridge, visit.actor, envelope.id)]


def _counted(envelope: Envelope, totals: Mapping[str, Sum]) -> dict[str, Any]:
    """The parts of a Confirmation that say what it is about."""
    by_status = [(words(status), plural(one.number, "disbursement")) for status, one in totals.items()]
    return {
        "count": sum(one.number for one in totals.values()),
        "noun": "disbursement",
        "total": money(sum(one.cents for one in totals.values()), envelope.currency),
        "facts": [("Envelope", envelope.id), *by_status],
        "back": address(envelope.id),
    }


def _done(envelope: Envelope, done: envelopes.Done) -> Done:
    return Done(done.text, address(envelope.id))
