"""Verifying the audit trail, the archive and the ledger."""

from collections.abc import Callable

from absa_bridge.actors import Actor, Right
from absa_bridge.audit.verify import AuditResult, verify
from absa_bridge.bridge import Bridge


def verify_audit(
    bridge: Bridge,
    actor: Actor,
    older_head: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> AuditResult:
    """The trail is one chain through all profiles, so a limited actor learns only whether it holds."""
    actor.require(Right.READ)
    result = verify(bridge, older_head and older_head.strip().lower(), on_progress)
    if actor.profiles is None:
        return result
    failed = "The check failed. Ask someone who works with all the profiles to run it and see why."
    return AuditResult([failed] if result.problems else [], result.head, {})
