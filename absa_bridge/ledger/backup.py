"""A copy of the ledger at one moment, made while jobs go on."""

import tempfile
from pathlib import Path

from absa_bridge.errors import Refused
from absa_bridge.ledger.archive import sync
from absa_bridge.ledger.database import Ledger


def back_up(ledger: Ledger, target: Path) -> None:
    """The target appears only once it is whole, and is readable by its owner only."""
    if target.exists():
        raise Refused(f"{target} is there already. Name a file that does not exist yet.", code="file_exists")
    if not target.parent.is_dir():
        raise Refused(f"There is no folder {target.parent}.", code="no_such_folder")
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".backup-") as folder:
        copy = Path(folder, target.name)
        copy.touch(mode=0o600)
        ledger.database.dump(copy)
        sync(copy)
        copy.rename(target)
    sync(target.parent)
