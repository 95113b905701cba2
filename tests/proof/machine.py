"""Everything that can befall a client, as rules that Hypothesis puts in any order."""

import sys
from collections import Counter
from datetime import timedelta
from itertools import product

import holidays
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import select

from absa_bridge.exchange import steering
from absa_bridge.exchange.building import is_anything_due
from absa_bridge.ledger.tables import events
from tests.proof.operators import WHY, Operators
from tests.proof.steps import dying_after
from tests.proof.world import PAID
from tests.support.office import payment

HOLIDAYS = holidays.country_holidays("ZA", years=2027)
GOOD, BAD, DOUBTFUL, CLOSED = "62000000001", "666", "777", "888"
# A plain Wednesday, the Friday before a Monday holiday, and the day before Easter.
DAYS = ["2027-02-03T09:00", "2027-03-19T13:30", "2027-03-25T09:00"]
HALTS = {"out of step": "expected another", "three rejections": "in a row", "late acceptance": "rolled back"}
REACTIONS = ["release_without_asking", "raise_the_numbers_without_asking"]

one_of = st.sampled_from
index = one_of(range(12))
request = st.tuples(
    one_of(["eft", "debit_order"]),
    one_of([0, 0, 0, 1, 3]),
    st.lists(one_of([GOOD, GOOD, GOOD, GOOD, BAD, DOUBTFUL, CLOSED]), min_size=1, max_size=3),
)
requests = st.lists(request, min_size=1, max_size=2)
fate = one_of(["delivered", "delivered", "late", "lost"])


def pick(things, index):
    return things[index % len(things)]


def tell_every_guess(world):
    """Each way of guessing about a file that the bank has, which chance alone would take long to come to."""
    start, seen = world.snapshot(), Counter()
    both_kinds = [("eft", 0, [GOOD]), ("debit_order", 0, [GOOD])]
    for story in product(["lost", "still waiting"], ["give_up", "resend"], [None, "delivered"], REACTIONS):
        world.rewind(start)
        machine = Payments(world, seen)
        machine.start(DAYS[0], 0, 0, both_kinds)
        machine.run()
        # Debit orders have closed, so the next file has only some of this one's payments.
        machine.wait("14:00")
        machine.no_reply_comes_and_an_operator_guesses([], *story)
        machine.nothing_is_paid_twice_or_lost()
        machine.teardown()
    return seen


