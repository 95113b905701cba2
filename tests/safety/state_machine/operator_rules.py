"""What operators do, with or without asking the bank."""

from contextlib import suppress

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import Refused
from absa_bridge.exchange import recovery
from absa_bridge.operations.numbers import set_numbers
from tests.safety.crash_points import dying_after
from tests.safety.operators import WHY
from tests.safety.state_machine.bank import WithBank
from tests.safety.state_machine.rules import GOOD, index, one_of, pick, requests

REACTIONS = ["release_without_asking", "raise_the_numbers_without_asking"]


class WithPeople(WithBank):
    @rule(action=one_of(["hold", "cancel"]), which=index)
    def stop_a_payment(self, action, which):
        if ids := self.operators.having("pending", *["held"] * (action == "cancel")):
            self.operators.act(action, [pick(ids, which)])
            self.seen[action] += 1

    @rule(which=index, corrected=st.booleans())
    def retry(self, which, corrected):
        if ids := self.operators.having("rejected"):
            id = pick(ids[::-1], which)
            self.seen["retry after an unpaid" if id in self.judge.executed() else "retry after a REPLY"] += 1
            self.operators.retry(id, {"account_number": GOOD} if corrected else {})

    @rule(
        batch=requests,
        first=one_of(["lost", "late", "never read", "still waiting"]),
        guess=one_of(["give_up", "give_up", "resend"]),
        second=one_of(["delivered", "delivered", None, "late", "lost"]),
        reaction=one_of([*REACTIONS, None]),
    )
    def no_reply_comes_and_an_operator_guesses(self, batch, first, guess, second, reaction):
        if not self.world.flights():
            self.get_ready_to_send(batch)
            self.run()
        if [flight.state for flight in self.world.flights()] != ["sent"]:
            return
        if self.judge.waiting() and first != "still waiting":
            self.bank_takes_a_file(0, first)
        if guess == "resend" and self.world.is_halted():
            with pytest.raises(Refused, match="halted"):
                self.operators.resend()
            assert self.judge.look() == []
            guess = "give_up"
        mistaken = getattr(self.operators, guess)()
        self.seen[f"{guess}, {'mistaken' if mistaken else 'rightly'}"] += 1
        if second:
            self.send_and_be_answered(None, second)
            self.run()
        if reaction:
            getattr(self, reaction)()
            self.send_and_be_answered(None, "delivered")

    @precondition(lambda self: self.world.flights())
    @rule()
    def ask_about_the_flight(self):
        self.seen[f"asked the bank: {self.operators.settle_the_flight()}"] += 1

    @precondition(lambda self: self.judge.misled)
    @rule()
    def release_without_asking(self):
        if self.operators.unasked == "raised" or self.world.flights():
            return
        held = self.operators.having("held")
        self.seen["paid payments released without asking"] += bool(self.judge.used_up() & set(held))
        set_numbers(self.world.bridge, SYSTEM, "main", WHY)
        self.operators.act("release", held)
        self.operators.unasked = "released" if held else self.operators.unasked

    @precondition(lambda self: self.judge.misled)
    @rule()
    def raise_the_numbers_without_asking(self):
        if self.operators.unasked == "released" or self.world.flights():
            return
        if self.world.numbers() != self.world.banks_numbers():
            self.seen["numbers raised without asking"] += 1
            self.operators.unasked = "raised"
        self.operators.take_the_banks_numbers()

    @precondition(lambda self: self.judge.offers)
    @rule()
    def put_right(self):
        self.operators.put_right()

    @precondition(lambda self: self.judge.offers and self.times["back up"] < 2)
    @rule()
    def back_up(self):
        self.times["back up"] += 1
        self.backup = self.world.copy_ledger()

    @precondition(lambda self: len(self.judge.offers) > 2 + 6 * self.times["restore"])
    @rule(cron_first=st.booleans(), points=one_of([*range(1, 12), None]))
    def restore_and_recover(self, cron_first, points):
        self.times["restore"] += 1
        self.world.restore_ledger(self.backup)
        self.judge.mislead(self.rows)
        self.judge.unanswered.clear()
        if cron_first:
            self.world.exchange()
        self.judge.unanswered.clear()
        if points:
            with dying_after(points) as passed, suppress(Refused):
                recovery.recover(self.world.bridge, SYSTEM, "main", WHY)
            self.seen["died while recovering"] += len(passed) > points
        self.operators.recover()
        # As `recover` says: what was imported or cancelled since the backup is done again.
        known = self.world.statuses()
        if forgotten := [row for id, row in self.rows.items() if id not in known]:
            self.world.queue(*forgotten)
        unsent = self.operators.having("pending", "held")
        self.operators.act("cancel", [id for id in unsent if id in self.operators.cancelled])
        self.operators.put_right()
        self.seen["restored and recovered"] += 1
