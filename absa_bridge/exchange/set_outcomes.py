"""The ways in which a set or a whole file ends, whether a REPLY or an operator says so."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import bindparam, update

from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.counters import advance
from absa_bridge.exchange.file_seal import unseal_file
from absa_bridge.exchange.number_jumps import hold_possibly_paid
from absa_bridge.exchange.sequencer import next_number
from absa_bridge.exchange.transmissions import NOT_LIVE, has_set_in, record_step
from absa_bridge.formats.common import VERIFICATION
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.groups import in_groups
from absa_bridge.ledger.key_ranges import size_of
from absa_bridge.ledger.profiles import halt, profile_row
from absa_bridge.ledger.statuses import SetState, TransmissionState
from absa_bridge.ledger.tables import (
    File,
    Transmission,
    UserSet,
    sets,
    transmissions,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Place, Reason, Step, move, move_in_turn
from absa_bridge.ledger.user_sets import (
    by_contra,
    runs_of_set,
    runs_of_sets,
    sequences_in,
    sets_of,
    with_sequences,
)
from absa_bridge.reconciliation.acceptance_handler import after_acceptance
from absa_bridge.remedies import Action
from absa_bridge.text import plural
from absa_bridge.verification import sets as enquiry_sets

_MARK_SET = update(sets).where(sets.c.pk == bindparam("key"))


class TransmissionCloser:
    """Ends one transmission's sets. `reply` is the file that says so, if one does."""

    def __init__(self, tx: Transaction, transmission: Transmission, reply: File | None = None) -> None:
        self.tx = tx
        self.transmission = transmission
        self.reply_pk = reply.pk if reply else None
        self.accepted: list[UserSet] = []
        self._items: dict[str, Item] = {}

    def accept(self, lines: Mapping[UserSet, int | None], text: str) -> None:
        """Sets, with their lines of the REPLY. It is believed wherever their payments have gone since."""
        self.accepted += lines
        # The others were accepted by a job that stopped halfway through the REPLY.
        new = [one for one in lines if one.state != SetState.ACCEPTED]
        for group in in_groups(new, sequences_in):
            runs, steps = runs_of_sets(self.tx.conn, [one.pk for one in group]), []
            for one in group:
                if one.kind == VERIFICATION:
                    enquiry_sets.accept(self.tx, one)
                details = self.evidence(lines[one]) | {"text": text}
                how = Move([*NOT_LIVE, "submitted"], "accepted", details=details)
                for contra_pk, sequence, spans in with_sequences(runs[one.pk]):
                    steps.append((one, Step(spans, how, Place(contra_pk, sequence))))
            self._place(steps)
            marks = [self._marking(one, SetState.ACCEPTED, None, lines[one]) for one in group]
            self.tx.execute(_MARK_SET, marks)

    def put_back(self, user_set: UserSet, why: str, line: int | None = None, code: str | None = None) -> None:
        """Back to pending, to go in the next file. The system that sent an adopted one may do that itself."""
        if self.transmission.adopted:
            self.hold(user_set, f"{why} The system that sent it may send it again.", line, code)
        elif user_set.kind == VERIFICATION:
            enquiry_sets.put_back(self.tx, user_set)
        else:
            details = self.evidence(line) | {"text": f"Rolled back. {why}"}
            self._move_set(user_set, Move(["submitted"], "pending", details=details))

    def hold(self, user_set: UserSet, why: str, line: int | None = None, code: str | None = None) -> None:
        """For a person. Enquiries end as rejected instead, since asking again is always safe."""
        if user_set.kind == VERIFICATION:
            enquiry_sets.reject(self.tx, user_set, why, self.evidence(line))
            return
        if why not in self._items:
            self._items[why] = attention.held_item(self.tx, self.transmission.profile, why)
        reason = Reason("reply" if self.reply_pk else "operator", code, why)
        how = Move(["submitted"], "held", reason, item=self._items[why], details=self.evidence(line))
        self._move_set(user_set, how)

    def void_transmission(
        self,
        state: TransmissionState,
        why: str,
        line: int | None = None,
        code: str | None = None,
        *,
        hold: bool = False,
    ) -> None:
        """Nothing in the file is live."""
        if has_set_in(self.tx.conn, self.transmission, SetState.ACCEPTED):
            raise Refused(
                f"The bank has accepted sets of transmission {self.transmission.number}, in a REPLY that is "
                "partly applied. The next run applies the rest. If it cannot, ask the bank, and take the "
                "file as accepted.",
                code="reply_partly_applied",
                actions=[Action("Apply the rest", "run")],
            )
        for user_set in sets_of(self.tx.conn, self.transmission.pk):
            (self.hold if hold else self.put_back)(user_set, why, line, code)
            self.mark(user_set, SetState.VOID, why, line)
        self.close(state, why)

    def void_unsent(self, because: str) -> str:
        """Only for a file that is sure not to have left. Returns the reason as a sentence."""
        why = f"Transmission {self.transmission.number} never reached the bank, and {because}."
        self.void_transmission(TransmissionState.VOID, why)
        return why

    def mark(self, user_set: UserSet, state: SetState, note: str | None, line: int | None) -> None:
        self.tx.execute(_MARK_SET, self._marking(user_set, state, note, line))

    def close_accepted(self, bridge: Bridge, note: str | None) -> None:
        """Moves the numbers, and lets OUTPUT and STATEMENT files that came early find their sets."""
        name = self.transmission.profile
        if self.transmission.number != next_number(profile_row(self.tx.conn, name).transmission):
            hold_possibly_paid(self.tx, bridge.settings.guards, name)
        advance(self.tx, self.transmission, sorted(self.accepted, key=lambda one: one.pk))
        self.close(TransmissionState.ACCEPTED, note)
        if paying := [one.pk for one in self.accepted if one.kind != VERIFICATION]:
            after_acceptance(self.tx, bridge, name, paying)

    def close(self, state: TransmissionState, note: str | None) -> None:
        values = {"state": state, "note": note, "reply_pk": self.reply_pk, "ended_at": self.tx.now}
        self.tx.execute(update(transmissions).where(transmissions.c.pk == self.transmission.pk), values)
        unseal_file(self.tx, file_by_key(self.tx.conn, self.transmission.file_pk))
        record_step(self.tx, self.transmission, state, note)

    def evidence(self, line: int | None) -> dict[str, object]:
        return {"file": self.reply_pk, "line": line} if self.reply_pk else {}

    def _marking(
        self, user_set: UserSet, state: SetState, note: str | None, line: int | None
    ) -> dict[str, object]:
        return {
            "key": user_set.pk,
            "state": state,
            "note": note,
            "reply_pk": self.reply_pk,
            "reply_line": line,
        }

    def _place(self, steps: list[tuple[UserSet, Step]]) -> None:
        missed: Counter[UserSet] = Counter()
        moved = move_in_turn(self.tx, (step for _, step in steps))
        for (user_set, step), some in zip(steps, moved, strict=True):
            missed[user_set] += size_of(step.spans) - some.payments
        for user_set, count in missed.items():
            if count:
                self._paid_twice(user_set, count)

    def _move_set(self, user_set: UserSet, how: Move) -> None:
        for contra_pk, spans in by_contra(runs_of_set(self.tx.conn, user_set.pk)):
            move(self.tx, spans, replace(how, under=contra_pk))

    def _paid_twice(self, user_set: UserSet, count: int) -> None:
        halt(
            self.tx,
            self.transmission.profile,
            f"The bank accepted {plural(count, 'payment')} of transmission {self.transmission.number}, "
            f"{user_set.user_code} generation {user_set.generation}, in another set as well, and so may "
            "have paid twice. Ask it to recall them.",
        )
