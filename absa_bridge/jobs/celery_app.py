"""The same jobs under Celery: beat's schedule, and the workers' tasks.

The ledger is the only record of what is to do, and the broker carries no more than hints to look. So a task
that is lost is produced again at the next tick, and one that is repeated finds nothing to do.
"""

import logging
import os
import ssl
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from functools import cache, partial
from typing import Any

from celery import Celery
from sqlalchemy import select

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import jobs as envelopes
from absa_bridge.errors import InvalidInput, describe
from absa_bridge.jobs.job_list import Job, Runner, jobs_for
from absa_bridge.jobs.runner import attempt
from absa_bridge.ledger.tables import meta
from absa_bridge.settings.envelopes import JOBS
from absa_bridge.settings.envelopes import Job as EnvelopeJob
from absa_bridge.settings.model import Settings

# Tasks pile up while no worker runs. Old ones are dropped, with room for hosts' clocks to differ.
SHORTEST_EXPIRY = timedelta(minutes=10)
PRODUCE, STEP = "envelopes.produce", "envelopes.step"
REDIS_SETTINGS = {
    # Without these, kombu waits for ever on a Redis that has gone silent.
    "broker_transport_options": {
        "socket_timeout": 30,
        "socket_connect_timeout": 10,
        "socket_keepalive": True,
    },
    # An acknowledgement that fails in an outage keeps its place under a prefetch limit, and a worker with no
    # place left never reads from Redis again. So free processes are the only limit.
    "worker_prefetch_multiplier": 0,
    "worker_disable_prefetch": True,
}

log = logging.getLogger(__name__)


def make_app(settings: Settings) -> Celery:
    if settings.celery is None:
        raise InvalidInput(
            "The settings have no broker. Add `celery: {broker_url: redis://HOST:6379/0}`.", code="no_broker"
        )
    app = Celery("absa-bridge", broker=settings.celery.broker_url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        # With both, a process that is busy keeps no further task from an idle one.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_redirect_stdouts=False,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        result_expires=None,
        beat_schedule={},
        # In memory, so that beat leaves no file. The ledger has the times that matter.
        beat_scheduler="celery.beat:Scheduler",
    )
    # The variable CELERY_BROKER_URL may have replaced ours.
    scheme = str(app.conf.broker_url).partition(":")[0].lower()
    if scheme in ("redis", "rediss"):
        app.conf.update(REDIS_SETTINGS)
    if scheme == "rediss":
        # Left alone, kombu accepts any certificate. `ssl_` parameters in the URL replace these.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    _require_transport(app)
    # Closed again, because a forked process must inherit no connection.
    with closing(Bridge(settings)) as bridge:
        app.conf.task_default_queue = _queue_name(bridge)
        _Tasks(app, settings).register(bridge)
    return app


def _require_transport(app: Celery) -> None:
    try:
        app.connection_for_write().get_transport_cls()
    except (KeyError, ValueError, ImportError, AttributeError):
        # Not the error's own words, which may quote a password.
        raise InvalidInput(
            "celery.broker_url is not the URL of a broker whose client is installed. "
            "Write one such as redis://HOST:6379/0.",
            code="bad_broker",
        ) from None


def _queue_name(bridge: Bridge) -> str:
    """Ledgers that share a broker must not take each other's tasks."""
    with bridge.ledger.read() as conn:
        return f"absa-bridge-{conn.execute(select(meta.c.ledger_id)).scalar_one()}"


class _Tasks:
    def __init__(self, app: Celery, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self.poll = settings.watch.poll
        self.expires = max(2 * self.poll, SHORTEST_EXPIRY).total_seconds()
        self._bridge_of: Callable[[int], Bridge] = cache(lambda process: Bridge(settings))

    def register(self, bridge: Bridge) -> None:
        settings = self.settings.envelopes
        paces = {f"{PRODUCE} {job}": settings.every_for(job) for job in JOBS} if settings else {}
        tasks = {STEP} if settings else set()
        for name in self._jobs(bridge):
            task, _, argument = name.partition(" ")
            tasks.add(task)
            self.app.conf.beat_schedule[name] = {
                "task": f"absa_bridge.{task}",
                "args": (argument,) if argument else (),
                "schedule": min(self.poll, paces.get(name, self.poll)),
                "options": {"expires": self.expires},
            }
        for task in tasks:
            self._register_task(task)

    def _jobs(self, bridge: Bridge) -> dict[str, Job]:
        jobs = list(jobs_for(Runner.CELERY, bridge, self.settings.profiles))
        if self.settings.envelopes:
            jobs += [Job(f"{PRODUCE} {job}", partial(self._produce, bridge, job)) for job in JOBS]
        return {job.name: job for job in jobs}

    def _produce(self, bridge: Bridge, job: EnvelopeJob) -> None:
        for key in envelopes.due(bridge, job):
            self.app.send_task(f"absa_bridge.{STEP}", (job, key), expires=self.expires)

    def _register_task(self, task: str) -> None:
        def run(*arguments: Any) -> None:
            name = " ".join(map(str, [task, *arguments]))
            try:
                bridge = self._bridge_of(os.getpid())
            except Exception as error:
                log.error("%s: %s", name, describe(error))
                return
            if task == STEP:
                # One record for all the steps of a kind, or there would be a row for each batch.
                attempt(
                    bridge, Job(f"{STEP} {arguments[0]}", partial(envelopes.run_step, bridge, *arguments))
                )
            elif job := self._jobs(bridge).get(name):
                attempt(bridge, job)
            else:
                log.error("%s: this worker's settings have no such job. Give it the same as `beat`.", name)

        self.app.task(name=f"absa_bridge.{task}", shared=False)(run)
