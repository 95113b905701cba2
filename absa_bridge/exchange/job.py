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
from absa_bridge.ledger.profiles import in_flight

IDLE_POLLS = 6


def poll_every(bridge: Bridge, name: str) -> timedelta:
    """Each poll of a server is a login. Only a REPLY is urgent, and none comes with nothing in flight."""
    with bridge.ledger.read() as conn:
        idle = bridge.settings.profiles[name].transport.kind == "sftp" and in_flight(conn, name) is None
    return bridge.settings.watch.poll * (IDLE_POLLS if idle else 1)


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
