import os
import signal
from contextlib import suppress

import pytest

from absa_bridge import extras
from absa_bridge.envelopes import jobs
from absa_bridge.settings.envelopes import JOBS
from absa_bridge.simulator.http_server import Late
from tests.envelopes.helpers import scheme_of
from tests.support.office import Office, profile, wait_until
from tests.support.servers import RedisServer, import_client
from tests.support.serving import Running


class Cluster:
    """Beat and workers as real processes, each the leader of a group that has its children too."""

    def __init__(self, scheme):
        self.scheme = scheme
        self.folder = scheme.office.folder / "cwd"
        self.folder.mkdir()
        self.started = []

    def start(self, *arguments):
        running = Running(self.scheme.office, *arguments, start_new_session=True, cwd=self.folder)
        self.started.append(running)
        running.wait_for("SIGTERM")
        return running

    def worker(self):
        return self.start("worker", "--concurrency", 1)

    def kill(self, running):
        with suppress(ProcessLookupError):
            os.killpg(running.process.pid, signal.SIGKILL)
        running.process.wait()


@pytest.fixture
def cluster(tmp_path, postgres_ledger, redis_url):
    import_client("celery")
    with Office(tmp_path, postgres_ledger) as office, scheme_of(office) as scheme:
        office.settings |= {"celery": {"broker_url": redis_url}, "watch": {"poll": "1s"}}
        cluster = Cluster(scheme)
        yield cluster
        for running in cluster.started:
            if running.process.returncode is None:
                cluster.kill(running)


@pytest.mark.slow
def test_beat_and_two_workers_pay_each_once_although_one_is_killed_during_a_payment(cluster):
    scheme, office = cluster.scheme, cluster.scheme.office
    scheme.sponsor.pay.faults.append(Late(120))
    scheme.fund(200)
    office("run")
    scheme.envelope("E1", "D1", program="PENSION")
    office("run")
    assert scheme.mapper.requests == []

    beat, doomed = cluster.start("beat"), cluster.worker()
    wait_until(lambda: scheme.sponsor.pay.requests)
    survivor = cluster.worker()
    scheme.envelope("E2", "D2", "D3")
    wait_until(office.bank.process)
    assert office.attention() == []
    cluster.kill(doomed)
    scheme.envelope("E3", "D4", program="PENSION")
    wait_until(lambda: office.attention_kinds() == ["envelope_unknown"])
    wait_until(lambda: scheme.statuses("E2") == {"D2": "accepted", "D3": "accepted"})
    wait_until(lambda: scheme.statuses("E3") == {"D4": "disbursed"})
    scheme.follow_advice(" paid ")
    beat.stop()
    survivor.stop()

    assert (office.paid(), scheme.sponsor_paid(), len(scheme.sponsor.blocks)) == (
        ["D2", "D3"],
        ["D1", "D4"],
        2,
    )
    assert "Traceback" not in beat.output() + survivor.output()
    assert list(cluster.folder.iterdir()) == []
    office("audit", "verify", exit=0)


@pytest.mark.slow
def test_work_that_is_safe_to_repeat_is_taken_over_from_a_killed_worker(cluster):
    scheme = cluster.scheme
    scheme.mapper.faults.append(Late(120))
    scheme.envelope("E1", "D1", program="PENSION")
    cluster.start("beat")
    doomed = cluster.worker()
    wait_until(lambda: scheme.mapper.requests)
    cluster.worker()
    cluster.kill(doomed)
    wait_until(lambda: scheme.statuses("E1") == {"D1": "disbursed"})
    assert (scheme.sponsor_paid(), scheme.office.attention()) == (["D1"], [])


@pytest.mark.slow
def test_a_task_delivered_many_times_to_two_workers_acts_once(cluster):
    from absa_bridge.jobs.celery_app import make_app

    scheme = cluster.scheme
    scheme.envelope("E1", "D1", program="PENSION")
    running = [cluster.worker(), cluster.worker()]
    bridge = scheme.office.bridge()
    servers = [scheme.mapper, scheme.sponsor.check, scheme.sponsor.block, scheme.sponsor.pay]
    with make_app(bridge.settings) as app:
        for job, server in zip(JOBS, servers, strict=True):
            server.faults.append(Late(0.5))
            (key,) = wait_until(lambda job=job: jobs.due(bridge, job))
            for _ in range(6):
                app.send_task("absa_bridge.envelopes.step", (job, key))
        wait_until(lambda: scheme.statuses("E1") == {"D1": "disbursed"})
    for worker in running:
        worker.stop()
    assert [len(server.requests) for server in servers] == [1, 1, 1, 1]


def test_beat_schedules_each_profile_and_whatever_else_the_settings_ask_for(sqlite_office):
    import_client("celery")
    from absa_bridge.jobs.celery_app import make_app

    settings = sqlite_office.settings
    settings["profiles"]["other"] = profile("07002", "other")
    settings["celery"] = {"broker_url": "memory://"}
    least = {"exchange main", "exchange other", "attention"}
    assert set(make_app(sqlite_office.bridge().settings).conf.beat_schedule) == least
    with scheme_of(sqlite_office) as scheme:
        scheme.programs["GRANT"]["profile"] = "main"
        settings["payouts"] = {"base_url": scheme.mapper.url, "api_key_env": "KEY"}
        settings["webhooks"] = [{"url": scheme.mapper.url, "secret_env": "SECRET"}]
        app = make_app(sqlite_office.bridge().settings)
    producers = {f"envelopes.produce {job}" for job in JOBS}
    assert set(app.conf.beat_schedule) == least | producers | {"envelopes.trouble", "payouts", "events"}
    assert all(entry["task"] in app.tasks for entry in app.conf.beat_schedule.values())


@pytest.mark.parametrize("command", ["beat", "worker"])
def test_a_missing_broker_or_extra_is_named(sqlite_office, monkeypatch, command):
    import_client("celery")
    assert sqlite_office.refusal(command) == "no_broker"
    sqlite_office.settings["celery"] = {"broker_url": "pigeon://"}
    assert sqlite_office.refusal(command) == "bad_broker"
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert 'needs the extra "celery"' in sqlite_office(command, exit=1).stderr


@pytest.mark.slow
def test_beat_and_a_worker_outlive_a_broker_that_restarts_empty(cluster):
    scheme = cluster.scheme
    with RedisServer() as broker:
        scheme.office.settings["celery"]["broker_url"] = broker.url
        scheme.envelope("E1", "D1", program="PENSION")
        beat, worker = cluster.start("beat"), cluster.worker()
        wait_until(lambda: scheme.mapper.requests)
        broker.stop()
        for running in (beat, worker):
            running.wait_for("(?i)connect")
        scheme.envelope("E2", "D2", program="PENSION")
        broker.start()
        wait_until(lambda: sorted(scheme.sponsor_paid()) == ["D1", "D2"])
        assert "Traceback" not in beat.output() + worker.output()


@pytest.mark.slow
def test_a_worker_whose_task_ends_while_the_broker_is_down_goes_on(cluster):
    scheme = cluster.scheme
    with RedisServer() as broker:
        scheme.office.settings["celery"]["broker_url"] = broker.url
        scheme.sponsor.pay.faults.append(Late(2))
        scheme.envelope("E1", "D1", program="PENSION")
        cluster.start("beat")
        worker = cluster.worker()
        wait_until(lambda: scheme.sponsor.pay.requests)
        broker.stop()
        worker.wait_for("Couldn't ack")
        scheme.envelope("E2", "D2", program="PENSION")
        broker.start()
        wait_until(lambda: scheme.sponsor_paid() == ["D1", "D2"])
        assert "Traceback" not in worker.output()
