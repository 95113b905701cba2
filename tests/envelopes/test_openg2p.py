from datetime import date
from decimal import Decimal

import pytest

from absa_bridge.envelopes import jobs
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.connectors.registry import program_named
from absa_bridge.envelopes.report import report_sections
from absa_bridge.envelopes.steps import attempts as steps
from absa_bridge.envelopes.store import find_envelope
from absa_bridge.errors import InvalidInput
from absa_bridge.simulator.http_server import Drop, Garbage, Late, Reply
from absa_bridge.simulator.openg2p import mobile_wallet
from tests.envelopes.helpers import disbursement, progress
from tests.support.office import wait_until

UNKNOWN = [
    Late(60),
    Drop(),
    Garbage(),
    Garbage(b"{}"),
    Garbage(b'{"status": "failed"}', 500),
    Garbage(b'{"status": "pending"}'),
]


def test_amounts_go_out_as_exact_decimals_in_the_reference_format(scheme):
    scheme.sponsor.available = Decimal("1000000000.09")
    scheme.mapper.addresses["B-D2"] = mobile_wallet("+27820000001")
    rows = disbursement("D1", amount="999999999.99", narrative='Say "hi"'), disbursement("D2", amount="0.10")
    scheme.envelope("E1", *rows, program="PENSION")
    scheme.office("run", exit=0)
    first, second = scheme.sponsor.payments
    assert first == {
        "payment_reference_number": "D1",
        "remitting_account": "9000001",
        "remitting_account_currency": "ZAR",
        "payment_amount": Decimal("999999999.99"),
        "funds_blocked_reference_number": "BLOCK-1",
        "beneficiary_name": "A Naidoo",
        "beneficiary_account": "62000000002",
        "beneficiary_account_currency": "ZAR",
        "beneficiary_account_type": "BANK_ACCOUNT",
        "beneficiary_bank_code": "ABSA",
        "beneficiary_branch_code": "250655",
        "payment_date": "2027-02-03",
        "narrative_1": 'Say "hi"',
        "narrative_2": "PENSION",
        "narrative_3": "2027-02",
        "narrative_4": "B-D1",
    }
    assert (second["beneficiary_account_type"], second["beneficiary_phone_no"]) == (
        "MOBILE_WALLET",
        "+27820000001",
    )
    assert (scheme.sponsor.available, scheme.sponsor.blocks) == (0, {"BLOCK-1": 0})
    assert scheme.show("E1")["status"] == "disbursed"


def test_a_clear_refusal_is_tried_again_and_success_clears_the_error(scheme):
    sponsor = scheme.sponsor
    sponsor.check.faults.append(Drop())
    sponsor.block.faults.append(Reply(200, {"status": "failed", "error_code": "FROZEN"}))
    sponsor.pay.faults.append(Reply(422, {"detail": "bad"}))
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.run_hourly()
    assert progress(scheme.show("E1")["funds"]) == ("FUNDS_NOT_AVAILABLE", 1, "no_answer")
    scheme.run_hourly()
    block = scheme.show("E1")["block"]
    assert (*progress(block), block["reference"]) == ("FUNDS_BLOCK_FAILURE", 1, "FROZEN", None)
    scheme.run_hourly()
    shown = scheme.show("E1")
    assert (*progress(shown["block"]), shown["block"]["reference"]) == (
        "FUNDS_BLOCK_SUCCESS",
        2,
        None,
        "BLOCK-1",
    )
    assert progress(shown["batches"][0]["disbursement"]) == ("PENDING", 1, "http_422")
    scheme.run_hourly(2)
    assert (scheme.sponsor_paid(), scheme.office.attention()) == (["D1"], [])


