"""The way out when the seal key is lost."""

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Forbidden
from absa_bridge.sealing import seal_everything


def reset_seals(bridge: Bridge, actor: Actor, reason: str) -> str:
    """Seals what the ledger holds, edited or not, so no role may do it. Returns the key's fingerprint."""
    if not actor.has_shell:
        raise Forbidden("Only the service account's own shell may reset the seals.", code="shell_needed")
    with bridge.ledger.write(actor) as tx:
        seal_everything(tx)
        fingerprint = tx.key.fingerprint[:16]
        tx.record_action("seal reset", reason, f"Sealed the ledger as it stood, with the key {fingerprint}")
    bridge.ledger.key_file.note_in_use()
    return fingerprint
