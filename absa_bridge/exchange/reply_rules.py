"""What a REPLY's verdict on each user set means for its payments. Pure."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from absa_bridge.formats.codes import DOUBT_CODES, OUT_OF_SEQUENCE, OWN_ACCOUNT_CODES
from absa_bridge.formats.reply import Message, SetVerdict


class Outcome(Enum):
    ACCEPTED = "accepted"
    OUT_OF_STEP = "the bank expected other numbers, and may have paid these already"
    OWN_ACCOUNT = "the bank rejected our own account's details"
    BAD_PAYMENTS = "the bank rejected another payment of its set"
    VICTIM = "the bank rejected an earlier set of the same file"
    UNEXPLAINED = "the bank rejected the set and named no payment"
    UNANSWERED = "the REPLY leaves the set out, so the bank may have paid it"


@dataclass(frozen=True)
class SentSet:
    user_code: str
    sequences: range
    contras: Collection[int]
    """The sequences of its contras."""


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    message: Message | None = None
    """The one that decided."""
    faults: dict[int, Message] = field(default_factory=dict)
    """The payments to reject, by sequence."""


def text_of(message: Message) -> str:
    return message.text.strip("* ")


def quoted(messages: Iterable[Message]) -> str:
    return "; ".join(f"{one.code} {text_of(one)}".strip() for one in messages) or "no reason given"


def judge_file(answers: Iterable[tuple[SentSet, SetVerdict | None]]) -> Iterator[Judgement]:
    """Judges the sets of an accepted transmission, in the order in which they were sent."""
    rejected: set[str] = set()
    out_of_step: dict[str, Judgement] = {}
    for sent, verdict in answers:
        if verdict is None:
            yield Judgement(Outcome.UNANSWERED)
        elif verdict.accepted:
            yield Judgement(Outcome.ACCEPTED)
        elif sent.user_code in out_of_step:
            yield out_of_step[sent.user_code]
        else:
            judgement = judge_rejection(sent, verdict.messages, after_rejection=sent.user_code in rejected)
            rejected.add(sent.user_code)
            if judgement.outcome is Outcome.OUT_OF_STEP:
                out_of_step[sent.user_code] = judgement
            yield judgement


def judge_rejection(sent: SentSet, messages: list[Message], *, after_rejection: bool) -> Judgement:
    wrong_number = next((message for message in messages if message.code == OUT_OF_SEQUENCE), None)
    if wrong_number and not after_rejection:
        return Judgement(Outcome.OUT_OF_STEP, wrong_number)
    for message in messages:
        if message.code in OWN_ACCOUNT_CODES or message.sequence in sent.contras:
            return Judgement(Outcome.OWN_ACCOUNT, message)
    causes = _causes(messages)
    faults: dict[int, Message] = {}
    for message in causes:
        if message.code != OUT_OF_SEQUENCE and message.sequence in sent.sequences:
            faults.setdefault(message.sequence, message)
    if faults:
        return Judgement(Outcome.BAD_PAYMENTS, next(iter(faults.values())), faults)
    if wrong_number:
        return Judgement(Outcome.VICTIM, wrong_number)
    return Judgement(Outcome.UNEXPLAINED, next(iter(causes or messages), None))


def _causes(messages: list[Message]) -> list[Message]:
    """The bank accepts sets that it has doubts about, so a doubt is the cause only if nothing else is."""
    serious = [message for message in messages if "WARNING" not in message.text.upper()]
    return [message for message in serious if message.code not in DOUBT_CODES] or serious
