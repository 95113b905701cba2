"""Whoever can edit the database cannot change a disbursement, or have it paid again."""

import pytest

from tests.approvals.helpers import sql


@pytest.fixture
def resolved(scheme):
    scheme.envelope("E1", "A", "B", program="PENSION", date="2027-02-04")
    scheme.office("run")
    return scheme


@pytest.mark.parametrize(
    "change",
    ["amount_cents = 1", "fa = (SELECT fa FROM disbursements WHERE id = 'B') || '9'", "beneficiary_id = 'X'"],
)
def test_an_edited_disbursement_is_not_paid_and_the_rest_are(resolved, change):
    sql(resolved.office, f"UPDATE disbursements SET {change} WHERE id = 'A'")
    assert "Disbursement A of envelope E1" in resolved.office("audit", "verify", exit=1).stderr
    resolved.office.wait(days=1)
    resolved.run_hourly(2)
    assert resolved.sponsor_paid() == ["B"]
    assert "database_edited" in resolved.office.attention_kinds()


def test_a_cancelled_disbursement_cannot_be_edited_back(resolved):
    resolved.operate("cancel", "E1", "--disbursement", "A", exit=(0, 3))
    sql(resolved.office, "UPDATE disbursements SET state = 'resolved', note = NULL")
    resolved.office.wait(days=1)
    resolved.run_hourly(2)
    assert resolved.sponsor_paid() == ["B"]


def test_a_paid_disbursement_cannot_be_edited_back(resolved):
    resolved.office.wait(days=1)
    resolved.run_hourly(2)
    sql(resolved.office, "UPDATE disbursements SET state = 'resolved'")
    sql(resolved.office, "UPDATE envelope_steps SET ended_at = NULL, done = false WHERE job = 'disburse'")
    resolved.run_hourly(2)
    assert resolved.sponsor_paid() == ["A", "B"]
    assert "database_edited" in resolved.office.attention_kinds()
