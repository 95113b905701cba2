"""Each test is judged by what the bank's server created."""

import socket
import threading

import pytest

from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.journal import idempotency_key
from absa_bridge.payouts import bank_client, jobs
from absa_bridge.settings.payouts import Payouts
from absa_bridge.simulator.http_server import Drop, Garbage, Late, Reply, Trickle
from tests.payouts.helpers import API_KEY, IBAN, payout
from tests.support.office import wait_until


@pytest.mark.both_databases
def test_each_payout_is_sent_once_in_order_and_keeps_the_banks_id(desk):
    desk.queue("B", payout("A", amount_cents=500, currency="JPY", reference='Für "Zoë"'))
    assert "Sent 2 payouts." in desk.run().stdout
    desk.run()
    assert [request.json() for request in desk.bank.requests] == [
        {"iban": IBAN, "amount": 1999, "currency": "EUR", "reference": "B"},
        {"iban": IBAN, "amount": 500, "currency": "JPY", "reference": 'Für "Zoë"'},
    ]
    assert [(one["status"], one["bank_ref"]) for one in desk.payouts().values()] == [
        ("sent", one.id) for one in desk.bank.created
    ]
    desk.office("audit", "verify", exit=0)


@pytest.mark.slow
def test_an_answer_after_five_seconds_is_asked_for_again_and_pays_once(sqlite_desk):
    sqlite_desk.queue("A")
    sqlite_desk.bank.faults.append(Late(120))
    assert "within 5 s" in sqlite_desk.run().stderr
    assert (sqlite_desk.paid(), len(sqlite_desk.keys())) == (["A"], 2)
    assert sqlite_desk.payouts()["A"]["bank_ref"] == sqlite_desk.bank.created[0].id


@pytest.mark.parametrize(
    "fault",
    [
        Drop(),
        Drop(acted=False),
        Trickle(1),
        Garbage(),
        Garbage(b"{}", 201),
        Garbage(b'{"id": null}', 201),
        Garbage(b'{"id": ""}', 201),
        Garbage(b'{"id": "a\\u0000"}', 201),
        Garbage(b"[1]", 201),
        Garbage(b"\x00\r\n\r\n", None),
    ],
)
def test_an_attempt_with_no_usable_answer_is_repeated_with_the_same_key(sqlite_desk, monkeypatch, fault):
    monkeypatch.setattr(bank_client, "ATTEMPT_SECONDS", 2)
    sqlite_desk.queue("A")
    sqlite_desk.bank.faults.append(fault)
    sqlite_desk.run()
    first, second = sqlite_desk.keys()
    assert first == second
    assert sqlite_desk.paid() == ["A"]
    assert sqlite_desk.payouts()["A"]["bank_ref"] == "po_000001"


def test_after_three_attempts_the_others_go_and_a_later_run_pays_nothing_twice(desk):
    desk.queue("A", "B")
    desk.bank.faults.extend([Drop()] * 3)
    assert "Payout A" in desk.run(exit=1).stderr
    assert (desk.statuses(), len(desk.keys())) == ({"A": "pending", "B": "sent"}, 4)
    desk.office.wait(hours=1)
    desk.run()
    assert (desk.statuses(), desk.paid()) == ({"A": "sent", "B": "sent"}, ["A", "B"])


class Pauses(threading.Event):
    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)
        return False


