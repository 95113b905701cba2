"""Reading the archive by the numbers in the list of files. A limited actor sees their profiles' files."""

import shutil
from pathlib import Path

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import NotFound
from absa_bridge.formats.inspection import Explanation
from absa_bridge.ledger.files import list_files
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.tables import files
from absa_bridge.operations.bank_files import inspect
from absa_bridge.operations.profiles import pick_profile
from absa_bridge.remedies import Action


def newest_files(
    bridge: Bridge,
    actor: Actor,
    *,
    type: str | None = None,
    profile: str | None = None,
    before: int | None = None,
    limit: int,
) -> list[Json]:
    """The next page is `before` the last one's number."""
    actor.require(Right.READ)
    profiles = [pick_profile(bridge, actor, profile)] if profile else actor.profiles
    only = [files.c.pk < (before or 2**62), *([files.c.type == type] if type else [])]
    with bridge.ledger.read() as conn:
        return list_files(conn, profiles, *only, last=limit)[::-1]


def get_file(bridge: Bridge, actor: Actor, number: int) -> Json:
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = list_files(conn, actor.profiles, files.c.pk == number, last=1)
    if not found:
        raise NotFound(f"There is no file {number}.", code="no_file", actions=[Action("List them", "files")])
    return found[0]


def explain_file(bridge: Bridge, actor: Actor, number: int) -> Explanation:
    return inspect(actor, _intact(bridge, actor, number), lambda: bridge.settings)


def copy_file(bridge: Bridge, actor: Actor, number: int, out: Path) -> None:
    shutil.copyfile(_intact(bridge, actor, number), out)


def _intact(bridge: Bridge, actor: Actor, number: int) -> Path:
    file = get_file(bridge, actor, number)
    return bridge.archive.checked(file["path"], file["sha256"])
