import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from absa_bridge.ledger.key_ranges import spans_of, united, without
from absa_bridge.payments.approval.rules import Scope, approvers_needed
from absa_bridge.settings.approvals import ApprovalRule

RULES = [
    ApprovalRule(above="100", approvers=1),
    ApprovalRule(above="1000", approvers=2, kind="eft"),
    ApprovalRule(above="500", approvers=3, profile="other"),
]


@pytest.mark.parametrize(
    ("scope", "cents", "earlier", "needed"),
    [
        (("eft", "main"), 100_00, {}, 0),
        (("eft", "main"), 100_01, {}, 1),
        (("eft", "main"), 1000_01, {}, 2),
        (("debit_order", "main"), 1000_01, {}, 1),
        (("eft", "other"), 1000_01, {}, 3),
        (("envelope", "main"), 1000_01, {}, 2),
        (("envelope", None), 1000_01, {}, 1),
        (("payout", None), None, {}, 1),
        (("eft", "main"), 60_00, {"payout ": 60_00}, 1),
        (("eft", "main"), 950_00, {"debit_order main": 60_00}, 1),
        (("eft", "main"), 950_00, {"eft other": 60_00}, 2),
    ],
)
def test_the_strictest_rule_that_fits_applies_and_counts_what_fits_it(scope, cents, earlier, needed):
    assert approvers_needed(RULES, Scope(*scope), cents, earlier) == needed


keys = st.sets(st.integers(1, 30))


@settings(derandomize=True, max_examples=60, database=None)
@given(keys, keys)
def test_spans_add_and_subtract_as_sets_do(one, other):
    first, second = spans_of(sorted(one)), spans_of(sorted(other))
    assert united(first, second) == spans_of(sorted(one | other))
    assert without(first, second) == spans_of(sorted(one - other))
