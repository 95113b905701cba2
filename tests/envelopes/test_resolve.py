import pytest

from absa_bridge.formats.input import Entry, InputReader
from absa_bridge.simulator.http_server import Drop, Garbage, Reply
from absa_bridge.simulator.openg2p import bank_account, mobile_wallet
from tests.envelopes.helpers import disbursement, progress


def resolution(scheme, batch=0):
    return progress(scheme.show("E1")["batches"][batch]["resolution"])


def asked(scheme):
    bodies = (request.json()["message"]["resolve_request"] for request in scheme.mapper.requests)
    return [[one["reference_id"] for one in body] for body in bodies]


def test_the_address_is_stored_with_what_came_with_it_before_the_envelope_is_due(scheme):
    fa = bank_account("4047123456", "632005", phone="+27820000001", email="a.naidoo@example.org")
    scheme.mapper.addresses["B-D1"] = fa
    named = {"additional_info": [{"name": "name", "value": "Anita Naidoo"}]}
    scheme.mapper.tamper = lambda entries: [entry | named for entry in entries]
    scheme.envelope("E1", "D1", date="2027-03-01")
    scheme.office("run", exit=0)
    shown = scheme.show("E1")
    stored = [shown["disbursements"][0][name] for name in ("status", "fa", "resolved_name", "phone", "email")]
    assert stored == ["resolved", fa, "Anita Naidoo", "+27820000001", "a.naidoo@example.org"]
    assert (resolution(scheme), progress(shown["funds"])) == (
        ("PROCESSED", 1, None),
        ("PENDING_CHECK", 0, None),
    )


def test_two_like_disbursements_to_one_beneficiary_are_both_paid(scheme):
    scheme.fund(200)
    twins = [disbursement(id, beneficiary_id="B1", narrative="CHILD") for id in ("D1", "D2")]
    scheme.envelope("E1", *twins)
    scheme.office.exchange()
    assert (scheme.office.paid(), scheme.office.attention()) == (["CHILD", "CHILD"], [])


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("", "succ.fa.not_linked_to_id"),
        (mobile_wallet("+27820000001"), "an EFT needs a bank account"),
        (bank_account("12AB", "632005"), "account_number has something other than digits"),
        (bank_account("4047123456", ""), "branch_code is empty"),
        ("iban:DE00", "fa_pattern"),
        (bank_account("4047123456", "632005", email="\0"), "not plain text"),
    ],
)
def test_one_that_cannot_be_paid_holds_up_no_others_and_is_paid_once_resolved_again(
    sqlite_scheme, address, reason
):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    scheme.fund(300)
    scheme.mapper.addresses["B-D2"] = address
    scheme.envelope("E1", "D1", "D2", "D3")
    office.exchange()
    assert office.paid() == ["D1", "D3"]
    assert reason in office.attention()[0]["text"]

    scheme.mapper.addresses["B-D2"] = bank_account("4047123456", "632005")
    scheme.follow_advice("resolve-again")
    office.exchange()
    assert (office.paid(), office.attention()) == (["D1", "D3", "D2"], [])
    assert office.bank.paid[-1].account_number == "4047123456"


@pytest.mark.both_databases
def test_one_that_is_still_unknown_needs_attention_again_although_its_item_was_resolved(scheme):
    office = scheme.office
    scheme.mapper.addresses["B-D1"] = ""
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    office("run")
    office("resolve", office.attention()[0]["id"], "--reason", "seen")
    assert scheme.refusal("resolve-again", "E1", "--disbursement", "D2") == "not_resolvable"
    scheme.operate("resolve-again", "E1")
    office("run")
    assert (office.attention_kinds(), scheme.sponsor_paid()) == (["envelope_unpayable"], ["D2"])


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (Drop(), "no_answer"),
        (Garbage(), "unreadable"),
        (Reply(503), "http_503"),
        (
            Reply(200, {"header": {"status": "rjct", "status_reason_code": "rjct.action.invalid"}}),
            "rjct.action.invalid",
        ),
        (Reply(200, {"header": {"status": "pdng"}, "message": {"resolve_response": []}}), "pdng"),
    ],
)
def test_a_failed_call_leaves_the_batch_pending_until_the_next_hour(sqlite_scheme, fault, code):
    scheme = sqlite_scheme
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.mapper.faults.append(fault)
    scheme.office("run")
    scheme.run_hourly()
    assert (resolution(scheme), scheme.sponsor_paid()) == (("PENDING", 1, code), [])
    scheme.run_hourly()
    assert (resolution(scheme), scheme.sponsor_paid()) == (("PROCESSED", 2, None), ["D1"])


