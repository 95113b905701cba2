"""Who may do what to payments, and to whose."""

import json

import pytest

from absa_bridge.actors import Actor, Role
from absa_bridge.errors import BridgeError
from absa_bridge.intake.file_import import import_file, read_options
from absa_bridge.ledger.payment_queries import Filter, find_payment
from absa_bridge.operations import imports, payments, requests, stops
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.selection import Selection
from tests.support.office import payment
from tests.support.serving import request

WHY = ("--reason", "because")
CLERK = Actor("clerk", frozenset([Role.CLERK]))
OUTSIDER = Actor("outsider", frozenset(Role), frozenset(["other"]))


def refusal(operation, *arguments, **options):
    with pytest.raises(BridgeError) as refused:
        operation(*arguments, **options)
    return refused.value.code


def only(role, operation, bridge, *arguments):
    for other in set(Role) - {role}:
        assert refusal(operation, bridge, Actor(other, frozenset([other])), *arguments) == "role_needed"
    return operation(bridge, Actor(role, frozenset([role])), *arguments)


def held_by_a_person(office):
    office.queue(payment("P1"))
    office("hold", "P1", *WHY)


def held_as_a_duplicate(office):
    office.queue(payment("P0", reference="SAME"), payment("P1", reference="SAME"))


def held_for_a_cut_file(office):

    bridge = office.bridge()
    import_file(
        bridge, CLERK, office.csv(payment("P1")), read_options(bridge.settings), last_row_may_be_cut=True
    )


def held_for_the_numbers(office):

    office.queue(payment("P1"))
    bridge = office.bridge()
    with bridge.ledger.write(CLERK) as tx:
        key = find_payment(tx.conn, "P1").pk
        GuardCheck(tx, bridge.settings.guards, "main").hold([(key, key)], "The bank's numbers jumped.")


@pytest.mark.parametrize(
    ("cause", "role"),
    [
        (held_by_a_person, Role.CLERK),
        (held_as_a_duplicate, Role.APPROVER),
        (held_for_a_cut_file, Role.APPROVER),
        (held_for_the_numbers, Role.OPERATOR),
    ],
)
@pytest.mark.parametrize("selection", [Selection(["P1"]), Selection()])
def test_the_cause_of_a_hold_says_who_may_release_it(sqlite_office, cause, role, selection):
    cause(sqlite_office)
    assert (
        only(role, payments.change_payments, sqlite_office.bridge(), "release", selection, "why").payments
        == 1
    )
    assert sqlite_office.payment("P1")["history"][-1]["actor"] == role


def test_only_a_clerk_submits_holds_and_cancels(sqlite_office):
    bridge = sqlite_office.bridge()
    file = sqlite_office.csv(payment("P1"))
    only(Role.CLERK, imports.import_payments, bridge, file, read_options(bridge.settings))
    only(Role.CLERK, requests.check_request, bridge, json.dumps(request("A", "A1")).encode())
    only(Role.CLERK, payments.change_payments, bridge, "hold", Selection(["P1"]), "why")
    assert only(Role.CLERK, payments.cancel_payment, bridge, "P1", "why")["status"] == "cancelled"


def test_a_clerk_adds_a_stop_and_an_approver_lifts_it(sqlite_office):
    bridge = sqlite_office.bridge()
    assert only(Role.CLERK, stops.add_stop, bridge, "4047123456", None, "why").stop.actor == "clerk"
    only(Role.APPROVER, stops.remove_stop, bridge, "4047123456", None, "why")
    assert stops.list_stops(bridge, CLERK) == []


@pytest.mark.both_databases
def test_an_actor_neither_sees_nor_touches_another_profile(office):
    office.queue(payment("P1", request="wages"))
    asking = office.bridge(), OUTSIDER
    with payments.list_payments(*asking, Filter()) as found:
        assert list(found) == []
    assert payments.page_of_payments(*asking, Filter(profile="main"), after=0, limit=5)["payments"] == []
    assert refusal(payments.show_payment, *asking, "P1") == "no_payment"
    assert refusal(payments.cancel_payment, *asking, "P1", "why") == "no_payment"
    assert refusal(requests.show_request, *asking, "wages", limit=5) == "no_request"
    assert refusal(payments.change_payments, *asking, "hold", Selection(["P1"]), "why") == "no_payment"
    assert (
        refusal(payments.change_payments, *asking, "hold", Selection(request="wages"), "why") == "no_request"
    )
    assert payments.change_payments(*asking, "cancel", Selection(), "why").payments == 0
    file, options = office.csv(payment("P2")), read_options(asking[0].settings)
    assert refusal(imports.import_payments, *asking, file, options, profile="main") == "other_profile"
    body = json.dumps(request("A", "A1", profile="main")).encode()
    assert refusal(requests.check_request, *asking, body) == "other_profile"
    # Without a name it is the outsider's own profile, and never the only one in the settings.
    assert refusal(imports.import_payments, *asking, file, options)
    assert refusal(requests.check_request, *asking, json.dumps(request("A", "A1")).encode())
    assert refusal(stops.list_stops, *asking) == "other_profile"
    assert office.statuses() == {"P1": "pending"}
