"""Writing the first settings, and backing up the ledger."""

from pathlib import Path
from typing import TYPE_CHECKING

from absa_bridge.actors import Actor, Right
from absa_bridge.errors import Refused
from absa_bridge.settings.loader import TEMPLATE

if TYPE_CHECKING:
    from absa_bridge.bridge import Bridge


def write_first_settings(path: Path) -> None:
    """There is no ledger yet, and so no actor: the folder's permissions decide who may."""
    try:
        path.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise Refused(f"{path} is there already, and was left as it is.", code="file_exists") from None
    path.write_bytes(TEMPLATE.read_bytes())


def back_up_ledger(bridge: "Bridge", actor: Actor, target: Path) -> None:
    from absa_bridge.ledger.backup import back_up

    actor.require(Right.OPERATE)
    # The copy holds every profile.
    actor.require_profile(None)
    back_up(bridge.ledger, target)
