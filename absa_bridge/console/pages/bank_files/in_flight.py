"""A file that has no REPLY: what to ask the bank, and the three ways to record its answer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from starlette.responses import Response

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.console.changes import Confirmation, Field
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import moment
from absa_bridge.console.visit import Visit
from absa_bridge.errors import Refused
from absa_bridge.money import rand
from absa_bridge.operations.in_flight import Settled, give_up, resend, take_as_accepted
from absa_bridge.operations.profiles import pick_profile
from absa_bridge.operations.unanswered import Unanswered, unanswered_file
from absa_bridge.remedies import Action


class Choice(NamedTuple):
    settle: Callable[[Bridge, Actor, str, str, str], Settled]
    answer: str
    """What the bank said."""
    button: str
    effect: str
    caution: str
    outcome: str


_OUTBOX = "If the file is still in the outbox at the bank, have the bank collect it, or remove it first."
CHOICES = {
    "accepted": Choice(
        take_as_accepted,
        "It accepted every batch, and cannot send the REPLY",
        "Record it as accepted",
        "Its payments become accepted, and the next file can go.",
        "If the bank rejected any of it, those payments will show as accepted and nobody will be paid.",
        "is taken as accepted",
    ),
    "resend": Choice(
        resend,
        "It has no file, and ours is of today",
        "Send the same file again",
        "The same file goes again. If the bank did take the first, it refuses the second for its number.",
        _OUTBOX,
        "was sent again",
    ),
    "lost": Choice(
        give_up,
        "It has no file and the day has passed, or it will not process the file",
        "Give the file up",
        "Its payments go in a new file. Those of an adopted file are held.",
        f"Go on only with the bank's word that it has not paid this file, and will not. {_OUTBOX}",
        "is given up",
    ),
}
_WHO_SAID = Field(
    "reason", "Who at the bank said so, and when", hint="It goes into the audit trail with your name."
)

router = Router()


@router.page("/bank-files/unanswered", Right.READ)
def unanswered(visit: Visit) -> Response:
    return visit.render("bank_files/unanswered.html", file=_waiting(visit), choices=CHOICES)


def _settle(choice: Choice, visit: Visit) -> Confirmation:
    file = _waiting(visit)
    sent = file.transmission

    def act(task: Task) -> Done:
        settled = choice.settle(visit.bridge, visit.actor, sent.profile, visit.arg("reason"), sent.reference)
        return Done(f"Transmission {sent.number} {choice.outcome}.", "/bank-files", settled.warnings)

    return Confirmation(
        title=f"{choice.button}?",
        text=choice.effect,
        count=file.payments,
        total=rand(file.cents),
        warnings=[choice.caution],
        facts=[
            ("Ask the bank first", "Does it have this file, and did it accept every batch?"),
            ("Its answer must be", choice.answer),
            ("Client code", file.client_code),
            ("Transmission", sent.number),
            ("Reference", sent.reference),
            ("Sent", moment(sent.sent_at)),
            ("Profile", sent.profile),
        ],
        unseen=[sent.pk, sent.state, sent.uploads],
        fields=[_WHO_SAID],
        button=choice.button,
        danger=True,
        back="/bank-files",
        act=act,
    )


for _verb, _choice in CHOICES.items():
    router.change(f"/bank-files/unanswered/{_verb}", Right.OPERATE, operation=f"in-flight {_verb}")(
        partial(_settle, _choice)
    )


def _waiting(visit: Visit) -> Unanswered:
    profile = pick_profile(visit.bridge, visit.actor, visit.arg("profile") or None)
    file = unanswered_file(visit.bridge, visit.actor, profile)
    # A link from an old page or an alert must not lead to the file that went next.
    if file is None or visit.arg("reference") not in ("", file.transmission.reference.strip()):
        text = "That file does not wait for a REPLY any more, so there is nothing to settle."
        raise Refused(text, code="nothing_in_flight", actions=[Action("See the bank files", "files")])
    return file
