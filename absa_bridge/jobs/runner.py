"""The jobs that cron, the watcher and Celery call. Each is safe to run twice, or twice at once."""

import logging
from collections.abc import Callable
from functools import partial

from absa_bridge.bridge import Bridge
from absa_bridge.errors import describe
from absa_bridge.exchange.input_builder import is_anything_due
from absa_bridge.exchange.job import exchange
from absa_bridge.ledger.job_runs import mark_run
from absa_bridge.status import store_timed_items

LAST_RUN = "run"

Job = Callable[[], object]

log = logging.getLogger(__name__)


def run_once(bridge: Bridge, profiles: list[str]) -> bool:
    """One pass for cron. A job that fails stops no other. Returns whether all went well."""
    reached = [name for name in profiles if attempt(name, partial(exchange, bridge, name))]
    results = [len(reached) == len(profiles)]
    # After the exchange, so that envelopes see the latest statement and a slow API delays no cut-off.
    for name, job in scheduled_jobs(bridge).items():
        results.append(attempt(name, job))
        if name == "envelopes":
            due = [profile for profile in reached if is_anything_due(bridge, profile)]
            results += [attempt(profile, partial(exchange, bridge, profile)) for profile in due]
    close_pass(bridge)
    return all(results)


def scheduled_jobs(bridge: Bridge) -> dict[str, Job]:
    """Those that the settings ask for. Each does nothing until it is due."""
    jobs: dict[str, Job] = {}
    if bridge.settings.envelopes and not bridge.settings.celery:
        from absa_bridge.envelopes import jobs as envelopes

        jobs["envelopes"] = partial(envelopes.run_due, bridge)
    if bridge.settings.payouts:
        from absa_bridge.payouts import jobs as payouts

        jobs["payouts"] = partial(payouts.run_due, bridge)
    return jobs


def close_pass(bridge: Bridge) -> None:
    with bridge.ledger.write() as tx:
        store_timed_items(bridge, tx)
        mark_run(tx, LAST_RUN)


def attempt(name: str, job: Job) -> bool:
    try:
        job()
    except Exception as error:
        log.error("%s: %s", name, describe(error))
        log.debug("%s failed", name, exc_info=True)
        return False
    return True
