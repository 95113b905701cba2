"""The names under which `status` imports these."""

from absa_bridge.envelopes.attention import STALLED as KIND
from absa_bridge.envelopes.attention import stalled_items

__all__ = ["KIND", "stalled_items"]
