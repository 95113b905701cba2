"""Which profiles an operation is about, given who asks."""

from collections.abc import Collection

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge


def visible_profiles(bridge: Bridge, actor: Actor, name: str | None = None) -> list[str]:
    """The one that is named, or all that the actor sees."""
    if name:
        return [pick_profile(bridge, actor, name)]
    return [one for one in bridge.settings.profiles if actor.sees(one)]


def pick_profile(bridge: Bridge, actor: Actor, name: str | None) -> str:
    """The one that is named, or the only one that the actor sees."""
    if name is None and len(visible := visible_profiles(bridge, actor)) == 1:
        return visible[0]
    actor.require_profile(name)
    return bridge.settings.pick_profile(name)


def profiles_to_give(bridge: Bridge, actor: Actor, names: Collection[str] | None) -> list[str] | None:
    """For a user or a key. No names is all profiles, which gives None. Nobody gives more than they have."""
    if not names:
        actor.require_profile(None)
        return None
    return sorted({pick_profile(bridge, actor, name) for name in names})
