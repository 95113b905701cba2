"""Stands at the simulated bank's door, and judges by the bank's own record of what it paid.

The bank refuses a file whose number it has seen, which would hide most of a client's mistakes. So the judge
also fails a client that merely offers a paid payment, a second file or a wrong number, unless a person has
misled it.
"""

import os
from collections import Counter
from dataclasses import dataclass
from io import BytesIO

from absa_bridge.formats.input import Entry, InputReader, SetStart
from absa_bridge.simulator.input_checks import check_input
from absa_bridge.simulator.messages import BankMessage, CheckedFile
from absa_bridge.simulator.state import Client

NUMBERING = {BankMessage.TRANSMISSION_NUMBER, BankMessage.GENERATION, BankMessage.SEQUENCE}
# What the tests make the bank say. A file that waits at the bank overnight gets the last.
PROVOKED = {
    BankMessage.TOLD_TO_REJECT,
    BankMessage.BAD_ACCOUNT,
    BankMessage.DOUBTFUL_ACCOUNT,
    BankMessage.ACTION_DATE,
}


@dataclass
class Offer:
    """An INPUT that appeared under its final name."""

    name: str
    content: bytes
    reference: str
    kinds: set[str]
    payments: list[str]
    verdict: CheckedFile | None = None
    reply: bytes | None = None
    waiting: bool = True
    delivered: bool = False
    repeats: bool = False
    """When the bank read it, it had paid some of its payments already."""

    @property
    def accepted(self):
        return bool(self.verdict) and self.verdict.accepted

    @property
    def wholly_accepted(self):
        return self.accepted and all(judged.accepted for judged in self.verdict.sets)


class Judge:
    """Payments are known by their reference, which the tests make equal to their id."""

    def __init__(self, office):
        self.office, self.bank = office, office.bank
        self.offers = []
        self.answered = []
        """In the order in which the bank read them."""
        self.unanswered = set()
        """The references of files whose fate nobody has told the client."""
        self.retried = Counter()
        self.excused = set()
        """Payments about which a person has told the client something untrue."""
        self.misled = False
        """A person's word may have put the client's numbers out of step."""
        self.unapproved = set()
        """Payments that approvers have still to see."""
        self.deliveries = 0

    def look(self, *, resent=False):
        """Notes the files that have appeared, and returns them."""
        known = {offer.name for offer in self.waiting()}
        new = [_read(path) for path in sorted(self.office.outbox.glob("INPUT*")) if path.name not in known]
        for offer in new:
            if not resent:
                self._check_offer(offer)
                self.unanswered.add(offer.reference)
            self.offers.append(offer)
        return new

    def waiting(self):
        return [offer for offer in self.offers if offer.waiting]

    def copies_of(self, reference):
        return [offer for offer in self.offers if offer.reference == reference]

    def mislead(self, payments):
        self.misled = True
        self.excused.update(payments)

    def lose(self, offer):
        """The file vanishes on the bank's side, unread."""
        (self.office.outbox / offer.name).unlink()
        offer.waiting = False

    def answer(self, offer):
        """The bank takes the file and acts on it. Its REPLY is not delivered yet."""
        self.lose(offer)
        client = Client(*(self.office.profile[key] for key in ("client_code", "client_name", "mode")))
        offer.verdict = check_input(BytesIO(offer.content), self.bank.state, client, self.office.now.date())
        offer.repeats = bool(self.used_up().intersection(offer.payments))
        offer.reply = self.bank.answer(offer.content)
        self.answered.append(offer)
        self.check_paid_once()
        faults = _findings(offer.verdict) - PROVOKED - (NUMBERING if self.misled else set())
        assert not faults, f"the bank had to refuse {offer.name}: {faults}"

    def deliver_reply(self, offer):
        self.deliver(offer.reply, "REPLY")
        offer.delivered = True
        self.unanswered.discard(offer.reference)

    def deliver(self, content, name):
        # The client reads the oldest first, and the file system's clock is too coarse to keep the order.
        self.deliveries += 1
        hidden = self.bank.deliver(content, f".{name}")
        os.utime(hidden, (self.deliveries, self.deliveries))
        hidden.rename(hidden.with_name(hidden.name.removeprefix(".")))

    def serve(self):
        """The bank on a good day. Returns whether it had anything to answer."""
        self.look()
        waiting = self.waiting()
        for offer in waiting:
            self.answer(offer)
            self.deliver_reply(offer)
        return bool(waiting)

    def executed(self):
        return Counter(paid.reference for paid in self.bank.paid)

    def standing(self):
        """Paid, and not come back."""
        return Counter(paid.reference for paid in self.bank.paid if not paid.returned)

    def used_up(self):
        """The payments that must not go again. Only `retry` lets one that came back go once more."""
        return {id for id, times in self.executed().items() if times > self.retried[id]}

    def accepted_numbers(self):
        """By reference, each accepted file's number, and its accepted sets' generations and sequences."""
        return {
            offer.reference: (
                offer.verdict.transmission,
                [
                    (
                        one.header.user_code,
                        one.header.generation,
                        one.header.first_sequence,
                        one.last_sequence,
                    )
                    for one in offer.verdict.sets
                    if one.accepted
                ],
            )
            for offer in self.answered
            if offer.accepted
        }

    def allow_retry(self, id):
        assert id not in self.standing(), f"{id} is called rejected, but the bank paid it"
        self.retried[id] = self.executed()[id]

    def check_paid_once(self):
        twice = [id for id, times in self.executed().items() if times > 1 + self.retried[id]]
        assert not twice, f"paid twice: {twice}"

    def _check_offer(self, offer):
        assert len(set(offer.payments)) == len(offer.payments), f"offered twice in {offer.name}"
        again = set(offer.payments) & self.used_up() - self.excused
        assert not again, f"offered again after the bank paid them: {sorted(again)}"
        unapproved = self.unapproved.intersection(offer.payments)
        assert not unapproved, f"offered without approval: {sorted(unapproved)}"
        assert not self.unanswered, f"{offer.name} went while {self.unanswered} was in flight"
        seen = self.copies_of(offer.reference)
        assert self.misled or not seen, f"{offer.name} went a second time without an operator's word"


def _read(path):
    content = path.read_bytes()
    reader = InputReader(BytesIO(content))
    parts = list(reader)
    kinds = {part.kind for part in parts if isinstance(part, SetStart)}
    payments = [part.reference for part in parts if isinstance(part, Entry)]
    return Offer(path.name, content, reader.header.reference, kinds, payments)


def _findings(verdict):
    """Without the wrong generation that a rejected set causes in those behind it."""
    findings = {remark.finding for remark in verdict.remarks}
    fallen = set()
    for judged in verdict.sets:
        of_set = {remark.finding for remark in judged.remarks}
        findings |= of_set - {BankMessage.GENERATION} if judged.header.user_code in fallen else of_set
        if not judged.accepted:
            fallen.add(judged.header.user_code)
    return findings
