import json
import signal
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.ledger.attention import Item, close_item, open_item
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.messaging.alert_wording import safe
from absa_bridge.simulator.http_server import JsonServer, Late, Reply
from tests.support.mail import MailServer
from tests.support.office import Office, payment, wait_until
from tests.support.servers import HOST, OpenSshServer
from tests.support.serving import Running

REFUSED = "A dropped file was refused"


def add_receiver(office, monkeypatch, url, name="TREASURY", **options):
    monkeypatch.setenv(name, url)
    office.settings.setdefault("alerts", []).append({"url_env": name, **options})


def raise_item(office, id, severity=None, text="Something happened."):
    with office.bridge().ledger.write(SYSTEM) as tx:
        open_item(tx, Item(id, "refused_import", text, own_severity=severity))


def end_item(office, id):
    with office.bridge().ledger.write(SYSTEM) as tx:
        close_item(tx, id)


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture
def web():
    with JsonServer(lambda request: Reply(200)) as server:
        yield server


def test_mail_arrives_before_the_cut_off_when_the_sftp_server_stops_on_payday(
    sqlite_office, mail, monkeypatch
):
    office = sqlite_office
    add_receiver(office, monkeypatch, mail.url, severity="critical")
    with OpenSshServer() as server:
        office.profile["transport"] = {
            **{"kind": "sftp", "host": server.host, "port": server.port, "user": server.user},
            **{"key_file": str(server.key_file), "known_hosts": str(server.known_hosts)},
            **{"outbox": str(office.outbox), "inbox": str(office.inbox)},
        }
        office.queue(
            *(payment(f"E{n}", amount="4000000", date="2027-02-25", request="Payroll") for n in (1, 2))
        )
        office("run", exit=0)
        server.stop()
        for moment in ("06:00", "06:10"):
            office.at(f"2027-02-25T{moment}")
            office("run", exit=1)
        assert mail.take() == []

        office.at("2027-02-25T06:15")
        office("run", exit=1)
        (alert,) = mail.take()
        assert alert["subject"].startswith("CRITICAL")
        assert [
            fact for fact in ("Payroll", "R8,000,000.00", "16:00") if fact not in alert.get_content()
        ] == []

        server.start()
        office.at("2027-02-25T06:30")
        office.exchange()
    assert [subject[:6] for subject in mail.subjects()] == ["CLOSED"]
    assert office.paid() == ["E1", "E2"]


@pytest.mark.both_databases
def test_items_share_a_message_and_only_critical_ones_are_repeated_each_hour(office, mail, monkeypatch):
    add_receiver(office, monkeypatch, mail.url)
    raise_item(office, "mild")
    raise_item(office, "grave", Severity.CRITICAL)
    heard = []
    for minutes in (0, 59, 1, 1):
        office.wait(minutes=minutes)
        office("run")
        heard.append(mail.subjects())
    assert heard == [[f"CRITICAL: {REFUSED}, and 1 more"], [], [f"STILL CRITICAL: {REFUSED}"], []]
    end_item(office, "grave")
    office("resolve", "mild", "--reason", "Dealt with")
    office("run")
    office("run")
    assert mail.subjects() == [f"CLOSED: {REFUSED}, and 1 more"]


def test_item_that_becomes_critical_reaches_those_who_take_only_critical(sqlite_office, mail, monkeypatch):
    add_receiver(sqlite_office, monkeypatch, mail.url)
    add_receiver(sqlite_office, monkeypatch, mail.url.replace("treasury", "cfo"), "CFO", severity="Critical")
    for severity, told in ((None, ["treasury"]), (Severity.CRITICAL, ["treasury", "cfo"])):
        raise_item(sqlite_office, "one", severity)
        sqlite_office("run")
        assert [one["to"].addresses[0].username for one in mail.take()] == told


def test_alert_that_cannot_be_sent_delays_no_payment_and_is_tried_again(sqlite_office, monkeypatch):
    office, mail = sqlite_office, MailServer()
    add_receiver(office, monkeypatch, mail.url)
    raise_item(office, "brief")
    office.queue(payment("P1"))
    assert "The alert to TREASURY was not sent" in office("run", exit=3).stderr
    assert office.statuses() == {"P1": "submitted"}
    office.wait(minutes=2)
    assert office("run").stderr
    end_item(office, "brief")
    with mail:
        office.wait(minutes=1)
        office("run")
        assert mail.take() == []
        office.wait(minutes=1)
        office("run")
    assert mail.subjects() == [f"CLOSED: {REFUSED}"]


@pytest.mark.slow
def test_run_that_is_killed_while_it_sends_loses_no_alert(sqlite_office, web, monkeypatch):
    add_receiver(sqlite_office, monkeypatch, web.url.replace("http", "json"))
    raise_item(sqlite_office, "one")
    web.faults.append(Late(60))
    process = sqlite_office.start("run")
    wait_until(lambda: web.requests)
    process.kill()
    process.wait()
    sqlite_office("run")
    assert [json.loads(one.body)["title"] for one in web.requests] == [f"WARNING: {REFUSED}"] * 2