def explore(world, *, examples, steps, seed_with=None, shrink=False):
    """Returns how often each thing of note came about. Without a seed, the stories are new each time."""
    start, seen = world.snapshot(), Counter()

    def machine():
        world.rewind(start)
        return Payments(world, seen)

    limits = settings(
        max_examples=examples,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    try:
        run_state_machine_as_test(machine if seed_with is None else seed(seed_with)(machine), settings=limits)
    finally:
        world.rewind(start)
    return seen


class Payments(RuleBasedStateMachine):
    def __init__(self, world, seen):
        super().__init__()
        self.world, self.office, self.bank, self.judge = world, world.office, world.bank, world.judge
        self.seen = seen
        self.rows = {}
        self.operators = Operators(world, self.rows)
        self.late = []
        """Bank files on their way: the count of deliveries before each, and a call that delivers it."""
        self.reports = []
        """Every OUTPUT and STATEMENT that the bank wrote."""
        self.imported_at = {}
        self.backup = None
        self.times = Counter()
        """Keeps slow rules from crowding out the others."""

    @initialize(
        day=one_of(DAYS), number=one_of([0, 9997, 9998]), sequence=one_of([0, 999_995]), first=requests
    )
    def start(self, day, number, sequence, first):
        self.office.at(day)
        self.bank.refuse_account(BAD)
        self.bank.doubt_account(DOUBTFUL)
        self.bank.always_unpaid(CLOSED, "012")
        self.bank.set_transmission(number)
        for service in self.office.profile["services"].values():
            self.bank.set_generation(service["user_code"], number, sequence=sequence)
        self.operators.take_the_banks_numbers()
        self.queue(first)
        self.backup = self.world.copy_ledger()

    # The business

    @rule(batch=requests)
    def queue(self, batch):
        if len(self.operators.having("pending")) > 5:
            return  # A longer queue would only make the story slower.
        rows = []
        for kind, days, accounts in batch:
            terms = {"kind": kind, "request": f"R{len(self.rows)}"}
            terms["date"] = self.office.now.date() + timedelta(days=days) if days else ""
            for account in accounts:
                id = f"P{len(self.rows)}"
                self.rows[id] = payment(
                    id, account_number=account, amount=f"{len(self.rows) + 1}.01", **terms
                )
                self.imported_at[id] = self.office.now
                rows.append(self.rows[id])
        assert self.world.queue(*rows).count == len(rows)

    @precondition(lambda self: not self.times["import again"])
    @rule(which=index)
    def import_again(self, which):
        """All the rows as they were, and one of the latest under a new id."""
        self.times["import again"] += 1
        assert self.world.queue(*self.rows.values()).count == 0, "an id was queued twice"
        recent = self.office.now - timedelta(days=2)
        live = self.operators.having("pending", "submitted", *PAID)
        ledger = self.world.payments()
        if live := [id for id in live if self.imported_at[id] > recent]:
            id = pick(live, which)
            twin = {"id": f"TWIN{len(ledger)}", "account_number": ledger[id].account_number}
            self.world.queue(self.rows[id] | twin)
            self.seen["look-alike imported"] += 1

    # Cron and the clock

    @rule()
    def run(self):
        self._note(self.world.run())

    @rule(batch=st.none() | requests, fate=fate)
    def send_and_be_answered(self, batch, fate):
        """Three rules in their usual order, so that stories get somewhere."""
        if batch:
            self.queue(batch)
        self.run()
        if self.judge.waiting():
            self.bank_takes_a_file(0, fate)

    @precondition(lambda self: not self.judge.unanswered)
    @rule(batch=requests, points=one_of(range(2, 20)), next_run=one_of([None, "16:00", "midnight"]))
    def run_and_die(self, batch, points, next_run):
        self._get_ready_to_send(batch)
        with dying_after(points):
            self.world.run()
        self._note(self.judge.look())
        for flight in self.world.flights():
            if flight.state != "sent":
                self.seen[f"died with a file {flight.state}"] += 1
        if next_run:
            self.wait(next_run)

    @rule(until=one_of(["an hour", "14:00", "16:00", "midnight", "morning", "morning"]))
    def wait(self, until):
        now = self.office.now
        if until == "morning":
            self.world.next_morning()
        elif until == "midnight":
            self.office.now = (now + timedelta(days=1)).replace(hour=0, minute=0, second=0)
        elif until == "an hour":
            self.office.wait(minutes=61)
        else:
            self.office.now = max(now, now.replace(hour=int(until[:2]), minute=0, second=0))
        if self.office.now.date() != now.date() and self.world.flights():
            self.seen["midnight with a file in flight"] += 1
        self.run()

    # The bank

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

    # Operators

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
            self._get_ready_to_send(batch)
            self.run()
        if [flight.state for flight in self.world.flights()] != ["sent"]:
            return
        if self.judge.waiting() and first != "still waiting":
            self.bank_takes_a_file(0, first)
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
        steering.set_numbers(self.world.bridge, "main", WHY)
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
    @rule(cron_first=st.booleans())
    def restore_and_recover(self, cron_first):
        self.times["restore"] += 1
        self.world.restore_ledger(self.backup)
        self.judge.mislead(self.rows)
        self.judge.unanswered.clear()
        if cron_first:
            self.world.exchange()
        self.judge.unanswered.clear()
        self.operators.recover()
        # As `recover` says: what was imported or cancelled since the backup is done again.
        known = self.world.statuses()
        if forgotten := [row for id, row in self.rows.items() if id not in known]:
            self.world.queue(*forgotten)
        unsent = self.operators.having("pending", "held")
        self.operators.act("cancel", [id for id in unsent if id in self.operators.cancelled])
        self.operators.put_right()
        self.seen["restored and recovered"] += 1

    # What must hold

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
        accepted = [offer.verdict for offer in self.judge.answered if offer.verdict.accepted]
        chains = {"transmission": [verdict.transmission for verdict in accepted]}
        for judged in (judged for verdict in accepted for judged in verdict.sets if judged.accepted):
            chains.setdefault(judged.header.user_code, []).append(judged.header.generation)
        for numbers in chains.values():
            assert numbers[1:] == [number % 9999 + 1 for number in numbers[:-1]]

    def teardown(self):
        """The faults stop. Skipped if a step has failed, so that the first failure is the one shown."""
        if not self.rows or sys.exception():
            return
        self.bank.reject_next(0)
        for _, deliver in reversed(self.late):
            deliver()
        self._wait_until_all_is_due()
        self.world.exchange()
        self.office.wait(minutes=61)
        self._check_that_nothing_waits_in_silence()
        self._put_everything_right()
        self._check_the_end()
        self._count()

    def _wait_until_all_is_due(self):
        self.office.wait(days=3)
        self.world.next_morning()
        while self.office.now.weekday() > 4 or self.office.now in HOLIDAYS:
            self.world.next_morning()

    def _check_that_nothing_waits_in_silence(self):
        items = self.world.attention()
        kinds, ids = {item["kind"] for item in items}, {item["id"] for item in items}
        for id, row in self.world.payments().items():
            if row.status == "held":
                assert row.reason_source == "operator" or row.item in ids, f"{id} is held in silence"
            elif row.status in ("pending", "submitted"):
                assert kinds & {"halt", "reply_overdue"}, f"{id} is {row.status} in silence"

    def _put_everything_right(self):
        """There is always a way out. A guard may stop a payment that another has just let go."""
        for offer in self.judge.answered:
            if not offer.delivered:
                self.judge.deliver_reply(offer)
        self.world.run()
        for _ in range(4):
            self.operators.put_right()
            self.world.exchange()
            if not self.operators.having("pending", "held", "submitted"):
                break
        self.reports.append((self.bank.output(), "OUTPUT"))
        self.reports.append((self.bank.statement(self.office.now.date()), "STATEMENT"))
        for report in self.reports:
            self.judge.deliver(*report)
        self.world.run()

    def _check_the_end(self):
        self.judge.check_paid_once()
        statuses, standing = self.world.statuses(), self.judge.standing()
        for id in self.rows:
            if id in standing:
                assert statuses[id] == "settled", f"{id} was paid, and is {statuses[id]}"
            elif id not in self.operators.cancelled:
                assert statuses[id] == "rejected", f"{id} was not paid, and is {statuses[id]}"
            else:
                assert statuses[id] in ("cancelled", "rejected"), f"{id} was not paid, and is {statuses[id]}"
        for paid in self.bank.paid:
            row = self.rows[paid.reference]
            assert (paid.kind, f"{paid.amount_cents // 100}.01") == (row["kind"], row["amount"])
            assert not row["date"] or paid.action_date >= row["date"], f"{row['id']} was paid early"
        self.world.check_audit()

    def _get_ready_to_send(self, batch):
        """Most faults need a file to strike, and a halted or closed profile has none."""
        self.queue(batch)
        if not (self.world.flights() or is_anything_due(self.world.bridge, "main")):
            self.world.next_morning()
            self.operators.put_right()

    def _hand_over(self, name, fate, deliver):
        self.seen[f"{name} {fate}"] += 1
        if fate == "delivered":
            deliver()
        elif fate == "late":
            self.late.append((self.judge.deliveries, deliver))

    def _report(self, name, content, fate):
        self.reports.append((content, name))
        self._hand_over(name, fate, lambda: self.judge.deliver(content, name))

    def _note(self, offers):
        now = self.office.now
        day = "sunday_holiday" if now in HOLIDAYS or now.weekday() == 6 else "weekday"
        day = "saturday" if day == "weekday" and now.weekday() == 5 else day
        self.seen["run on a holiday"] += now in HOLIDAYS
        for kind in {kind for offer in offers for kind in offer.kinds}:
            opens, _, closes = self.office.profile["services"][kind]["hours"].get(day, "").partition("-")
            assert opens <= f"{now:%H:%M}" < closes, f"{kind} went at {now}"

    def _count(self):
        self.seen["stories"] += 1
        self.seen["files sent"] += len(self.judge.offers)
        self.seen["payments paid"] += len(self.bank.paid)
        for offer in self.judge.answered:
            verdict = offer.verdict
            self.seen["file rejected whole"] += not verdict.accepted
            self.seen["set rejected"] += verdict.accepted and not offer.wholly_accepted
            self.seen["paid payments stopped by the bank's numbers"] += offer.repeats
            self.seen["transmission 9999 passed"] += verdict.accepted and verdict.transmission == 9999
            self.seen["day's sequences used up"] += any(one.last_sequence == 999_999 for one in verdict.sets)
        with self.world.bridge.ledger.read() as conn:
            for kind, data in conn.execute(select(events.c.kind, events.c.data)):
                self.seen["file voided"] += kind == "transmission.void"
                for cause, words in HALTS.items():
                    self.seen[f"halt: {cause}"] += kind == "profile.halted" and words in data
