"""The same jobs under Celery: beat's schedule, and the workers' tasks.

The ledger is the only record of what is to do, and the broker carries no more than hints to look. So a task
that is lost is produced again at the next tick, and one that is repeated finds nothing to do.
"""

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
from absa_bridge.errors import InvalidInput
from absa_bridge.exchange.job import exchange
from absa_bridge.jobs import runner
from absa_bridge.ledger.tables import meta
from absa_bridge.settings.envelopes import JOBS, Job
from absa_bridge.settings.model import Settings

# Tasks pile up while no worker runs. Old ones are dropped, with room for hosts' clocks to differ.
SHORTEST_EXPIRY = timedelta(minutes=10)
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


def make_app(settings: Settings) -> Celery:
    if settings.celery is None:
        raise InvalidInput("The settings have no broker. Add `celery: {broker_url: redis://HOST:6379/0}`.")
    app = Celery("absa-bridge", broker=settings.celery.broker_url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_default_queue=_queue_name(settings),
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
    _Tasks(app, settings).register()
    return app


def _require_transport(app: Celery) -> None:
    try:
        app.connection_for_write().get_transport_cls()
    except (KeyError, ValueError, ImportError, AttributeError):
        # Not the error's own words, which may quote a password.
        raise InvalidInput(
            "celery.broker_url is not the URL of a broker whose client is installed. "
            "Write one such as redis://HOST:6379/0."
        ) from None


def _queue_name(settings: Settings) -> str:
    """Ledgers that share a broker must not take each other's tasks."""
    # Closed again, because a forked process must inherit no connection.
    with closing(Bridge(settings)) as bridge, bridge.ledger.read() as conn:
        return f"absa-bridge-{conn.execute(select(meta.c.ledger_id)).scalar_one()}"


class _Tasks:
    def __init__(self, app: Celery, settings: Settings) -> None:
        self.app, self.settings = app, settings
        self.poll = settings.watch.poll
        self.expires = max(2 * self.poll, SHORTEST_EXPIRY).total_seconds()
        self._bridge_of: Callable[[int], Bridge] = cache(lambda process: Bridge(settings))

    def register(self) -> None:
        settings = self.settings
        self._task("exchange", exchange)
        for profile in settings.profiles:
            self._schedule("exchange", self.poll, profile)
        periodic: dict[str, Callable[[Bridge], object]] = {"attention": runner.close_pass}
        if settings.envelopes:
            periodic["envelopes.trouble"] = envelopes.look_for_trouble
            self._task("envelopes.produce", self._produce)
            self._task("envelopes.step", envelopes.run_step)
            for job in JOBS:
                self._schedule("envelopes.produce", min(self.poll, settings.envelopes.every_for(job)), job)
        if settings.payouts:
            from absa_bridge.payouts.jobs import run_due

            periodic["payouts"] = run_due
        if settings.kafka or settings.webhooks:
            from absa_bridge.messaging.publisher import deliver_events

            periodic["events"] = deliver_events
        for name, work in periodic.items():
            self._task(name, work)
            self._schedule(name, self.poll)

    def _produce(self, bridge: Bridge, job: Job) -> None:
        for key in envelopes.due(bridge, job):
            self.app.send_task("absa_bridge.envelopes.step", (job, key), expires=self.expires)

    def _task(self, name: str, work: Callable[..., object]) -> None:
        def attempt(*arguments: Any) -> None:
            work(self._bridge_of(os.getpid()), *arguments)

        def run(*arguments: Any) -> None:
            runner.attempt(" ".join(map(str, [name, *arguments])), partial(attempt, *arguments))

        self.app.task(name=f"absa_bridge.{name}", shared=False)(run)

    def _schedule(self, name: str, every: timedelta, *arguments: str) -> None:
        entry = {"task": f"absa_bridge.{name}", "args": arguments, "schedule": every}
        self.app.conf.beat_schedule[" ".join([name, *arguments])] = entry | {
            "options": {"expires": self.expires}
        }
