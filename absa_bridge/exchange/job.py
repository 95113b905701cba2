"""One pass of the exchange for one profile: fetch, apply, and send what is due."""

from datetime import timedelta

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.enquiry_builder import build_enquiries, is_any_enquiry_due
from absa_bridge.exchange.inbox import fetch
from absa_bridge.exchange.input_builder import build, is_anything_due
from absa_bridge.exchange.outbox import deliver
from absa_bridge.exchange.profile_lock import try_profile_lock
from absa_bridge.exchange.transport import open_folders
from absa_bridge.exchange.unsent_inputs import remove_unsent_inputs
from absa_bridge.exchange.uploads import remove_stale_uploads
from absa_bridge.ledger.job_health import exchange_job, health_of
from absa_bridge.ledger.profiles import in_flight

IDLE_POLLS = 6
# Well within the time after which the heartbeat takes a job for hung.
LONGEST_IDLE = timedelta(minutes=5)


def poll_every(bridge: Bridge, name: str) -> timedelta:
    """Each poll of a server is a login. Only a REPLY is urgent, and none comes with nothing in flight."""
    with bridge.ledger.read() as conn:
        idle = bridge.settings.profiles[name].transport.kind == "sftp" and in_flight(conn, name) is None
    poll = bridge.settings.watch.poll
    return max(poll, min(poll * IDLE_POLLS, LONGEST_IDLE)) if idle else poll


def exchange_unless_idle(bridge: Bridge, name: str) -> bool:
    """For workers that are called at every poll, and share only the ledger. False if it did not try."""
    pause = poll_every(bridge, name)
    with bridge.ledger.read() as conn:
        health = health_of(conn, exchange_job(name))
    if pause > bridge.settings.watch.poll and health.succeeded_at and not health.failing_since:
        # A rehearsal's clock stands still, and a real one may go back.
        is_early = timedelta(0) < bridge.clock() - health.succeeded_at < pause
        if is_early and not (is_anything_due(bridge, name) or is_any_enquiry_due(bridge, name)):
            return False
    return exchange(bridge, name)


def exchange(bridge: Bridge, name: str) -> bool:
    """Safe to run twice, or twice at once. False if it left the profile to another job."""
    with try_profile_lock(bridge, name) as taken:
        if not taken:
            return False
        remove_unsent_inputs(bridge, name)
        with open_folders(bridge, name) as folders:
            fetch(bridge, name, folders.inbox)
            # It also shows a lost mount before any payment is marked as submitted.
            remove_stale_uploads(bridge, name, folders)
            deliver(bridge, name, folders)
            if is_anything_due(bridge, name):
                build(bridge, name)
                deliver(bridge, name, folders)
            # Last, so that due payments go first.
            if is_any_enquiry_due(bridge, name):
                build_enquiries(bridge, name)
                deliver(bridge, name, folders)
        return True
