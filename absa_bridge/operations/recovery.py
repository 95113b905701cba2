"""Teaches the ledger about files that it does not know: another system's, or its own after a restore."""

from pathlib import Path
from typing import NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.exchange import adoption, recovery
from absa_bridge.operations.profiles import pick_profile, visible_profiles


class Recovered(NamedTuple):
    halted: list[str]
    """The profiles that were recovered. They send nothing until an operator resumes them."""
    left: list[str]
    """Those that must be recovered too, before anything is sent."""


def adopt(bridge: Bridge, actor: Actor, path: Path, profile: str | None = None) -> adoption.Adopted:
    actor.require(Right.OPERATE)
    return adoption.adopt(bridge, actor, path, profile and pick_profile(bridge, actor, profile))


def recover(bridge: Bridge, actor: Actor, profile: str | None, reason: str) -> Recovered:
    """One profile, or all. Safe to run again."""
    actor.require(Right.OPERATE)
    actor.require_profile(profile)
    names = visible_profiles(bridge, actor, profile)
    return Recovered(names, recovery.recover(bridge, actor, profile, reason))
