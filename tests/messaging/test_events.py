import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from absa_bridge.actors import shell_user
from absa_bridge.ledger.attention import Item, open_item
from absa_bridge.messaging import event_feed, publisher, receivers
from absa_bridge.messaging.tables import cursors
from absa_bridge.simulator.http_server import Drop, Late, Reply, Trickle
from tests.support.office import Office, payment, wait_until
from tests.support.serving import Running


def publish(bridge, *ids):
    with bridge.ledger.write(shell_user()) as tx:
        for id in ids:
            tx.record("thing.done", {"publish": {"id": id}})


def as_shown(office, id):
    return {name: value for name, value in office.payment(id).items() if name not in ("history", "source")}


def test_an_event_shows_the_payment_as_it_was_then(office, hook):
    office.bank.refuse_account("666")
    office.queue(payment("P0"), payment("P1", account_number="666"), payment("P2"))
    then = []
    for step in (
        lambda: office("hold", "P1", "--reason", "Check it"),
        lambda: (office("release", "P1", "--reason", "Checked"), office.exchange()),
        lambda: (office("retry", "P1", "--account-number", "777", "--reason", "Typo"), office.exchange()),
    ):
        step()
        shown = {id: as_shown(office, id) for id in ("P1", "P2")}
        then.append((office.now.isoformat(), shown["P1"]))
        office.wait(days=1)
    hook.add_to(office)
    office("run")

    heard = [event for event in hook.events if event["data"]["id"] == "P1"]
    assert [event["type"] for event in heard] == ["payment.held", "payment.rejected", "payment.accepted"]
    assert [(event["timestamp"], event["data"]) for event in heard] == then
    assert [event["data"] for event in hook.events if event["data"]["id"] == "P2"] == [shown["P2"]]
    assert set(heard[0]) == {"id", "type", "timestamp", "data"}


def test_a_settlement_and_an_unpaid_are_published_with_their_numbers(office, hook):
    hook.add_to(office)
    office.pay(payment("P1"), payment("P2"))
    office.bank.send_statement(office.now.date())
    office("run")
    office.bank.return_payment(office.bank.paid[1], "012")
    office.bank.send_output()
    office("run")

    assert hook.heard()[2:5] == [("P1", "settled"), ("P2", "settled"), ("P2", "rejected")]
    assert [hook.events[2]["data"], hook.events[4]["data"]] == [
        as_shown(office, "P1"),
        as_shown(office, "P2"),
    ]


@pytest.mark.both_databases
def test_new_attention_items_and_marked_events_are_published_and_nothing_else(office, hook):
    hook.add_to(office)
    office.queue(payment("P1"), payment("P2", reference="P1"))
    office("cancel", "P1", "--reason", '{"publish":1}')
    publish(office.bridge(), "T1")
    office("run")

    (item,) = office.attention()
    assert hook.heard() == [
        ("P2", "held"),
        (item["id"], "attention.opened"),
        ("P1", "cancelled"),
        ("T1", "thing.done"),
    ]


def test_a_failure_inside_a_set_resumes_there_with_the_same_id(office, hook, monkeypatch):
    monkeypatch.setattr(event_feed, "BATCH", 3)
    monkeypatch.setattr(event_feed, "WINDOW", 2)
    office.queue(*(payment(f"P{number}") for number in range(9)))
    office("cancel", "P2", "--reason", "Leaves a gap")
    office.exchange()
    hook.add_to(office)
    hook.faults.extend([None] * 5 + [Drop()])
    assert "Webhook 1" in office("run", exit=0).stderr
    office.wait(minutes=1)
    office("run", exit=0)
    office("run", exit=0)

    assert [id for id, _ in hook.heard()] == ["P2", "P0", "P1", "P3", "P4", "P5", "P5", "P6", "P7", "P8"]
    assert hook.events[5] == hook.events[6]
    assert len({event["id"] for event in hook.events}) == 9
    assert [one.headers["webhook-id"] for one in hook.requests] == [one["id"] for one in hook.events]


def test_a_run_killed_during_a_delivery_loses_nothing(office, hook):
    office.pay(payment("P1"), payment("P2"))
    hook.add_to(office)
    hook.faults.append(Late(60))
    process = office.start("run")
    wait_until(lambda: hook.events)
    process.kill()
    process.wait()
    wait_until(lambda: office("run") and len(hook.events) == 3)
    assert [id for id, _ in hook.heard()] == ["P1", "P1", "P2"]


def test_a_failing_receiver_is_left_longer_each_time_and_then_needs_attention(office, hook):
    hook.add_to(office, url=hook.url.replace("//", "//user:hunter2@") + "/hunter2?token=hunter2")
    hook.faults.extend([Reply(500)] * 100)
    office.pay(payment("P1"))
    for _ in range(8):
        office.wait(minutes=3)
        assert office("run", exit=0).output == ""
    office.wait(minutes=4)
    office("run", exit=0)
    assert len(hook.requests) == 9

    office.wait(minutes=2)
    office("run", exit=3)
    (item,) = office.attention()
    assert item["kind"] == "receiver_failing"
    assert "answered 500" in item["text"]
    assert "hunter2" not in item["text"]

    hook.faults.clear()
    office.wait(minutes=5)
    office("run", exit=0)
    assert hook.heard() == [("P1", "accepted"), (item["id"], "attention.opened")]


def test_a_dead_receiver_stops_neither_payments_nor_other_receivers(sqlite_office, hook, dead_address):
    office = sqlite_office
    hook.add_to(office, url=f"http://user:hunter2@{dead_address}/hunter2")
    hook.add_to(office)
    office.queue(payment("P1"))
    office("run")
    office.bank.process()
    result = office("run", exit=0)

    assert "Connection refused" in result.stderr
    assert "hunter2" not in result.output
    assert hook.heard() == [("P1", "accepted")]


