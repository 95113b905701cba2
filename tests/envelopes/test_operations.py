import openpyxl
import pytest

from absa_bridge.actors import Actor, Role
from absa_bridge.envelopes.actions import UnknownPayments
from absa_bridge.errors import BridgeError
from absa_bridge.operations import envelopes
from tests.envelopes.helpers import disbursement


def user(*roles, profiles=None):
    return Actor("ann", frozenset(roles), profiles and frozenset(profiles))


def code_of(operation, *arguments, **options):
    with pytest.raises(BridgeError) as refusal:
        operation(*arguments, **options)
    return refusal.value.code


def workbook_in_euros(office, row, column):
    sheet = openpyxl.Workbook().active
    sheet.append(list(row))
    sheet.append(list(row.values()))
    sheet.cell(2, list(row).index(column) + 1).number_format = '#,##0.00 "€"'
    sheet.parent.save(office.folder / "euros.xlsx")
    return office.folder / "euros.xlsx"


def test_a_workbook_may_show_the_envelopes_own_currency(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.programs["PENSION"]["currency"] = "EUR"
    scheme.create("E1", 1, "19.99", program="PENSION")
    file = workbook_in_euros(scheme.office, disbursement("D1", amount=19.99), "amount")
    assert "EUR 19.99" in scheme("add", "E1", file).stdout


def test_a_limited_user_sees_only_envelopes_that_their_profile_pays(sqlite_scheme):
    sqlite_scheme.envelope("P1", "D1", program="PENSION")
    sqlite_scheme.envelope("G1", "D2")
    bridge = sqlite_scheme.office.bridge()
    own, other = user(Role.CLERK, profiles=bridge.settings.profiles), user(Role.CLERK, profiles=["other"])
    page = envelopes.list_envelopes(bridge, own, limit=1)
    assert ([one["id"] for one in page.listed], page.next_after) == (["G1"], None)
    assert envelopes.latest_envelopes(bridge, other, 5) == ([], 0)
    for actor, id in ((own, "P1"), (other, "G1")):
        assert code_of(envelopes.get_envelope, bridge, actor, id) == "no_such_envelope"
        assert code_of(envelopes.cancel, bridge, actor, id, [], "mine") == "no_such_envelope"
    assert envelopes.cancel(bridge, own, "G1", [], "mine").stopped.number == 1


def test_a_clerk_records_no_outcome_and_an_operator_submits_and_cancels_nothing(sqlite_scheme):
    sqlite_scheme.envelope("E1", "D1")
    bridge = sqlite_scheme.office.bridge()
    clerk, operator = (bridge, user(Role.CLERK), "E1"), (bridge, user(Role.OPERATOR), "E1")
    assert {
        code_of(envelopes.record_payment, *clerk, UnknownPayments(None, []), "why", paid=False),
        code_of(envelopes.record_block, *clerk, None, "why"),
        code_of(envelopes.reset, *clerk, "why"),
        code_of(envelopes.add, *operator, []),
        code_of(envelopes.cancel, *operator, [], "why"),
        code_of(envelopes.resolve_again, *operator, [], "why"),
    } == {"role_needed"}


def test_a_checked_file_or_one_with_other_control_totals_stores_nothing(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    scheme.create("E1", 2, "200")
    add = ("envelopes", "add", "E1", office.csv(disbursement("D1"), disbursement("D2")))
    assert "Would add 2 disbursements (R200.00)" in office(*add, "--check", exit=0).stdout
    assert office.refusal(*add, "--expect-count", 3) == "control_totals"
    assert office.refusal(*add, "--expect-total", "200.01") == "control_totals"
    assert office.refusal(*add, "--expect-total", "lots") == "bad_total"
    assert (scheme.statuses("E1"), scheme.show("E1")["status"]) == ({}, "incomplete")
    for _ in range(2):
        office(*add, "--expect-count", 2, "--expect-total", "200", exit=0)
    assert list(scheme.statuses("E1")) == ["D1", "D2"]


def test_an_envelopes_item_belongs_to_the_profile_that_pays_it(sqlite_scheme):
    office = sqlite_scheme.office
    sqlite_scheme.create("G1", 2, "200")
    sqlite_scheme.create("P1", 2, "200", program="PENSION")
    office.wait(days=1)
    office("run", exit=3)
    own = office.add_user("thandi", "viewer", profiles=["main"])
    assert len(office.attention()) == 2
    assert [(item["profile"], item["subject"]) for item in own.attention()] == [("main", {"envelope": "G1"})]
