"""The same stories under approval rules. The judge fails a file that has an unapproved payment."""

from contextlib import suppress

import pytest
from hypothesis.stateful import rule

from absa_bridge.actors import Actor, Role
from absa_bridge.errors import Refused
from absa_bridge.operations import approvals
from absa_bridge.operations.payments import change_payments
from absa_bridge.payments.selection import Selection
from tests.safety.operators import WHY, Operators
from tests.safety.state_machine.checks import Payments
from tests.safety.state_machine.rules import index, one_of, pick

RULES = [{"above": 0, "approvers": 1}, {"above": 0, "approvers": 2, "kind": "debit_order"}]
APPROVERS = [Actor(f"user:{name}", frozenset([Role.APPROVER])) for name in ("first", "second")]
BOTH_ROLES = Actor("user:both", frozenset([Role.CLERK, Role.APPROVER]))


class OperatorsAndApprovers(Operators):
    """They keep their own account of who has seen what, and tell the judge."""

    def __init__(self, world, ids):
        super().__init__(world, ids)
        self.signatures = {}
        self.ever_approved = set()
        self.changed_by_both = set()

    def needs_approval(self, ids):
        for id in ids:
            self.signatures[id] = set()
            self.judge.unapproved.add(id)

    def retry(self, id, corrections):
        self.judge.allow_retry(id)
        change_payments(self.bridge, BOTH_ROLES, "retry", Selection([id]), WHY, corrections=corrections)
        self.needs_approval([id])
        self.changed_by_both.add(self.world.payments()[id].request_pk)

    def give_up(self):
        self.needs_approval(self.having("submitted"))
        return super().give_up()

    def put_right(self):
        super().put_right()
        self.approve_all()

    def recover(self):
        # The backup may be from before a change, and has the payment as it was approved then.
        self.judge.unapproved -= self.ever_approved
        self.changed_by_both.clear()
        return super().recover()

    def waiting(self):
        return approvals.list_requests(self.bridge, APPROVERS[0], waiting=True).requests

    def shown(self, request):
        return approvals.show_request(self.bridge, APPROVERS[0], request["number"], largest=100)["largest"]

    def approve(self, request, approver):
        shown = self.shown(request)
        total = sum(one["amount_cents"] for one in shown)
        approvals.approve(self.bridge, approver, request["number"], f"{total // 100}.{total % 100:02}")
        for one in shown:
            self.signatures.setdefault(one["id"], set()).add(approver.name)
            if len(self.signatures[one["id"]]) >= (2 if request["kind"] == "debit_order" else 1):
                self.judge.unapproved.discard(one["id"])
                self.ever_approved.add(one["id"])

    def approve_all(self):
        for approver in APPROVERS:
            for request in self.waiting():
                if approver.name not in request["approved_by"]:
                    self.approve(request, approver)
        assert self.waiting() == []


class ApprovedPayments(Payments):
    def __init__(self, world, seen):
        super().__init__(world, seen)
        self.operators = OperatorsAndApprovers(world, self.rows)

    def imported(self, ids):
        self.operators.needs_approval(ids)

    def get_ready_to_send(self, batch):
        self.operators.approve_all()
        super().get_ready_to_send(batch)

    @rule(which=index, approver=one_of(APPROVERS))
    def approve_and_run(self, which, approver):
        if waiting := self.operators.waiting():
            with suppress(Refused):
                self.operators.approve(pick(waiting, which), approver)
                self.seen["approved"] += 1
        self.seen["run while some wait for approval"] += bool(self.operators.waiting())
        self.run()

    @rule(which=index)
    def decline(self, which):
        if waiting := self.operators.waiting():
            request = pick(waiting, which)
            self.operators.cancelled.update(one["id"] for one in self.operators.shown(request))
            approvals.decline(self.world.bridge, APPROVERS[0], request["number"], WHY)
            self.seen["declined"] += 1

    @rule()
    def approve_ones_own_change(self):
        for request in self.operators.waiting():
            if request["number"] in self.operators.changed_by_both:
                with pytest.raises(Refused, match="someone else"):
                    self.operators.approve(request, BOTH_ROLES)
                self.seen["own change refused"] += 1
