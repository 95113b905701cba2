"""Runs a job and records how it went, and runs them all for cron."""

import logging
from typing import NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import describe
from absa_bridge.exchange.input_builder import is_anything_due
from absa_bridge.jobs.job_list import Job, Runner, jobs_for
from absa_bridge.ledger.attention import Item, last_event, opened_since
from absa_bridge.ledger.job_health import record_outcome
from absa_bridge.operations.profiles import visible_profiles

log = logging.getLogger(__name__)


class PassResult(NamedTuple):
    worked: bool
    opened: list[Item]


def run_pass(bridge: Bridge, actor: Actor, profile: str | None = None) -> PassResult:
    """The operation `run`. Whoever asks only chooses the moment, so its steps are the system's."""
    actor.require(Right.OPERATE)
    profiles = visible_profiles(bridge, actor, profile)
    with bridge.ledger.read() as conn:
        start = last_event(conn)
    worked = run_once(bridge, profiles, shared_jobs=actor.sees(None))
    with bridge.ledger.read() as conn:
        return PassResult(worked, [item for item in opened_since(conn, start) if actor.sees(item.profile)])


def run_once(bridge: Bridge, profiles: list[str], *, shared_jobs: bool = True) -> bool:
    """A job that fails stops no other. Returns whether all went well. Shared jobs belong to no profile."""
    results = []
    reached: dict[str, Job] = {}
    for job in jobs_for(Runner.CRON, bridge, profiles):
        if not (job.profile or shared_jobs):
            continue
        results.append(attempt(bridge, job) or job.only_tells)
        if job.profile and results[-1]:
            reached[job.profile] = job
        if job.queues_payments:
            results += [
                attempt(bridge, one) for name, one in reached.items() if is_anything_due(bridge, name)
            ]
    return all(results)


def attempt(bridge: Bridge, job: Job) -> bool:
    if failure := run_job(bridge, job):
        log.error("%s: %s", job.label, failure)
    return not failure


def run_job(bridge: Bridge, job: Job) -> str | None:
    """Returns why it failed, if it did."""
    failure = None
    try:
        if job.work() is False:
            return None
    except Exception as error:
        log.debug("%s failed", job.label, exc_info=True)
        failure = error
    try:
        record_outcome(bridge.ledger, job.name, failure, bridge.clock())
    except Exception as error:
        log.debug("The outcome of %s was not recorded", job.label, exc_info=True)
        failure = failure or error
    return describe(failure) if failure else None
