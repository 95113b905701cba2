"""Each job's last success, its last error, and since when it has been failing."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import Connection, insert, select, update

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import BridgeError, describe
from absa_bridge.ledger.database import Ledger
from absa_bridge.ledger.job_runs import LAST_RUN, last_run
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.tables import JobHealth, job_health
from absa_bridge.text import printable

# `watch` tries a job twice a second. The same outcome again is written only this often.
REFRESH = timedelta(seconds=30)
ERROR_LENGTH = 1000
# A job that passes have left untried for so long has left the settings, or has nothing more to do.
DROPPED_AFTER = timedelta(hours=2)


def exchange_job(profile: str) -> str:
    """The name of the job that talks to the bank for this profile."""
    return f"exchange {profile}"


def health_of(conn: Connection, job: str) -> JobHealth:
    found = first_row(conn, JobHealth, select(job_health).where(job_health.c.name == job))
    return found or JobHealth(job)


def all_health(conn: Connection) -> list[JobHealth]:
    """Also of jobs that the settings have since lost."""
    return all_rows(conn, JobHealth, select(job_health).order_by(job_health.c.name))


def failing_jobs(conn: Connection, profiles: Iterable[str]) -> list[JobHealth]:
    """Without those that are no longer run, which could never succeed again."""
    failing = select(job_health).where(job_health.c.failing_since.is_not(None)).order_by(job_health.c.name)
    exchanges, passed = set(map(exchange_job, profiles)), last_run(conn, LAST_RUN)

    def is_run(job: JobHealth) -> bool:
        if job.name.startswith(exchange_job("")):
            return job.name in exchanges
        return passed is None or job.failed_at is None or passed - job.failed_at < DROPPED_AFTER

    return list(filter(is_run, all_rows(conn, JobHealth, failing)))


def last_good_pass(conn: Connection, profiles: Iterable[str]) -> datetime | None:
    """When everything last worked. `watch` and Celery run each job apart, so it is the oldest success."""
    names = list(profiles)
    jobs = [*failing_jobs(conn, names), *(health_of(conn, exchange_job(name)) for name in names)]
    moments = [last_run(conn, LAST_RUN), *(job.succeeded_at for job in jobs)]
    return None if None in moments else min(filter(None, moments))


def record_outcome(ledger: Ledger, job: str, error: Exception | None, now: datetime) -> None:
    with ledger.read() as conn:
        known = health_of(conn, job)
    if _is_recorded(known, error, now):
        return
    with ledger.write(SYSTEM) as tx:
        health = health_of(tx.conn, job)
        if error is None:
            health = health._replace(succeeded_at=tx.now, failing_since=None)
        else:
            health = health._replace(
                failing_since=health.failing_since or tx.now,
                failed_at=tx.now,
                error=_text(error),
                error_code=error.code if isinstance(error, BridgeError) else BridgeError.code,
            )
        if not tx.execute(update(job_health).where(job_health.c.name == job), health._asdict()).rowcount:
            tx.execute(insert(job_health), health._asdict())


def _is_recorded(known: JobHealth, error: Exception | None, now: datetime) -> bool:
    if error is None:
        at = None if known.failing_since else known.succeeded_at
    else:
        at = known.failed_at if known.failing_since and known.error == _text(error) else None
    return at is not None and timedelta(0) <= now - at < REFRESH


def _text(error: Exception) -> str:
    """Without the commands that `describe` adds, because the console and alerts show it too."""
    return printable(str(error) if isinstance(error, BridgeError) else describe(error))[:ERROR_LENGTH]
