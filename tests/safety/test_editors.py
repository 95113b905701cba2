from collections import Counter

import pytest

from absa_bridge.ledger.seal_key import Key
from absa_bridge.ledger.trail_seal import SealedHead
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments import seal
from tests.safety.installation import World
from tests.safety.state_machine.approvers import RULES
from tests.safety.state_machine.editors import EDITS, EditedPayments
from tests.safety.state_machine.rules import DAYS, GOOD
from tests.safety.state_machine.runner import explore

pytestmark = pytest.mark.slow


@pytest.fixture
def ruled(sqlite_office):
    sqlite_office.settings["approvals"] = RULES
    return World(sqlite_office)


def edit_an_ordinary_day(world):
    story = EditedPayments(world, Counter())
    story.start(DAYS[0], 0, 0, [("eft", 0, [GOOD])])
    story.edit_the_database(0)
    return story.seen


def test_every_edit_is_tried_and_none_is_paid(ruled):
    assert {f"edited: {name}" for name in EDITS} <= edit_an_ordinary_day(ruled).keys()


def test_no_altered_or_unapproved_payment_reaches_the_bank_in_seeded_stories(ruled):
    seen = explore(ruled, examples=4, steps=12, seed_with=1, story=EditedPayments)
    assert seen["edited: account"]


def unchecked_block(sealed, number):
    return seal._read_block(sealed.conn, sealed.request, number)


@pytest.mark.parametrize(
    ("owner", "name", "broken", "finding"),
    [
        (seal.SealedRequest, "_block", unchecked_block, "paid as edited"),
        (Key, "matches", lambda *_: True, "without approval"),
        (Transaction, "trusted_head", lambda tx: SealedHead(tx._read_head()), "an edit sent it"),
    ],
)
def test_the_stories_notice_a_check_that_is_taken_out(ruled, monkeypatch, owner, name, broken, finding):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match=finding):
        edit_an_ordinary_day(ruled)