def test_a_refused_connection_is_known_not_to_have_paid(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.sponsor.pay.__exit__()
    scheme.run_hourly()
    scheme.sponsor.pay.__enter__()
    assert progress(scheme.show("E1")["batches"][0]["disbursement"]) == ("PENDING", 1, "unreachable")
    scheme.run_hourly()
    assert scheme.sponsor_paid() == ["D1"]


@pytest.mark.parametrize("fault", [*UNKNOWN, Garbage(b'{"status": "success"}')], ids=repr)
def test_a_block_whose_outcome_is_unknown_is_never_repeated(sqlite_scheme, fault):
    scheme = sqlite_scheme
    scheme.programs["PENSION"]["timeout"] = "2s" if isinstance(fault, Late) else "60s"
    scheme.sponsor.block.faults.append(fault)
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.run_hourly(2)
    assert scheme.refusal("reset", "E1") == "nothing_to_reset"
    assert progress(scheme.show("E1")["block"]) == ("PENDING_CHECK", 1, "unknown_outcome")
    scheme.follow_advice("--reference", REF="BLOCK-1")
    scheme.office("run", exit=0)
    assert (scheme.sponsor.blocks, scheme.sponsor_paid()) == ({"BLOCK-1": 0}, ["D1"])


@pytest.mark.parametrize("fault", UNKNOWN, ids=repr)
def test_a_payment_whose_outcome_is_unknown_is_never_repeated(sqlite_scheme, fault):
    scheme = sqlite_scheme
    scheme.programs["PENSION"]["timeout"] = "2s" if isinstance(fault, Late) else "60s"
    scheme.sponsor.pay.faults.append(fault)
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.run_hourly(2)
    assert scheme.refusal("reset", "E1") == "nothing_to_reset"
    assert scheme.refusal("resolve-again", "E1", "--disbursement", "D1") == "not_resolvable"
    scheme.follow_advice(" paid ")
    scheme.office("run", exit=0)
    assert len(scheme.sponsor.pay.requests) == 1
    assert scheme.show("E1")["batches"][0]["disbursement"]["status"] == "PROCESSED"


def test_what_an_operator_says_was_not_done_is_done_once(scheme):
    scheme.sponsor.block.faults.append(Drop(acted=False))
    scheme.sponsor.pay.faults.append(Reply(502))
    scheme.envelope("E1", "D1", program="PENSION")
    for answer in ("not-blocked", "not-paid"):
        scheme.office("run", exit=3)
        scheme.follow_advice(answer)
    scheme.office("run", exit=0)
    assert (scheme.sponsor.blocks, scheme.sponsor_paid()) == ({"BLOCK-1": 0}, ["D1"])
    assert scheme.refusal("outcome", "E1", "not-paid") == "outcome_not_unknown"
    assert scheme.refusal("outcome", "E1", "not-blocked") == "outcome_not_unknown"
    scheme.office("audit", "verify", exit=0)


@pytest.mark.both_databases
def test_only_the_call_in_doubt_is_unknown_and_its_payments_can_go_different_ways(scheme):
    scheme.programs["PENSION"]["batch_size"] = 2
    scheme.sponsor.pay.faults.extend([None, Drop(acted=False)])
    scheme.envelope("E1", "D1", "D2", "D3", "D4", "D5", program="PENSION")
    scheme.run_hourly(2)
    assert list(scheme.statuses("E1").values()) == [
        "disbursed",
        "disbursed",
        "unknown",
        "unknown",
        "resolved",
    ]
    scheme.operate("outcome", "E1", "paid", "--disbursement", "D3")
    assert "1 disbursement (R100.00)" in scheme.office.attention()[0]["text"]
    scheme.operate("outcome", "E1", "not-paid")
    scheme.office("run", exit=0)
    assert scheme.sponsor_paid() == ["D1", "D2", "D4", "D5"]


def test_one_answer_never_stands_for_two_unknown_batches(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.sponsor.pay.faults.extend([Drop(), Drop(acted=False)])
    scheme.create("E1", 2, "200", program="PENSION")
    scheme.add("E1", "D1")
    scheme.add("E1", "D2")
    scheme.office("run", exit=3)
    assert scheme.refusal("outcome", "E1", "not-paid") == "batch_needed"
    scheme.operate("outcome", "E1", "not-paid", "--batch", 2)
    scheme.office("run", exit=3)
    assert scheme.sponsor_paid() == ["D1", "D2"]


@pytest.mark.parametrize("call", ["block", "pay"])
def test_a_call_under_way_is_left_alone_and_is_unknown_once_its_process_has_died(scheme, call):
    office, server = scheme.office, getattr(scheme.sponsor, call)
    server.faults.append(Late(60))
    scheme.envelope("E1", "D1", program="PENSION")
    process = office.start("run")
    wait_until(lambda: server.requests)
    office("run", exit=0)
    process.kill()
    process.wait()
    wait_until(lambda: office("run").exit_code == 3)
    office.wait(hours=1)
    office("run")
    assert (office.attention_kinds(), len(server.requests)) == (["envelope_unknown"], 1)


@pytest.mark.slow
def test_runs_that_race_block_once_and_pay_once(scheme):
    scheme.create("E1", 4, "400", program="PENSION")
    for id in ("D1", "D2", "D3", "D4"):
        scheme.add("E1", id)
    processes = [scheme.office.start("run") for _ in range(3)]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    scheme.office("run", exit=0)
    assert (scheme.sponsor.blocks, sorted(scheme.sponsor_paid())) == (
        {"BLOCK-1": 0},
        ["D1", "D2", "D3", "D4"],
    )


def test_another_currency_is_never_shown_as_rand(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.programs["PENSION"]["currency"] = "usd"
    scheme.sponsor.account = ("9000001", "USD")
    scheme.envelope("E1", "D1", program="PENSION")
    assert "1 payment (USD 100.00)" in scheme.office("run").stdout
    with scheme.office.bridge().ledger.read() as conn:
        (section,) = report_sections(conn, date(2027, 2, 1), date(2027, 2, 28))
        assert [(row["currency"], row["disbursed"]) for row in section.rows] == [("USD", "100.00")]


@pytest.mark.parametrize("call", ["block", "pay"])
def test_a_process_that_lost_its_lock_neither_repeats_nor_takes_back_the_call_of_another(scheme, call):
    office, server = scheme.office, getattr(scheme.sponsor, call)
    job, batch = ("block_funds", 0) if call == "block" else ("disburse", 1)
    server.faults.append(Late(60))
    scheme.envelope("E1", "D1", program="PENSION")
    process = office.start("run")
    wait_until(lambda: server.requests)
    bridge = office.bridge()
    with bridge.ledger.read() as conn:
        step = steps.step_of(conn, find_envelope(conn, "E1").pk, job, batch)
    jobs._attempt(bridge, step)
    jobs._record_failure(bridge, step, Declined("settings", "Its own settings are wrong."))
    jobs._attempt(bridge, step)
    server.release()
    assert process.wait(60) == 0
    assert (len(server.requests), scheme.sponsor_paid()) == (1, ["D1"])


def test_no_call_is_made_that_the_archive_cannot_note(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.envelope("E1", "D1", program="PENSION")
    obstacle = scheme.office.folder / "archive" / "envelope-notes"
    obstacle.touch()
    scheme.run_hourly()
    assert progress(scheme.show("E1")["block"]) == ("FUNDS_BLOCK_FAILURE", 1, "archive")
    obstacle.unlink()
    scheme.run_hourly()
    assert (len(scheme.sponsor.block.requests), scheme.sponsor_paid()) == (1, ["D1"])


def test_rehearsal_is_refused_with_a_bank_beyond_loopback(sqlite_scheme):
    office = sqlite_scheme.office
    office.settings["envelopes"]["programs"]["PENSION"]["pay_url"] = "https://bank.example/pay"
    with pytest.raises(InvalidInput, match="beyond loopback"):
        program_named(office.bridge().settings, "PENSION")


def test_a_token_that_the_mapper_or_the_bank_repeats_is_never_shown(sqlite_scheme, monkeypatch):
    scheme, token = sqlite_scheme, 'zq7/Xw9+Kv2"Lm4'
    monkeypatch.setenv("TEST_TOKEN", token)
    scheme.settings["mapper"]["token_env"] = scheme.programs["PENSION"]["token_env"] = "TEST_TOKEN"
    header = {"status": "rjct", "status_reason_message": f"Bearer {token} has expired"}
    scheme.mapper.faults.append(Reply(200, {"header": header}))
    scheme.sponsor.check.faults.append(Reply(401, {"error_code": token, "error_message": f"No {token}"}))
    scheme.envelope("E1", "D1", program="PENSION")
    shown = scheme.office("run").output + scheme("show", "E1").output
    assert "Kv2" not in shown
    assert "Bearer [token] has expired" in shown


def test_a_host_whose_clock_is_a_little_behind_does_not_use_up_attempts(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.envelope("E1", disbursement("D1", amount="2000.00"), program="PENSION")
    for behind, attempts in [(0, 1), (2, 1), (7200, 2)]:
        scheme.office.wait(seconds=-behind)
        scheme.office("run")
        assert scheme.show("E1")["funds"]["attempts"] == attempts
