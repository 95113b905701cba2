"""One pass of the exchange for one profile: fetch, apply, and send what is due."""

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.inbox import fetch
from absa_bridge.exchange.input_builder import build, is_anything_due
from absa_bridge.exchange.outbox import deliver, remove_stale_uploads
from absa_bridge.exchange.profile_lock import try_profile_lock
from absa_bridge.exchange.transport import open_folders
from absa_bridge.exchange.unsent_inputs import remove_unsent_inputs


def exchange(bridge: Bridge, name: str) -> bool:
    """Safe to run twice, or twice at once. False if it left the profile to another job."""
    with try_profile_lock(bridge, name) as taken:
        if not taken:
            return False
        remove_unsent_inputs(bridge, name)
        with open_folders(bridge.settings.profiles[name].transport) as (outbox, inbox):
            fetch(bridge, name, inbox)
            # It also shows a lost mount before any payment is marked as submitted.
            remove_stale_uploads(bridge, name, outbox)
            deliver(bridge, name, outbox)
            if is_anything_due(bridge, name):
                build(bridge, name)
                deliver(bridge, name, outbox)
        return True
