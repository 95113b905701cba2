"""The `heartbeat` job: a GET that tells an outside monitor that all the jobs work."""

from collections.abc import Collection
from datetime import timedelta

from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError
from absa_bridge.ledger.job_health import all_health
from absa_bridge.settings.alerts import Heartbeat
from absa_bridge.settings.types import secret

SECONDS = 10
RECENT = timedelta(minutes=15)


def beat(bridge: Bridge, heartbeat: Heartbeat, jobs: Collection[str]) -> bool:
    """Returns whether it tried. A job that hangs never fails, so each must also have worked of late."""
    url = secret(heartbeat.url_env).strip()
    since = bridge.clock() - max(RECENT, 2 * bridge.settings.watch.poll)
    with bridge.ledger.read() as conn:
        working = {
            job.name
            for job in all_health(conn)
            if not job.failing_since and job.succeeded_at and job.succeeded_at >= since
        }
    if not working.issuperset(jobs):
        return False
    from absa_bridge.http_client import get

    answer = get(url, seconds=SECONDS)
    if not answer.ok:
        raise BridgeError(
            f"The URL in {heartbeat.url_env} answered {answer.status}.", code="heartbeat_refused"
        )
    return True