def test_a_refused_connection_gets_three_attempts_with_pauses_and_leaves_no_doubt(sqlite_desk, real_timing):
    office, settings = sqlite_desk.office, sqlite_desk.office.settings["payouts"]
    sqlite_desk.queue("A")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings["base_url"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        bridge = office.bridge()
        bridge.stopping = Pauses()
        jobs.run_now(bridge)
    assert bridge.stopping.seconds == [1, 2]
    found = sqlite_desk.payouts()["A"]
    assert (found["status"], found["attempts"], found["unanswered"]) == ("pending", 3, False)
    settings["base_url"] = sqlite_desk.bank.url + "/"
    sqlite_desk.run()
    assert sqlite_desk.paid() == ["A"]


@pytest.mark.parametrize(
    ("status", "doubt"), [(422, False), (429, False), (500, False), (503, False), (504, True), (303, True)]
)
def test_an_error_status_waits_for_the_next_run_and_stops_no_other(sqlite_desk, status, doubt):
    sqlite_desk.queue("A", "B")
    sqlite_desk.bank.faults.append(Reply(status, {"error": "not today"}))
    assert "not today" in sqlite_desk.run(exit=1).stderr
    assert (sqlite_desk.paid(), len(sqlite_desk.keys())) == (["B"], 2)
    assert sqlite_desk.payouts()["A"]["unanswered"] is doubt
    sqlite_desk.run()
    assert sqlite_desk.paid() == ["B", "A"]


def test_a_crash_after_the_banks_answer_pays_once(desk):
    desk.queue("A")
    script = desk.office.folder / "crash.py"
    script.write_text(
        "import os\n"
        "from absa_bridge.commands.app import main\n"
        "from absa_bridge.payouts import bank_calls\n"
        "bank_calls._mark_sent = lambda *_: os.kill(os.getpid(), 9)\n"
        "main()\n"
    )
    assert desk.office.start("run", script=script).wait(120) == -9
    assert (desk.paid(), desk.statuses()) == (["A"], {"A": "pending"})
    assert desk.payouts()["A"]["unanswered"]
    # The killed run did not use up the hour. PostgreSQL takes a moment to drop its lock.
    wait_until(lambda: desk.office("run") and desk.statuses() == {"A": "sent"})
    assert desk.paid() == ["A"]
    assert desk.payouts()["A"]["bank_ref"] == desk.bank.created[0].id


def test_a_second_run_leaves_the_work_to_the_first_and_an_operator_cannot_race_it(desk, monkeypatch):
    monkeypatch.setattr(bank_client, "ATTEMPT_SECONDS", 200)
    desk.queue("A", "B", "C")
    desk.bank.faults.append(Late(200))
    first = threading.Thread(target=jobs.run_now, args=(desk.office.bridge(),))
    first.start()
    wait_until(desk.keys)
    assert "Another run" in desk.office.start("payouts", "run").communicate(timeout=120)[0]
    desk.office("run", exit=0)
    assert desk.office.refusal("payouts", "not-paid", "A", "--reason", "mistake") == "being_sent"
    desk.office("payouts", "not-paid", "B", "--reason", "mistake", exit=0)
    desk.bank.release()
    first.join()
    assert (desk.paid(), len(desk.keys())) == (["A", "C"], 2)


def test_run_sends_once_an_hour_and_payouts_run_at_once(desk):
    desk.queue("A")
    desk.office("run", exit=0)
    desk.queue("B")
    desk.office.wait(minutes=59)
    desk.office("run", exit=0)
    assert desk.paid() == ["A"]
    desk.run()
    desk.queue("C")
    desk.office.wait(minutes=1)
    desk.office("run", exit=0)
    assert desk.paid() == ["A", "B", "C"]


def while_serving(desk, action):
    """Does this whenever the bank acts on a request."""
    create = desk.bank.handler

    def handler(request):
        action()
        return create(request)

    desk.bank.handler = handler


def test_the_hour_counts_from_the_start_of_a_slow_run(sqlite_desk):
    office = sqlite_desk.office
    while_serving(sqlite_desk, lambda: office.wait(minutes=30))
    sqlite_desk.queue("A")
    jobs.run_due(office.bridge())
    sqlite_desk.queue("B")
    office.wait(minutes=30)
    jobs.run_due(office.bridge())
    assert sqlite_desk.paid() == ["A", "B"]


def test_a_stopped_run_finishes_its_attempt_and_the_next_carries_on(sqlite_desk):
    sqlite_desk.queue("A", "B")
    bridge = sqlite_desk.office.bridge()
    while_serving(sqlite_desk, bridge.stopping.set)
    jobs.run_due(bridge)
    assert sqlite_desk.statuses() == {"A": "sent", "B": "pending"}
    sqlite_desk.office("run")
    assert sqlite_desk.paid() == ["A", "B"]


def test_watch_sends_payouts(sqlite_desk):
    sqlite_desk.queue("A")
    watcher = sqlite_desk.office.start("watch")
    wait_until(sqlite_desk.paid)
    watcher.terminate()
    assert watcher.wait(60) == 0
    assert sqlite_desk.statuses() == {"A": "sent"}


def test_a_payout_goes_until_its_24_hours_are_up(desk):
    desk.queue("old")
    desk.office.wait(seconds=1)
    desk.queue("young")
    desk.office.wait(hours=24, seconds=-2)
    assert desk.office.attention() == []
    desk.office.wait(seconds=1)
    assert "1 item" in desk.run(exit=0).stdout
    assert (desk.paid(), desk.statuses()) == (["young"], {"old": "pending", "young": "sent"})
    assert "Payout old" in desk.item()
    desk.office("run", exit=3)


def test_the_24_hours_are_checked_before_every_attempt(sqlite_desk):
    sqlite_desk.queue("A", "B")
    sqlite_desk.office.wait(hours=24, seconds=-1)
    sqlite_desk.bank.faults.append(Drop())
    while_serving(sqlite_desk, lambda: sqlite_desk.office.wait(seconds=1))
    jobs.run_now(sqlite_desk.office.bridge())
    assert (sqlite_desk.paid(), len(sqlite_desk.keys())) == (["A"], 1)


def test_the_key_is_the_same_in_every_version():
    assert (
        idempotency_key("ledger", "A") == "972b459080dea15ab6c28f125493cdd73b4d1f3dc9cc71eece4e20dbfd136075"
    )


@pytest.mark.parametrize("key", ["", f"{API_KEY}\n", f"{API_KEY} é"])
def test_a_missing_or_broken_key_is_named_but_not_shown(sqlite_desk, monkeypatch, key):
    sqlite_desk.queue("A")
    monkeypatch.setenv("PAYOUTS_API_KEY", key)
    for result in (sqlite_desk.run(exit=1), sqlite_desk.office("run", exit=1)):
        assert "PAYOUTS_API_KEY" in result.stderr
        assert API_KEY not in result.output
    assert sqlite_desk.payouts()["A"]["attempts"] == 0


@pytest.mark.parametrize("echo", [API_KEY, API_KEY.replace("/", "\\/"), API_KEY[:12], "x" * 130 + API_KEY])
def test_a_key_or_iban_that_the_bank_repeats_is_never_shown(sqlite_desk, echo):
    sqlite_desk.queue("A")
    body = f"No access to {IBAN} (DE89 3704 0044 0532 0130 00) for \x1b[2J {echo}"
    sqlite_desk.bank.faults.append(Reply(401, body.encode()))
    shown = sqlite_desk.run(exit=1).output
    sqlite_desk.office.wait(hours=24)
    shown += sqlite_desk.item() + sqlite_desk.office("payouts", "list").output
    assert "No access to ****3000 (****3000)" in shown
    assert IBAN not in shown
    assert "Xw9" not in shown + str(sqlite_desk.events())


def test_a_rehearsal_is_refused_with_a_bank_beyond_loopback():
    settings = Payouts(base_url="https://bank.invalid", api_key_env="KEY")
    bank_client.check_address(settings, rehearsal=False)
    with pytest.raises(InvalidInput, match="rehearsal"):
        bank_client.check_address(settings, rehearsal=True)


@pytest.mark.parametrize(
    "wrong", [{"base_url": "http://me:pass-word@127.0.0.1"}, {"api_key_env": "pass-word"}]
)
def test_a_secret_in_the_settings_is_refused_and_not_shown(sqlite_desk, wrong):
    sqlite_desk.office.settings["payouts"] |= wrong
    error = sqlite_desk.office("payouts", "list", exit=1).stderr
    assert next(iter(wrong)) in error
    assert "pass-word" not in error