def test_a_redirect_is_a_failure_and_is_not_followed(sqlite_office, hook, other_hook):
    hook.add_to(sqlite_office)
    hook.faults.append(Reply(307, headers={"Location": other_hook.url}))
    publish(sqlite_office.bridge(), "T1")
    assert "answered 307" in sqlite_office("run", exit=0).stderr
    assert other_hook.requests == []


def test_a_trickling_receiver_cannot_hold_a_pass(sqlite_office, hook, monkeypatch):
    monkeypatch.setattr(receivers, "ANSWER_SECONDS", 1)
    hook.add_to(sqlite_office)
    hook.faults.append(Trickle(head=True))
    publish(sqlite_office.bridge(), "T1")
    assert "no whole answer within 1 s" in sqlite_office("run", exit=0).stderr


def test_a_pass_ends_in_time_and_the_next_goes_on(sqlite_office, hook, monkeypatch):
    hook.add_to(sqlite_office)
    hook.faults.append(Late(2))
    publish(sqlite_office.bridge(), "T1", "T2")
    with monkeypatch.context() as patch:
        patch.setattr(publisher, "PASS_SECONDS", 2)
        sqlite_office("run")
    assert len(hook.events) == 1
    sqlite_office("run")
    assert [id for id, _ in hook.heard()] == ["T1", "T2"]


def test_a_slow_receiver_delays_no_other_and_two_passes_repeat_nothing(office, hook, other_hook):
    hook.add_to(office)
    other_hook.add_to(office)
    hook.faults.append(Late(60))
    bridge = office.bridge()
    publish(bridge, "T1")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(publisher.deliver_events, bridge)
        wait_until(lambda: hook.events and other_hook.events)
        publish(bridge, "T2")
        wait_until(lambda: len(other_hook.events) == 2)
        publisher.deliver_events(office.bridge())
        assert (len(hook.requests), first.done()) == (1, False)
        hook.release()
    publisher.deliver_events(bridge)
    assert hook.events == other_hook.events


@pytest.mark.slow
def test_watch_tries_again_although_a_rehearsals_clock_stands_still(sqlite_office, hook):
    hook.add_to(sqlite_office)
    hook.faults.append(Reply(503))
    publish(sqlite_office.bridge(), "T1")
    watch = Running(sqlite_office, "watch")
    watch.wait_for("takes events again")
    watch.stop()
    assert hook.heard() == [("T1", "thing.done")]


@pytest.mark.both_databases
def test_since_leaves_out_what_is_older(office, hook):
    bridge = office.bridge()
    publish(bridge, "OLD")
    office.at("2027-02-03T09:30")
    publish(bridge, "NEW")
    hook.add_to(office, since="2027-02-03 09:30")
    office("run")
    assert hook.heard() == [("NEW", "thing.done")]


def test_an_id_is_not_used_again_by_another_ledger_or_after_a_restore(sqlite_office, hook, tmp_path):
    def deliver(office, id):
        bridge = office.bridge()
        publish(bridge, id)
        publisher.deliver_events(bridge)
        bridge.close()

    hook.add_to(sqlite_office)
    sqlite_office("backup", tmp_path / "backup.db")
    deliver(sqlite_office, "T1")
    shutil.copyfile(tmp_path / "backup.db", tmp_path / "ledger.db")
    deliver(sqlite_office, "T2")
    with Office(tmp_path / "other") as other:
        hook.add_to(other)
        deliver(other, "T1")
    assert len({event["id"] for event in hook.events}) == 3


@pytest.mark.parametrize(("value", "complaint"), [("", "is not set"), ("whsec_x", "is not base64")])
def test_a_bad_secret_fails_the_run_and_loses_nothing(sqlite_office, hook, monkeypatch, value, complaint):
    hook.add_to(sqlite_office)
    publish(sqlite_office.bridge(), "T1")
    with monkeypatch.context() as patch:
        patch.setenv("HOOK_SECRET", value)
        assert complaint in sqlite_office("run", exit=1).stderr
    sqlite_office("run", exit=0)
    assert hook.heard() == [("T1", "thing.done")]


def test_nothing_is_kept_without_a_receiver(sqlite_office):
    sqlite_office.pay(payment("P1"))
    bridge = sqlite_office.bridge()
    publisher.deliver_events(bridge)
    with bridge.ledger.read() as conn:
        assert conn.execute(select(cursors)).all() == []


def test_cancellations_and_closed_items_are_events(office, hook):
    hook.add_to(office)
    office.settings["guards"] = {"payment_limit": "10"}
    office.queue(payment("P1"))
    (item,) = office.attention()
    office("cancel", "P1", "--reason", "too much")
    office("run")
    heard = {event["type"]: event["data"] for event in hook.events}
    assert (heard["payment.cancelled"]["id"], heard["payment.cancelled"]["status"]) == ("P1", "cancelled")
    assert heard["attention.closed"] == {"id": item["id"], "kind": "held", "profile": "main"}


def test_an_item_that_a_person_resolves_is_published_as_closed(office, hook):
    hook.add_to(office)
    with office.bridge().ledger.write(shell_user()) as tx:
        open_item(tx, Item("one", "refused_import", "A file was refused."))
    office("resolve", "one", "--reason", "A stray file")
    office("run")
    assert hook.heard() == [("one", "attention.opened"), ("one", "attention.closed")]
