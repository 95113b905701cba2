"""What the bank does, and what befalls its files on the way."""

from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.safety.state_machine.rules import BAD, GOOD, Story, index, one_of, pick, requests

fate = one_of(["delivered", "delivered", "late", "lost"])


class WithBank(Story):
    @rule(batch=st.none() | requests, fate=fate)
    def send_and_be_answered(self, batch, fate):
        """Three rules in their usual order, so that stories get somewhere."""
        if batch:
            self.queue(batch)
        self.run()
        if self.judge.waiting():
            self.bank_takes_a_file(0, fate)

    @precondition(lambda self: self.judge.waiting())
    @rule(which=index, fate=fate | st.just("never read"))
    def bank_takes_a_file(self, which, fate):
        offer = pick(self.judge.waiting(), which)
        if fate == "never read":
            self.judge.lose(offer)
            self.seen["INPUT lost"] += 1
            return
        self.judge.answer(offer)
        self._hand_over("REPLY", fate, lambda: self.judge.deliver_reply(offer))

    @precondition(lambda self: self.times["reject"] < 2 and not self.judge.unanswered)
    @rule(files=one_of([1, 1, 3]))
    def bank_rejects_whole_files(self, files):
        self.times["reject"] += 1
        self.bank.reject_next(files)
        for _ in range(files):
            self.send_and_be_answered(None, "delivered")

    @precondition(lambda self: not self.times["first bad"] and not self.judge.unanswered)
    @rule(kind=one_of(["eft", "debit_order"]), last=one_of([GOOD, BAD]))
    def bank_names_one_bad_account_at_a_time(self, kind, last):
        """Up to the second fall, so that any other rule may strike the smaller sets."""
        self.times["first bad"] += 1
        self.bank.name_first_bad_account()
        self.get_ready_to_send([(kind, 0, [BAD, GOOD, BAD, GOOD, last])])
        for _ in range(2):
            self.send_and_be_answered(None, "delivered")

    @precondition(lambda self: self.bank.paid)
    @rule(returned=index | st.none(), output=fate, statement=fate, retried=st.booleans())
    def bank_reports(self, returned, output, statement, retried):
        if returned is not None and (standing := [paid for paid in self.bank.paid if not paid.returned]):
            self.bank.return_payment(pick(standing, returned), "002")
        self._report("OUTPUT", self.bank.output(), output)
        self._report("STATEMENT", self.bank.statement(self.office.now.date()), statement)
        self.run()
        if retried:
            self.retry(0, corrected=True)

    @precondition(lambda self: self.bank.paid and not self.times["damage"])
    @rule(which=index, output=fate)
    def bank_damages_a_sequence_number(self, which, output):
        """Someone else's unpaid, for an equal amount, comes with the number of a payment that stands."""
        self.times["damage"] += 1
        other = replace(pick(self.bank.paid, which), account_number="62000000099", returned=False)
        self.bank.return_payment(other, "002")
        self.seen["return with a damaged sequence number"] += 1
        self.bank_reports(None, output, "delivered", retried=True)

    @precondition(lambda self: self.late)
    @rule(which=index)
    def late_file_arrives(self, which):
        deliveries_before, deliver = self.late.pop(which % len(self.late))
        self.seen["file overtaken by a later one"] += self.judge.deliveries > deliveries_before
        deliver()
        self.run()

    @precondition(lambda self: len(self.judge.answered) > self.times["repeat"])
    @rule(which=index)
    def bank_sends_files_again(self, which):
        self.times["repeat"] += 1
        self.judge.deliver_reply(pick(self.judge.answered[::-1], which))
        if self.reports:
            self.judge.deliver(*pick(self.reports, which))
        self.seen["files repeated"] += 1
        self.run()

    def _hand_over(self, name, fate, deliver):
        self.seen[f"{name} {fate}"] += 1
        if fate == "delivered":
            deliver()
        elif fate == "late":
            self.late.append((self.judge.deliveries, deliver))

    def _report(self, name, content, fate):
        self.reports.append((content, name))
        self._hand_over(name, fate, lambda: self.judge.deliver(content, name))