def test_what_runs_out_of_attempts_waits_for_a_reset(scheme):
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.mapper.faults.extend([Reply(500)] * 3)
    scheme.run_hourly(4)
    assert resolution(scheme) == ("PENDING", 3, "http_500")
    assert scheme.show("E1")["batches"][0]["resolution"]["attempted_at"] == "2027-02-03T11:00:00+02:00"
    scheme.follow_advice("reset")
    scheme.office("run", exit=0)
    assert scheme.sponsor_paid() == ["D1"]
    assert scheme.refusal("reset", "E1") == "nothing_to_reset"


def test_too_many_ids_at_once_are_asked_in_smaller_parts(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.settings["mapper"]["batch_size"], scheme.mapper.limit = 4, 3
    scheme.envelope("E1", "D1", "D2", "D3", "D4", "D5", program="PENSION")
    scheme.office("run", exit=0)
    assert list(map(len, asked(scheme))) == [4, 2, 2, 1]
    assert resolution(scheme) == ("PROCESSED", 1, None)


STRANGER = bank_account("999999999", "632005")


@pytest.mark.parametrize(
    "in_its_place",
    [
        lambda entry: [],
        lambda entry: [entry, entry | {"fa": STRANGER}],
        lambda entry: [entry | {"fa": STRANGER, "id": "B-OTHER"}],
        lambda entry: [entry | {"fa": STRANGER, "reference_id": "FOREIGN"}, None, {"reference_id": []}],
        lambda entry: [entry | {"status": "pdng"}],
    ],
    ids=["missing", "contradicted", "another-person", "foreign", "pending"],
)
def test_an_unclear_answer_is_asked_again_alone_and_in_the_end_holds_up_no_others(
    sqlite_scheme, in_its_place
):
    scheme = sqlite_scheme
    scheme.mapper.tamper = lambda entries: [
        changed for one in entries for changed in (in_its_place(one) if one["id"] == "B-D2" else [one, one])
    ]
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    scheme.run_hourly(2)
    assert resolution(scheme) == ("PENDING", 2, "incomplete_answer")
    scheme.run_hourly()
    assert asked(scheme) == [["D1", "D2"], ["D2"], ["D2"]]
    assert scheme.statuses("E1") == {"D1": "disbursed", "D2": "unpayable"}


def test_the_token_comes_from_the_environment(sqlite_scheme, monkeypatch):
    scheme = sqlite_scheme
    scheme.settings["mapper"]["token_env"], scheme.mapper.token = "TEST_MAPPER_TOKEN", "sesame"
    scheme.envelope("E1", "D1")
    scheme.run_hourly()
    assert resolution(scheme) == ("PENDING", 1, "settings")
    monkeypatch.setenv("TEST_MAPPER_TOKEN", "sesame")
    scheme.run_hourly()
    assert resolution(scheme) == ("PROCESSED", 2, None)


def test_a_deployment_has_its_own_layout_of_addresses(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.settings["mapper"]["fa_pattern"] = (
        r"(?P<account_type>\w+):(?P<account_number>\d+)@(?P<branch_code>\d+)"
    )
    scheme.mapper.addresses["B-D1"] = "savings:4047123456@632005"
    scheme.fund(100)
    scheme.envelope("E1", "D1")
    scheme.office("run")
    (sent,) = scheme.office.outbox.iterdir()
    with sent.open("rb") as stream:
        (entry,) = [part for part in InputReader(stream) if isinstance(part, Entry)]
    assert (entry.branch_code, entry.account_number, entry.account_type) == ("632005", "4047123456", 2)


def test_a_flood_of_unpayable_ones_is_not_counted_again_for_every_answer(sqlite_scheme, monkeypatch):
    scheme = sqlite_scheme
    monkeypatch.setattr("absa_bridge.envelopes.attention.MOST_COUNTED", 2)
    scheme.mapper.addresses |= dict.fromkeys(["B-D1", "B-D2", "B-D3"], "")
    scheme.envelope("E1", "D1", "D2", "D3", program="PENSION")
    assert "more than 2 disbursements cannot be paid" in scheme.office("run").stdout
    scheme.operate("cancel", "E1", "--disbursement", "D1")
    assert "2 disbursements (R200.00) cannot be paid" in scheme.office.attention()[0]["text"]
