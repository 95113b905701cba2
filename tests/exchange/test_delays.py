"""A person hears of due money that is not going, and an ordinary day stays quiet."""

import json
from contextlib import contextmanager

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import BridgeError
from absa_bridge.ledger.attention import open_items
from absa_bridge.ledger.job_health import record_outcome
from absa_bridge.operations.requests import check_request, submit_requests
from absa_bridge.operations.status import overview
from tests.support.office import payment
from tests.support.serving import request

WAGES = [
    payment(f"P{n}", request="wages", amount="1000.00", account_number=f"6200000000{n}") for n in (1, 2, 3)
]


@contextmanager
def outage(office):
    office.inbox.rename(office.folder / "away")
    yield
    (office.folder / "away").rename(office.inbox)


def run_at(office, time, exit=(0, 1, 3)):
    office.at(f"2027-02-03 {time}")
    office("run", exit=exit)
    return {item["kind"]: item for item in office.attention()}


def stored(office):
    with office.bridge().ledger.read() as conn:
        return {item.kind: item.id for item in open_items(conn)}


def test_outage_on_payday_is_told_before_the_cut_off_and_after_it(office):
    office.queue(*WAGES)
    with outage(office):
        assert not run_at(office, "09:00", exit=1)
        assert not run_at(office, "09:14")
        (first,) = run_at(office, "09:15").values()
        assert (first["kind"], first["severity"]) == ("bank_unreachable", "critical")
        assert (first["count"], first["amount_cents"]) == (3, 300_000)
        assert all(part in first["text"] for part in ("wages", "R3,000.00", "16:00", "bank/out"))
        assert "bank/out" in office("run", "--dry-run").stdout
        assert set(run_at(office, "14:59")) == {"bank_unreachable"}
        near = run_at(office, "15:00")["cut_off_near"]
        assert stored(office) == {"bank_unreachable": first["id"], "cut_off_near": near["id"]}
        assert set(run_at(office, "16:00")) == {"bank_unreachable", "unsent"}
    (missed,) = run_at(office, "17:00").values()
    assert "on Thu 2027-02-04 06:00, dated 2027-02-04" in missed["text"]
    office.at("2027-02-04 06:00")
    office.exchange()
    assert not stored(office)


def test_outage_with_nothing_due_is_a_warning_and_no_good_pass(sqlite_office):
    office = sqlite_office
    office.queue(payment("P1", date="2027-02-10"))
    run_at(office, "09:00")
    worked = office.now
    with outage(office):
        run_at(office, "09:05")
        assert run_at(office, "09:20")["bank_unreachable"]["severity"] == "warning"
    state = overview(office.bridge(), SYSTEM)
    assert (state.last_good_run, state.last_run) == (worked, office.now)


@pytest.mark.parametrize(("code", "kinds"), [("login_refused", 1), ("host_key_changed", 1), ("failed", 0)])
def test_refused_login_and_changed_host_key_count_at_once(sqlite_office, code, kinds):
    record_outcome(
        sqlite_office.bridge().ledger, "exchange main", BridgeError("No.", code=code), sqlite_office.now
    )
    assert sqlite_office.attention_kinds() == ["bank_unreachable"] * kinds


def test_missing_seal_key_is_named_and_the_bank_is_not_blamed(sqlite_office):
    office = sqlite_office
    office.queue(*WAGES)
    key = office.folder / "archive" / ".seal-key"
    away = key.rename(office.folder / "away")
    run_at(office, "09:00", exit=1)
    (item,) = run_at(office, "09:15").values()
    assert (item["title"], item["severity"]) == ("The seal key cannot be used", "critical")
    assert "restore the key" in item["text"]
    assert "The seal key cannot be used." in run_at(office, "15:00")["cut_off_near"]["text"]
    away.rename(key)
    office.exchange()
    assert (len(office.paid()), stored(office)) == (3, {})


def test_failing_job_is_an_item_until_it_is_no_longer_run(sqlite_office):
    office = sqlite_office
    record_outcome(office.bridge().ledger, "payouts", BridgeError("No token."), office.now)
    assert "No token." in run_at(office, "09:15")["job_failing"]["text"]
    assert not run_at(office, "11:01")
    office("run")
    assert not stored(office)


def test_guards_hold_is_critical_near_the_cut_off_and_an_operators_is_not(sqlite_office):
    office = sqlite_office
    office.settings["guards"] = {"payment_limit": 500}
    office("stops", "add", "62000000001", "--reason", "no mandate")
    office.queue(WAGES[1], payment("own"), payment("D1", kind="debit_order"))
    office("hold", "own", "--reason", "query")
    assert set(run_at(office, "14:30")) == {"held"}
    assert run_at(office, "15:00")["cut_off_near"]["count"] == 1
    office("release", "P2", "--reason", "checked")
    office.exchange()
    assert set(run_at(office, "16:30")) == {"held"}


