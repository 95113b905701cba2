"""Applies a REPLY to a file of enquiries. No money is at stake, so only a broken chain of numbers halts."""

from collections.abc import Sequence

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.reply_rules import Outcome, SentSet, judge_rejection, quoted
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.verified_payments import review_unsent
from absa_bridge.formats.codes import OUT_OF_SEQUENCE
from absa_bridge.formats.reply import Reply, SetVerdict
from absa_bridge.ledger.profiles import halt
from absa_bridge.ledger.statuses import SetState, TransmissionState
from absa_bridge.ledger.tables import UserSet
from absa_bridge.text import NAMED, plural
from absa_bridge.verification import sets as enquiry_sets


def apply_enquiry_reply(
    closer: TransmissionCloser, bridge: Bridge, sent: Sequence[UserSet], reply: Reply
) -> str:
    """Returns what it did, in a sentence."""
    transmission = closer.transmission
    if transmission.ended_at and (transmission.state == TransmissionState.ACCEPTED or not reply.accepted):
        return f"Transmission {transmission.number} had ended already, so this answer changes nothing."
    note = _accepted(closer, bridge, sent, reply) if reply.accepted else _rejected(closer, reply)
    review_unsent(closer.tx, bridge.settings.guards)
    return note


def _rejected(closer: TransmissionCloser, reply: Reply) -> str:
    why = f"The bank rejected transmission {closer.transmission.number} whole ({quoted(reply.messages)})."
    # They are not put back: with no halt to end it, the same file would go for ever.
    closer.void_transmission(TransmissionState.REJECTED, why, reply.line, hold=True)
    if any(message.code == OUT_OF_SEQUENCE for message in reply.messages):
        why += " It expected another transmission number, so a file of payments would be rejected too."
        halt(closer.tx, closer.transmission.profile, why)
    return why


def _accepted(closer: TransmissionCloser, bridge: Bridge, sent: Sequence[UserSet], reply: Reply) -> str:
    # By department, since it is only inferred that the verdict's number is the generation.
    verdicts = {one.user_code: one for one in sorted(reply.enquiry_sets, key=lambda one: one.accepted)}
    notes = []
    for user_set in sent:
        verdict = verdicts.get(user_set.user_code)
        if verdict and verdict.accepted:
            closer.accept({user_set: verdict.line}, "Accepted by the bank")
        else:
            notes.append(_reject_set(closer, user_set, verdict))
        if verdict and verdict.generation != user_set.generation:
            notes.append(f"Warning: it says {verdict.generation} for generation {user_set.generation}.")
    note = " ".join([f"{len(closer.accepted)} of {plural(len(sent), 'verification set')} accepted.", *notes])
    closer.close_accepted(bridge, note)
    return f"Transmission {closer.transmission.number}: {note}"


def _reject_set(closer: TransmissionCloser, user_set: UserSet, verdict: SetVerdict | None) -> str:
    if verdict is None:
        why = f"The REPLY to transmission {closer.transmission.number} leaves its enquiries out."
        closer.hold(user_set, why)
        closer.mark(user_set, SetState.UNANSWERED, why, None)
        return why
    said = quoted(verdict.messages[:NAMED])
    why = f"The bank rejected the enquiries of generation {user_set.generation} ({said})."
    asked = SentSet(user_set.user_code, range(1, user_set.last_sequence + 1), ())
    judgement = judge_rejection(asked, verdict.messages, after_rejection=False)
    if judgement.outcome is Outcome.BAD_PAYMENTS:
        faults = {
            place: f"The bank rejected it ({quoted([one])})." for place, one in judgement.faults.items()
        }
        enquiry_sets.reject(closer.tx, user_set, why, closer.evidence(verdict.line), faults)
        closer.put_back(user_set, why, verdict.line)
    else:
        closer.hold(user_set, why, verdict.line)
    closer.mark(user_set, SetState.REJECTED, why, verdict.line)
    return why
