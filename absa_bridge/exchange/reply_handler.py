"""Applies a REPLY. A rejection applies only to the file in flight; an acceptance is always believed."""

from collections import Counter, defaultdict

from sqlalchemy import Connection, select, update

from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.enquiry_replies import apply_enquiry_reply
from absa_bridge.exchange.rejection_summary import RejectionSummary
from absa_bridge.exchange.reply_rules import Judgement, Outcome, SentSet, judge_file, quoted, text_of
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.smaller_sets import split_after_fall
from absa_bridge.exchange.transmissions import submit_planned, was_taken_over
from absa_bridge.formats.codes import OUT_OF_SEQUENCE
from absa_bridge.formats.common import VERIFICATION
from absa_bridge.formats.reply import Reply, SetVerdict
from absa_bridge.ledger.attention import Item, item_id, open_item
from absa_bridge.ledger.groups import in_groups
from absa_bridge.ledger.key_ranges import Span, request_of, without
from absa_bridge.ledger.profiles import halt
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.statuses import SetState, TransmissionState
from absa_bridge.ledger.tables import (
    Contra,
    File,
    Transmission,
    UserSet,
    contras,
    profiles,
    sets,
    transmissions,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, move
from absa_bridge.ledger.user_sets import find_sequence, runs_of_set, sequences_in, sets_of
from absa_bridge.money import rand
from absa_bridge.text import plural

REJECTIONS_BEFORE_HALT = 3
ACCEPTED = "Accepted by the bank"
OUT_OF_STEP = "The bank expected another transmission number, and may have paid these payments already."


def find_transmission(conn: Connection, profile: str, reply: Reply) -> Transmission | None:
    # The bank reuses a rejected file's number, so the number alone cannot identify the file.
    matching = select(transmissions).filter_by(
        profile=profile, reference=reply.reference, number=reply.transmission
    )
    found = first_row(conn, Transmission, matching.order_by(transmissions.c.pk.desc()))
    if found and found.adopted and found.ended_at and _other_sequences(sets_of(conn, found.pk), reply):
        # Another system may reuse its reference too, so this answers a file that we have not seen.
        return None
    return found


def _other_sequences(sent: list[UserSet], reply: Reply) -> bool:
    last = {(one.user_code, one.generation): one.last_sequence for one in sent}
    accepted = (
        verdict for verdict in reply.sets if reply.accepted and verdict.accepted and verdict.last_sequence
    )
    return any(last.get((v.user_code, v.generation), v.last_sequence) != v.last_sequence for v in accepted)


def accepts_anything(reply: Reply) -> bool:
    return reply.accepted and any(verdict.accepted for verdict in reply.sets)


def apply_reply(tx: Transaction, bridge: Bridge, transmission: Transmission, file: File, reply: Reply) -> str:
    """Returns what it did, in a sentence."""
    # A restored ledger may have the file as it was halfway through its recording.
    submit_planned(tx, transmission)
    sent = sets_of(tx.conn, transmission.pk)
    if sent and sent[0].kind == VERIFICATION:
        return apply_enquiry_reply(TransmissionCloser(tx, transmission, file), bridge, sent, reply)
    handler = _ReplyHandler(tx, bridge, transmission, file, reply)
    if transmission.ended_at is not None:
        return handler.late()
    return handler.accepted() if reply.accepted else handler.rejected()


class _ReplyHandler:
    def __init__(
        self, tx: Transaction, bridge: Bridge, transmission: Transmission, file: File, reply: Reply
    ) -> None:
        self.tx, self.bridge, self.transmission, self.file, self.reply = tx, bridge, transmission, file, reply
        self.profile = transmission.profile
        self.title = f"Transmission {transmission.number}"
        self.closer = TransmissionCloser(tx, transmission, file)
        self.summary = RejectionSummary(tx, bridge, self.profile)
        self.sets = sets_of(tx.conn, transmission.pk)
        self.rests: list[list[Span]] = []
        """What goes again of each set in which the bank named a payment."""
        self.contras: dict[int, list[Contra]] = defaultdict(list)
        of_file = select(contras).join(sets).where(sets.c.transmission_pk == transmission.pk)
        for contra in all_rows(tx.conn, Contra, of_file):
            self.contras[contra.set_pk].append(contra)
        # Of two verdicts on one set, the acceptance is the one that is kept.
        self.verdicts = {
            (verdict.user_code, verdict.generation): verdict
            for verdict in sorted(reply.sets, key=lambda verdict: verdict.accepted)
        }

    def rejected(self) -> str:
        why = self._void()
        self.summary.read()
        return " ".join([why, *self.summary.rest()])

    def _void(self) -> str:
        messages = self.reply.messages
        why = f"The bank rejected transmission {self.transmission.number} whole ({quoted(messages)})."
        if self._has_wrong_number():
            why = f"{why} {OUT_OF_STEP}"
            self.closer.void_transmission(
                TransmissionState.REJECTED, why, self.reply.line, OUT_OF_SEQUENCE, hold=True
            )
            halt(self.tx, self.profile, why)
            return why
        self.closer.void_transmission(
            TransmissionState.REJECTED, why, self.reply.line, messages[0].code if messages else None
        )
        counting = update(profiles).where(profiles.c.name == self.profile)
        counting = counting.values(rejections=profiles.c.rejections + 1).returning(profiles.c.rejections)
        if self.tx.execute(counting).scalar_one() >= REJECTIONS_BEFORE_HALT:
            halt(self.tx, self.profile, f"{why} That makes {REJECTIONS_BEFORE_HALT} in a row.")
        return why

    def accepted(self) -> str:
        answers = [(self._sent(user_set), self._verdict(user_set)) for user_set in self.sets]
        outcomes: Counter[Outcome] = Counter()
        acceptances, others = [], []
        for user_set, (_, verdict), judgement in zip(self.sets, answers, judge_file(answers), strict=True):
            if user_set.state == SetState.ACCEPTED:
                self.closer.accept({user_set: None}, ACCEPTED)
                outcomes[Outcome.ACCEPTED] += 1
                continue
            outcomes[judgement.outcome] += 1
            if verdict and verdict.accepted:
                acceptances.append((user_set, verdict))
            else:
                others.append((user_set, verdict, judgement))
        for group in in_groups(acceptances, lambda acceptance: sequences_in(acceptance[0])):
            # An acceptance is true by itself. Nothing may go again until the whole REPLY is applied.
            self._give_way()
            self._accept(group)
        for user_set, verdict, judgement in others:
            self._reject(user_set, verdict, judgement)
        split_after_fall(self.tx, self.rests)
        if outcomes[Outcome.ACCEPTED] < len(self.sets):
            self.summary.read()
        note = f"{outcomes[Outcome.ACCEPTED]:,} of {plural(len(self.sets), 'set')} accepted."
        self.closer.close_accepted(self.bridge, note)
        if outcomes[Outcome.OUT_OF_STEP]:
            halt(self.tx, self.profile, f"{self.title}: the bank expected another generation number.")
        if outcomes[Outcome.UNANSWERED]:
            left_out = plural(outcomes[Outcome.UNANSWERED], "set")
            halt(self.tx, self.profile, f"{self.title}: the REPLY {self.file.name} leaves out {left_out}.")
        self._check_for_unsent_sets()
        self._check_totals()
        return " ".join([*self.summary.cause(), *self.summary.rest()]) or f"{self.title}: {note}"

    def late(self) -> str:
        """The file is no longer in flight: it was answered, voided or given up."""
        accepted_late = 0
        for user_set in self.sets if self.reply.accepted else []:
            verdict = self._verdict(user_set)
            if verdict and verdict.accepted and user_set.state != SetState.ACCEPTED:
                self._accept([(user_set, verdict)])
                accepted_late += 1
        self._check_manual_acceptance()
        if self.reply.accepted:
            self._check_for_unsent_sets()
            self._check_totals()
            if accepted_late or self.transmission.state != TransmissionState.ACCEPTED:
                self.closer.close_accepted(self.bridge, "The REPLY came late.")
        if not accepted_late:
            return f"{self.title} had ended already, so this answer changes no payment."
        why = (
            f"{self.title}: the bank accepted {plural(accepted_late, 'set')} that we had rolled back or held."
        )
        halt(self.tx, self.profile, why)
        return why

    def _give_way(self) -> None:
        last_event = self.tx.last_event
        if self.bridge.ledger.give_way(self.tx) and was_taken_over(self.tx, self.profile, last_event):
            raise Refused(f"Another job has taken over {self.title.lower()}.", code="taken_over")

    def _has_wrong_number(self) -> bool:
        codes = [message.code for message in self.reply.messages]
        return not self.reply.accepted and OUT_OF_SEQUENCE in codes

    def _sent(self, user_set: UserSet) -> SentSet:
        sequences = range(user_set.first_sequence, user_set.last_sequence + 1)
        return SentSet(
            user_set.user_code, sequences, {contra.sequence for contra in self.contras[user_set.pk]}
        )

    def _verdict(self, user_set: UserSet) -> SetVerdict | None:
        return self.verdicts.get((user_set.user_code, user_set.generation))

    def _accept(self, acceptances: list[tuple[UserSet, SetVerdict]]) -> None:
        self.closer.accept({user_set: verdict.line for user_set, verdict in acceptances}, ACCEPTED)
        for user_set, verdict in acceptances:
            self._keep_warnings(user_set, verdict)

    def _keep_warnings(self, user_set: UserSet, verdict: SetVerdict) -> None:
        runs = runs_of_set(self.tx.conn, user_set.pk) if verdict.messages else []
        for message in verdict.messages:
            data = self.closer.evidence(message.line) | {"code": message.code}
            data["text"] = f"Warning {message.code}: {text_of(message)}"
            named = find_sequence(runs, message.sequence)
            for first, last in [(named[1], named[1])] if named else [run.span for run in runs]:
                self.tx.record(
                    "payment.warning",
                    data | {"spans": [(first, last)]},
                    profile=self.profile,
                    request_pk=request_of(first),
                    payment_pk=first if first == last else None,
                )

    def _reject(self, user_set: UserSet, verdict: SetVerdict | None, judgement: Judgement) -> None:
        outcome, message = judgement.outcome, judgement.message
        line = message.line if message else verdict and verdict.line
        code = message and message.code
        said = f" ({message.code} {text_of(message)})" if message else ""
        why = f"{self.title}: {outcome.value}{said}."
        runs = runs_of_set(self.tx.conn, user_set.pk) if judgement.faults else []
        named: list[Span] = []
        for sequence, fault in judgement.faults.items():
            found = find_sequence(runs, sequence)
            assert found is not None
            contra_pk, key = found
            reason = Reason("reply", fault.code, text_of(fault))
            how = Move(["submitted"], "rejected", reason, contra_pk, details=self.closer.evidence(fault.line))
            move(self.tx, [(key, key)], how)
            named.append((key, key))
        if named and not self.transmission.adopted:
            self.rests.append(without([run.span for run in runs], sorted(named)))
        if outcome in (Outcome.BAD_PAYMENTS, Outcome.VICTIM):
            self.closer.put_back(user_set, why, line, code)
        else:
            self.closer.hold(user_set, why, line, code)
        self.closer.mark(
            user_set, SetState.REJECTED if verdict else SetState.UNANSWERED, why, verdict and verdict.line
        )

    def _check_for_unsent_sets(self) -> None:
        unsent = self.verdicts.keys() - {(user_set.user_code, user_set.generation) for user_set in self.sets}
        if unsent:
            user_code, generation = min(unsent)
            why = f"{self.file.name} answers {user_code} generation {generation}, which we did not send"
            halt(self.tx, self.profile, f"{self.title}: {why}.")

    def _check_totals(self) -> None:
        """The bank repeats what it accepted. Other amounts would mean that the file changed on the way."""
        if self.closer.accepted and _other_sequences(self.sets, self.reply):
            self._report_difference(
                f"{self.file.name} gives a set another last sequence. Ask the bank what it paid"
            )
        counts: Counter[str] = Counter()
        totals: Counter[str] = Counter()
        for user_set in self.closer.accepted:
            for contra in self.contras[user_set.pk]:
                counts[user_set.user_code] += contra.payments
                totals[user_set.user_code] += contra.amount_cents
        for user_code, (count, cents) in self.reply.echoed.items():
            if count == counts[user_code] and cents != totals[user_code]:
                self._report_difference(
                    f"we sent {rand(totals[user_code])} for {user_code}, and {self.file.name} echoes "
                    f"{rand(cents)}. Ask the bank what it paid"
                )

    def _check_manual_acceptance(self) -> None:
        """`in-flight accepted` was a person's word. A REPLY that says otherwise must not pass in silence."""
        denied = [
            user_set
            for user_set in self.sets
            if user_set.state == SetState.ACCEPTED
            and user_set.reply_pk is None
            and not (self.reply.accepted and (verdict := self._verdict(user_set)) and verdict.accepted)
        ]
        # That is also the answer to a second copy of a file that was accepted.
        if denied and not (self.transmission.resends and self._has_wrong_number()):
            self._report_difference(
                f"an operator took it as accepted, but {self.file.name} does not accept "
                f"{plural(len(denied), 'set')}. Ask the bank. Import what it did not pay under new ids"
            )

    def _report_difference(self, what: str) -> None:
        id = item_id("reply_differs", self.file.sha256, what)
        subject = {"file": self.file.pk, "reference": self.transmission.reference}
        open_item(self.tx, Item(id, "reply_differs", f"{self.title}: {what}.", self.profile, subject=subject))
