"""Attention items: what is open, and closing what is dealt with."""

from collections.abc import Collection

from absa_bridge.actors import SYSTEM, Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.status import needing_attention, store_timed_items


def open_items(bridge: Bridge, actor: Actor) -> list[Item]:
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        return [item for item in needing_attention(bridge, conn) if actor.sees(item.profile)]


def resolve_items(bridge: Bridge, actor: Actor, ids: Collection[str], reason: str) -> int:
    """All or none. Returns how many it closed."""
    actor.require(Right.OPERATE)
    with bridge.ledger.write(SYSTEM) as tx:
        store_timed_items(bridge, tx)
    with bridge.ledger.write(actor) as tx:
        attention.resolve(tx, ids, reason)
    return len(set(ids))
