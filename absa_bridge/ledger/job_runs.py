"""When each job that keeps a timetable last ran."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, insert, select, update

from absa_bridge.ledger.tables import job_runs
from absa_bridge.ledger.transaction import Transaction

LAST_RUN = "run"


def last_run(conn: Connection, job: str) -> datetime | None:
    at: datetime | None = conn.scalar(select(job_runs.c.at).where(job_runs.c.name == job))
    return at


def is_due(conn: Connection, job: str, every: timedelta, now: datetime) -> bool:
    at = last_run(conn, job)
    # Cron starts a little early or late, and an hourly job must not slip to every second hour for that.
    # A clock that was set back must not stop the job either.
    return at is None or at > now or now - at >= every - min(every / 60, timedelta(seconds=30))


def mark_run(tx: Transaction, job: str, at: datetime | None = None) -> None:
    at = at or tx.now
    if not tx.execute(update(job_runs).where(job_runs.c.name == job).values(at=at)).rowcount:
        tx.execute(insert(job_runs).values(name=job, at=at))


def forget_run(tx: Transaction, job: str) -> None:
    tx.execute(delete(job_runs).where(job_runs.c.name == job))
