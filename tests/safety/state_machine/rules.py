"""The rules of an ordinary day: the business imports, cron runs, and time passes."""

from collections import Counter
from datetime import timedelta

import holidays
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from absa_bridge.exchange.input_builder import is_anything_due
from tests.safety.crash_points import dying_after
from tests.safety.installation import PAID
from tests.safety.operators import Operators
from tests.support.office import payment

HOLIDAYS = holidays.country_holidays("ZA", years=2027)
GOOD, BAD, DOUBTFUL, CLOSED = "62000000001", "666", "777", "888"
# A plain Wednesday, the Friday before a Monday holiday, and the day before Easter.
DAYS = ["2027-02-03T09:00", "2027-03-19T13:30", "2027-03-25T09:00"]

one_of = st.sampled_from
index = one_of(range(12))
request = st.tuples(
    one_of(["eft", "debit_order"]),
    one_of([0, 0, 0, 1, 3]),
    st.lists(one_of([GOOD, GOOD, GOOD, GOOD, BAD, DOUBTFUL, CLOSED]), min_size=1, max_size=3),
)
requests = st.lists(request, min_size=1, max_size=2)


def pick(things, index):
    return things[index % len(things)]


class Story(RuleBasedStateMachine):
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
        self.imported([row["id"] for row in rows])

    def imported(self, ids):
        """For a story in which new payments need more."""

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

    @rule()
    def run(self):
        self._check_hours(self.world.run())

    @precondition(lambda self: not self.judge.unanswered)
    @rule(batch=requests, points=one_of(range(2, 28)), next_run=one_of([None, "16:00", "midnight"]))
    def run_and_die(self, batch, points, next_run):
        self.get_ready_to_send(batch)
        with dying_after(points):
            self.world.run()
        self._check_hours(self.judge.look())
        for flight in self.world.flights():
            if flight.state != "sent":
                self.seen[f"died with a file {flight.state}"] += 1
        if self.world.is_behind_archive():
            # A REPLY is archived and not recorded. `numbers set` is refused until cron has mended that.
            self.run()
            assert not self.world.is_behind_archive(), "a mere crash calls for `recover`"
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

    @precondition(
        lambda self: not self.world.flights() and any(last for _, last in self.world.numbers()[1].values())
    )
    @rule(batch=requests, days=one_of([1, 1, 7]))
    def clock_jumps_back(self, batch, days):
        """After the bank has accepted numbers today. Cron runs once, and then the clock is put right."""
        self.queue(batch)
        self.office.wait(days=-days)
        assert self.world.run() == [], "a file went with the clock behind"
        assert "clock_behind" in self.world.attention_kinds()
        self.office.wait(days=days)
        self.seen["clock jumped back"] += 1

    def get_ready_to_send(self, batch):
        """Most faults need a file to strike, and a halted or closed profile has none."""
        self.queue(batch)
        if not (self.world.flights() or is_anything_due(self.world.bridge, "main")):
            self.world.next_morning()
            self.operators.put_right()

    def _check_hours(self, offers):
        now = self.office.now
        day = "sunday_holiday" if now in HOLIDAYS or now.weekday() == 6 else "weekday"
        day = "saturday" if day == "weekday" and now.weekday() == 5 else day
        self.seen["run on a holiday"] += now in HOLIDAYS
        for kind in {kind for offer in offers for kind in offer.kinds}:
            opens, _, closes = self.office.profile["services"][kind]["hours"].get(day, "").partition("-")
            assert opens <= f"{now:%H:%M}" < closes, f"{kind} went at {now}"