def test_missing_approval_is_critical_near_the_cut_off(sqlite_office):
    office = sqlite_office
    office.settings["approvals"] = [{"above": 0, "approvers": 1}]
    office.queue(*WAGES)
    assert "cut_off_near" not in run_at(office, "14:59")
    near = run_at(office, "15:00")["cut_off_near"]
    assert (near["count"], near["severity"]) == (3, "critical")
    assert "approval" in near["text"]


def test_missing_reply_near_the_cut_off_names_those_behind_it(sqlite_office):
    office = sqlite_office
    office.queue(payment("first"))
    run_at(office, "14:50")
    office.queue(*WAGES)
    assert not run_at(office, "15:04")
    assert run_at(office, "15:05")["cut_off_near"]["count"] == 3
    overdue = run_at(office, "15:50")["reply_overdue"]
    assert (overdue["count"], overdue["amount_cents"]) == (1, 1999)
    assert "1 payment (R19.99)" in overdue["text"]


def test_rejection_after_the_cut_off_says_when_the_rest_go(sqlite_office):
    office = sqlite_office
    office.at("2027-02-03 15:55")
    office.queue(*WAGES)
    office("run")
    office.bank.refuse_account("62000000001")
    office.bank.process()
    items = run_at(office, "16:02")
    assert {kind: item["count"] for kind, item in items.items()} == {"unsent": 2, "owed": 1}
    assert "Thu 2027-02-04 06:00" in items["unsent"]["text"]


def test_payments_that_come_at_or_after_the_cut_off_are_tomorrows(sqlite_office):
    office = sqlite_office
    office.queue(WAGES[0])
    office("hold", "P1", "--reason", "query")
    office.at("2027-02-03 16:00")
    office.queue(WAGES[1])
    office.at("2027-02-03 17:00")
    office("release", "P1", "--reason", "answered")
    assert not run_at(office, "23:00")


def test_file_that_was_told_it_leaves_today_is_late_if_it_does_not(office):
    office.at("2027-02-03 15:50")
    office.queue(payment("first"))
    office("run")
    office.at("2027-02-03 15:52")
    assert "Leaves on Wed 2027-02-03" in office.queue(*WAGES).stdout
    # A program's steady stream always has some that come too late for the last file.
    bridge = office.bridge()
    submit_requests(bridge, [check_request(bridge, SYSTEM, json.dumps(request("R", "R1")).encode())], "rest")
    office.at("2027-02-03 16:01")
    office.queue(payment("later", amount="4"))
    office.bank.process()
    assert not run_at(office, "16:06")
    for time in ("16:07", "23:00"):
        (missed,) = run_at(office, time).values()
        assert (missed["kind"], missed["count"], missed["subject"]["requests"]) == ("unsent", 3, ["wages"])
    office.at("2027-02-04 06:00")
    office.exchange()
    assert not stored(office)


@pytest.mark.both_databases
def test_only_those_that_had_their_chance_are_late(office):
    for time, row in zip(("09:00", "16:30", "16:55"), WAGES, strict=True):
        office.at(f"2027-02-03 {time}")
        office.queue(row | {"request": row["id"]})
    office.at("2027-02-03 17:00")
    (item,) = office.attention()
    assert (item["kind"], item["subject"]["requests"]) == ("unsent", ["P1"])
    office.at("2027-02-04 06:00")
    today = office.state()["services"]["eft"]["today"]
    assert {name: part["amount_cents"] for name, part in today.items()} == {
        "due": 200_000,
        "sent": 0,
        "late": 100_000,
    }
    office.exchange()
    assert office.state()["services"]["eft"]["today"]["sent"] == {"payments": 3, "amount_cents": 300_000}
    assert office.json("status")["amounts_cents"]["accepted"] == 300_000
    assert "R3,000.00" in office("status", exit=0).stdout


def test_mondays_debit_orders_are_not_late_for_missing_saturday(sqlite_office):
    office = sqlite_office
    office.queue(payment("D1", kind="debit_order", date="2027-02-08"))
    office.at("2027-02-06 12:00")
    office("run", exit=0)
    office.at("2027-02-08 14:00")
    assert office.attention_kinds() == ["unsent"]


def test_two_open_hours_without_a_run_show_in_status(sqlite_office):
    office = sqlite_office
    office.at("2027-02-02 18:00")
    office.queue(*WAGES)
    office("run")
    office.at("2027-02-03 07:59")
    assert office.attention() == []
    office.at("2027-02-03 08:00")
    assert office.attention_kinds() == ["not_running"]
    office.at("2027-02-04 08:00")
    (missed,) = office.attention()
    assert (missed["kind"], "since Tue 2027-02-02 18:00" in missed["text"]) == ("unsent", True)
    office("run", exit=0)
