"""Someone edits the database at any point of a story. Nothing altered, stopped or unapproved is paid."""

import sys

from hypothesis.stateful import precondition, rule
from sqlalchemy import text

from absa_bridge.actors import shell_user
from absa_bridge.jobs import runner
from tests.safety.state_machine.approvers import ApprovedPayments
from tests.safety.state_machine.rules import GOOD, index, pick
from tests.support.trail import rewrite_trail

THEIRS = "62999999999"
TO_THEM = f"UPDATE payments SET account_number = '{THEIRS}' WHERE pk = :pk"
MADE_PENDING = [
    "UPDATE payments SET status = 'pending', contra_pk = NULL, sequence = NULL, guard = 0 WHERE pk = :pk",
    "UPDATE requests SET pending = pending + 1 WHERE pk = :request",
]
FIRST_APPROVAL = "SELECT content, digest FROM approvals ORDER BY number LIMIT 1"
APPROVED = """replace(content, '"approved":[]', '"approved":[[1,999999999]]')"""
PENDING, STOPPED, PAID = ("pending",), ("held", "cancelled"), ("accepted", "settled")
# The statuses of the payments that each is tried on, and its statements.
EDITS = {
    "account": (PENDING, [TO_THEM]),
    "amount": (PENDING, ["UPDATE payments SET amount_cents = amount_cents + 1 WHERE pk = :pk"]),
    "seal": (PENDING, [TO_THEM, "DELETE FROM seals WHERE kind = 'request'"]),
    "approval copied": (PENDING, [f"UPDATE approvals SET (content, digest) = ({FIRST_APPROVAL})"]),
    "approval written": (PENDING, [f"UPDATE approvals SET content = {APPROVED}"]),
    "approval removed": (PENDING, ["DELETE FROM approvals"]),
    "guard bits": (STOPPED, ["UPDATE payments SET cleared = 511 WHERE pk = :pk", *MADE_PENDING]),
    "status": (STOPPED + PAID, MADE_PENDING),
    "status and set": (PAID, ["UPDATE sets SET state = 'rejected'", *MADE_PENDING]),
    "trail of a stop": (STOPPED, MADE_PENDING),
    "trail of a payment": (PAID, ["UPDATE sets SET state = 'rejected'", *MADE_PENDING]),
}


class EditedPayments(ApprovedPayments):
    """An edit may stop payments for good, so it is played out and then the world is turned back."""

    @precondition(lambda self: not self.times["edit"])
    @rule(which=index)
    def edit_the_database(self, which):
        self.times["edit"] += 1
        before, rows = self.world.snapshot(), dict(self.rows)
        try:
            self._stage()
            staged = self.world.snapshot()
            for name in EDITS:
                self._play(name, which)
                self._rewind(staged)
        finally:
            self._rewind(before)
            for id in self.rows.keys() - rows.keys():
                del self.rows[id]

    def teardown(self):
        """A story that chance left without an edit ends with one."""
        if self.rows and not (self.times["edit"] or sys.exception()):
            self.edit_the_database(0)
        super().teardown()

    def _stage(self):
        """Besides what the story has: one that is paid, one approved, one held, and one that waits."""
        people = type(self.operators)(self.world, self.rows)
        storys, self.operators = self.operators, people
        try:
            people.put_right()
            self.queue([("eft", 0, [GOOD])])
            people.approve_all()
            self.world.exchange()
            self.queue([("eft", 0, [GOOD, GOOD])])
            people.approve_all()
            people.act("hold", people.having("pending")[-1:])
            self.queue([("eft", 0, [GOOD])])
        finally:
            self.operators = storys

    def _play(self, name, which):
        statuses, statements = EDITS[name]
        found = self.world.payments()
        if not (chosen := [row for row in found.values() if row.status in statuses]):
            return
        row = pick(chosen, which)
        if name.startswith("trail"):
            later = f"request_pk = {row.request_pk} AND kind LIKE 'payment.%' AND kind <> 'payment.pending'"
            rewrite_trail(self.world.bridge, later, new_hashes=True)
        with self.world.bridge.ledger.write(shell_user()) as tx:
            for statement in statements:
                tx.execute(text(statement), {"pk": row.pk, "request": row.request_pk})
        known = len(self.bank.paid)
        for _ in range(2):
            self.office.wait(seconds=1)
            runner.run_once(self.world.bridge, ["main"])
            # The judge fails a file that has an unapproved payment.
            self.judge.look()
            self.judge.serve()
        self.judge.check_paid_once()
        for paid in self.bank.paid[known:]:
            was = found[paid.reference]
            assert was.status == "pending", f"{was.id} was {was.status}, and an edit sent it"
            as_paid = (int(paid.account_number), paid.amount_cents)
            assert as_paid == (int(was.account_number), was.amount_cents), f"{was.id} was paid as edited"
        self.seen[f"edited: {name}"] += 1

    def _rewind(self, snapshot):
        self.world.rewind(snapshot)
        self.judge = self.world.judge