@pytest.mark.slow
def test_watch_sends_alerts(sqlite_office, mail, monkeypatch):
    add_receiver(sqlite_office, monkeypatch, mail.url)
    raise_item(sqlite_office, "one")
    process = sqlite_office.start("watch")
    assert wait_until(mail.subjects) == [f"WARNING: {REFUSED}"]
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0


@pytest.mark.slow
def test_celery_sends_alerts(tmp_path, postgres_ledger, redis_url, mail, monkeypatch):
    with Office(tmp_path, postgres_ledger) as office:
        office.settings |= {"celery": {"broker_url": redis_url}, "watch": {"poll": "1s"}}
        add_receiver(office, monkeypatch, mail.url)
        raise_item(office, "one")
        processes = [Running(office, "worker", "--concurrency", 1), Running(office, "beat")]
        try:
            assert wait_until(mail.subjects) == [f"WARNING: {REFUSED}"]
        finally:
            for process in processes:
                process.stop()


def test_payees_text_stays_text_and_an_alert_links_to_its_item(sqlite_office, mail, monkeypatch):
    add_receiver(sqlite_office, monkeypatch, mail.url + "&format=html")
    sqlite_office.settings["console_url"] = "https://pay.example.com/"
    raise_item(sqlite_office, "one", text="<b>Botha</b> & Co\r\nCc: other@example.com, account 62000000001")
    sqlite_office("run")
    (alert,) = mail.take()
    page = alert.get_body(["html"]).get_content()
    assert "&lt;b&gt;Botha" in page
    assert "****0001" in page
    assert "62000000001" not in page
    assert "https://pay.example.com/attention/one" in page
    assert alert["cc"] is None


def test_url_in_an_items_text_keeps_only_its_host():
    assert (
        safe("At https://me:pw@example.com/hook/token?key=1 it failed") == "At https://example.com it failed"
    )


def test_digest_comes_once_a_day_from_its_time(office, mail, monkeypatch):
    office.pay(payment("P1"))
    office.queue(
        payment("P2", amount="5", date="2027-02-04"),
        payment("P3", amount="7", date="2027-02-04"),
        payment("P4", amount="9", date="2027-02-05"),
    )
    office("hold", "P3", "--reason", "Query")
    add_receiver(office, monkeypatch, mail.url, digest="07:00", severity="critical")
    raise_item(office, "mild")
    office.at("2027-02-04T06:59")
    office("run")
    assert mail.take() == []
    office.wait(minutes=1)
    office("run")
    office("run")
    (digest,) = mail.take()
    assert digest.get_content().splitlines()[:8] == [
        "Went yesterday:",
        "main: 1 EFT (R19.99) accepted",
        "",
        "Due today:",
        "main: 1 EFT (R7.00) held",
        "main: 1 EFT (R5.00) sent, and not yet answered",
        "",
        "Open: 1 item.",
    ]


def test_digest_has_a_dated_retry_only_on_its_day(sqlite_office, mail, monkeypatch):
    office = sqlite_office
    office.bank.refuse_account("666")
    office.pay(payment("P1", account_number="666"))
    office("retry", "P1", "--date", "2027-02-10", "--reason", "The account opens then")
    add_receiver(office, monkeypatch, mail.url, digest="05:00")
    for day, due in (("04", "Due today: nothing."), ("10", "1 EFT (R19.99) still to go")):
        office.at(f"2027-02-{day} 05:00")
        office("run")
        assert due in mail.take()[-1].get_content()


@pytest.fixture
def beats(monkeypatch):
    """The path of each GET that a monitor got."""
    paths = []

    class Monitor(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer((HOST, 0), Monitor) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        monkeypatch.setenv("HEARTBEAT", f"http://{HOST}:{server.server_port}/ping")
        yield paths
        server.shutdown()


def test_heartbeat_follows_only_a_pass_that_worked(sqlite_office, beats):
    sqlite_office.settings["heartbeat"] = {"url_env": "HEARTBEAT"}
    sqlite_office("run", exit=0)
    sqlite_office.inbox.rmdir()
    sqlite_office("run", exit=1)
    assert beats == ["/ping"]


def test_alerts_test_tries_every_receiver_and_shows_no_secret(sqlite_office, mail, dead_address, monkeypatch):
    assert sqlite_office.refusal("alerts", "test") == "no_alerts"
    add_receiver(sqlite_office, monkeypatch, f"json://me:s3cret@{dead_address}/s3cret", "DOWN")
    add_receiver(sqlite_office, monkeypatch, "nothing://s3cret", "WRONG")
    add_receiver(sqlite_office, monkeypatch, mail.url)
    result = sqlite_office("alerts", "test", exit=1)
    assert mail.subjects() == ["Test alert"]
    assert "The alert to DOWN was not sent. A Connection error" in result.stderr
    assert "WRONG does not hold one Apprise URL" in result.stderr
    assert "s3cret" not in result.output


@pytest.mark.parametrize(("longest", "parts"), [(160, 1), (600, 2)])
def test_long_alert_is_cut_for_sms_and_split_for_chat(sqlite_office, web, monkeypatch, longest, parts):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", longest)
    add_receiver(sqlite_office, monkeypatch, web.url.replace("http", "json"))
    raise_item(sqlite_office, "one", text="word " * 180)
    sqlite_office("run")
    assert [len(json.loads(one.body)["message"]) <= longest for one in web.requests] == [True] * parts
