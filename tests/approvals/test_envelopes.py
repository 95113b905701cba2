import pytest

from absa_bridge.operations import envelopes
from absa_bridge.simulator.http_server import Reply
from tests.approvals.helpers import EVERYTHING, approve, decline, person, sql, states
from tests.envelopes.helpers import scheme_of


@pytest.fixture
def scheme(office):
    office.settings["approvals"] = EVERYTHING
    with scheme_of(office) as scheme:
        yield scheme


def test_an_envelope_is_approved_once_its_accounts_are_known_and_its_efts_are_not_asked_again(scheme):
    office = scheme.office
    scheme.fund(1000)
    scheme.envelope("E1", "A", "B")
    assert (states(office), approve(office, 1, "200")) == ({}, "not_resolved")
    scheme.run_hourly(2)
    assert (states(office), office.statuses()) == ({1: "waiting"}, {})
    assert office.attention_kinds() == ["approval_waiting"]
    assert "62000000001" in office("requests", "show", 1).stdout
    assert approve(office, 1, "200") == "approved"
    office.exchange()
    office.exchange()
    assert (office.paid(), office.attention()) == (["A", "B"], [])
    office("audit", "verify", exit=0)


def test_an_account_that_is_resolved_again_needs_approval_again(scheme):
    office = scheme.office
    scheme.envelope("E1", "A", "B", program="PENSION", date="2027-02-04")
    office("run")
    approve(office, 1, "200")
    scheme.operate("resolve-again", "E1", "--disbursement", "B", exit=(0, 3))
    office.wait(days=1)
    scheme.run_hourly(2)
    assert (scheme.sponsor_paid(), states(office)) == (["A"], {1: "waiting"})
    decline(office, 1)
    scheme.run_hourly()
    assert scheme.statuses("E1") == {"A": "disbursed", "B": "cancelled"}


def test_what_an_operator_says_was_not_paid_needs_approval_again(scheme):
    scheme.sponsor.pay.faults.append(Reply(502))
    scheme.envelope("E1", "A", program="PENSION")
    scheme.run_hourly()
    approve(scheme.office, 1, "100")
    scheme.run_hourly()
    scheme.operate("outcome", "E1", "not-paid", exit=(0, 3))
    scheme.run_hourly()
    assert (scheme.sponsor_paid(), approve(scheme.office, 1, "100")) == ([], "approved")
    scheme.run_hourly()
    assert scheme.sponsor_paid() == ["A"]


def test_an_edited_envelope_is_not_approved_and_declining_cancels_it(scheme):
    scheme.envelope("E1", "A", program="PENSION")
    scheme.run_hourly()
    sql(scheme.office, "UPDATE disbursements SET amount_cents = 1")
    assert approve(scheme.office, 1, "0.01") == "seal_broken"
    assert decline(scheme.office, 1)["approval"] == "declined"
    scheme.run_hourly()
    assert (scheme.show("E1")["status"], scheme.sponsor_paid()) == ("cancelled", [])
    assert scheme.office.attention() == []


def test_whoever_cancelled_a_disbursement_does_not_approve_the_rest(scheme):
    scheme.envelope("E1", "A", "B", program="PENSION")
    scheme.run_hourly()
    thandi = person("thandi", "clerk", "approver")
    envelopes.cancel(scheme.office.bridge(), thandi, "E1", ["B"], "Not this one")
    assert [approve(scheme.office, 1, "100", by) for by in (thandi, "lerato")] == ["own_request", "approved"]
