"""The whole machine: all the rules, and what must hold after each."""

import sys

from hypothesis.stateful import invariant

from absa_bridge.exchange.bank_files import left_unapplied
from tests.safety.installation import PAID
from tests.safety.state_machine.ending import play_out
from tests.safety.state_machine.operator_rules import WithPeople
from tests.safety.state_machine.tally import tally


class Payments(WithPeople):
    @invariant()
    def nothing_is_paid_twice_or_lost(self):
        self.seen["steps"] += 1
        self.judge.check_paid_once()
        statuses, executed = self.world.statuses(), self.judge.executed()
        assert statuses.keys() >= self.rows.keys(), "a payment has vanished"
        flights = self.world.flights()
        assert len(flights) <= 1, "two files are in flight"
        assert flights or "submitted" not in statuses.values(), "a payment waits for no file"
        for id in self.rows:
            assert statuses[id] not in PAID or id in executed, f"{id} is called paid, and is not"
            if statuses[id] == "pending" and id not in self.judge.excused:
                assert id not in self.judge.used_up(), f"{id} is paid, and pending again"
        if not (flights or self.judge.misled):
            assert self.world.numbers() == self.world.banks_numbers(), "the numbers are not the bank's"

    @invariant()
    def accepted_numbers_have_no_gaps(self):
        """The bank takes only the next number, so the ledger has no gap if it has what the bank took."""
        ours, banks = self.world.accepted_numbers(), self.judge.accepted_numbers()
        assert ours.items() <= banks.items(), "the ledger has numbers that the bank did not accept"
        # A run that died may have taken a REPLY from the inbox, and left it for the next to apply.
        if not (any(self.office.inbox.iterdir()) or left_unapplied(self.world.bridge, "main")):
            told = {offer.reference for offer in self.judge.answered if offer.delivered and offer.accepted}
            assert told <= ours.keys(), "the ledger's accepted numbers have a gap"

    def teardown(self):
        """Skipped if a step has failed, so that the first failure is the one shown."""
        if self.rows and not sys.exception():
            play_out(self)
            tally(self)
