import pytest

from absa_bridge.payments.approval import standing
from tests.safety.installation import World
from tests.safety.state_machine.approvers import RULES, ApprovedPayments
from tests.safety.state_machine.runner import explore


@pytest.fixture
def ruled(office):
    office.settings["approvals"] = RULES
    return World(office)


@pytest.mark.slow
def test_no_unapproved_payment_reaches_the_bank_in_seeded_stories(ruled):
    seen = explore(ruled, examples=10, steps=25, seed_with=1, story=ApprovedPayments)
    assert all(seen[name] for name in ("payments paid", "approved", "run while some wait for approval"))


def test_the_stories_notice_a_gate_that_lets_everything_through(ruled, monkeypatch):
    monkeypatch.setattr(standing, "_unapproved", lambda *_: [])
    with pytest.raises(AssertionError, match="without approval"):
        explore(ruled, examples=3, steps=6, seed_with=1, story=ApprovedPayments)
