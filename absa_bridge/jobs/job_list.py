"""Every job, in the order of a cron pass. Each is safe to run twice, or twice at once."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.job import exchange, exchange_unless_idle
from absa_bridge.ledger.job_health import exchange_job
from absa_bridge.ledger.job_runs import LAST_RUN, mark_run
from absa_bridge.status import store_timed_items

# A cron pass waits this long for a dropped file to settle. With a longer `settle`, a later pass takes it.
SETTLE_WAIT_SECONDS = 10


class Runner(Enum):
    CRON = auto()
    WATCH = auto()
    CELERY = auto()


class Job(NamedTuple):
    name: str
    """Stored, and shared between hosts. Its first word names the Celery task; the rest is the argument."""
    work: Callable[[], object]
    """Returns False if it did not try, which is neither a success nor a failure."""
    profile: str | None = None
    """Of an exchange with the bank."""
    only_at_polls: bool = False
    """`watch` tries the others at every tick, so they must cost little when nothing is due."""
    queues_payments: bool = False
    """A cron pass sends them straight after it."""
    only_tells: bool = False
    """It informs people, so its failure is logged and recorded but does not fail `run`."""

    @property
    def label(self) -> str:
        """In the log."""
        return self.profile or self.name


def jobs_for(runner: Runner, bridge: Bridge, profiles: Iterable[str]) -> Iterator[Job]:
    """Those that the settings ask for. The rest are not even imported, which keeps an idle pass quick."""
    jobs = list(_working_jobs(runner, bridge, profiles))
    yield from jobs
    if heartbeat := bridge.settings.heartbeat:
        from absa_bridge.messaging.heartbeat import beat

        work = partial(beat, bridge, heartbeat, [job.name for job in jobs])
        yield Job("heartbeat", work, only_at_polls=True, only_tells=True)


def _working_jobs(runner: Runner, bridge: Bridge, profiles: Iterable[str]) -> Iterator[Job]:
    settings = bridge.settings
    talk = exchange_unless_idle if runner is Runner.CELERY else exchange
    for name in profiles:
        yield Job(exchange_job(name), partial(talk, bridge, name), profile=name)
    # After the exchange, so that envelopes see the latest statement and a slow API delays no cut-off.
    if settings.envelopes:
        from absa_bridge.envelopes import jobs as envelopes

        if not settings.celery:
            yield Job("envelopes", partial(envelopes.run_due, bridge), queues_payments=True)
        elif runner is Runner.CELERY:
            # Each step is a task of its own there: see `celery_app`.
            yield Job("envelopes.trouble", partial(envelopes.look_for_trouble, bridge))
    if settings.payouts:
        from absa_bridge.payouts import jobs as payouts

        yield Job("payouts", partial(payouts.run_due, bridge))
    if settings.importing.folder and runner is not Runner.CELERY:
        from absa_bridge.envelopes.reservations import warn_of_spent_reservations
        from absa_bridge.intake.drop_folder import DropFolder

        folder = DropFolder(bridge, settings.importing.folder, warn_of_spent_reservations)
        patience = SETTLE_WAIT_SECONDS if runner is Runner.CRON else 0
        yield Job("import folder", partial(folder.look, patience), queues_payments=True)
    yield Job("attention", partial(close_pass, bridge), only_at_polls=True)
    for receiver in settings.alerts:
        from absa_bridge.messaging.alerts import alert_job, send_alerts

        work = partial(send_alerts, bridge, receiver)
        yield Job(alert_job(receiver), work, only_at_polls=True, only_tells=True)
    if settings.kafka or settings.webhooks:
        from absa_bridge.messaging.publisher import deliver_events

        yield Job("events", partial(deliver_events, bridge))


def close_pass(bridge: Bridge) -> None:
    with bridge.ledger.write(SYSTEM) as tx:
        store_timed_items(bridge, tx)
        if bridge.settings.envelopes:
            from absa_bridge.envelopes.statements.gaps import report_stopped_statements

            report_stopped_statements(tx)
        mark_run(tx, LAST_RUN)
