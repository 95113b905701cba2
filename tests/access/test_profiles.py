"""Someone who is limited to one of several profiles."""

import json

import pytest

from absa_bridge.access.api_keys import Key
from absa_bridge.errors import Conflict
from absa_bridge.operations.requests import check_request, submit_requests
from tests.support.office import payment
from tests.support.serving import request


def submit(office, body):
    bridge, actor = office.bridge(), Key("erp", "submit", ["other"]).actor
    return submit_requests(bridge, [check_request(bridge, actor, json.dumps(body).encode())], "rest")[0]


def test_a_clerk_or_a_key_need_not_name_their_only_profile(two_profiles):
    clerk = two_profiles.add_user("thandi", "clerk", profiles=["other"])
    clerk.queue(payment("P1"))
    submit(two_profiles, request("R2", "P2"))
    assert [one["profile"] for one in two_profiles.json("list")] == ["other", "other"]
    assert clerk.refusal("import", clerk.csv(payment("P3")), "--profile", "main") == "other_profile"


@pytest.mark.parametrize("guess", ["19.99", "20.00"])
def test_a_taken_id_tells_nothing_of_another_profiles_payment(two_profiles, guess):
    two_profiles("import", two_profiles.csv(payment("P1")), "--profile", "main")
    refused = submit(two_profiles, request("R1", payment("P1", amount=guess), profile="other"))
    assert isinstance(refused, Conflict)
    assert "amount" not in str(refused)
