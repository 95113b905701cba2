"""Removes INPUT files that were archived for a transaction that then failed, and so were never sent."""

import re

from sqlalchemy import select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.manifests import SUFFIX
from absa_bridge.ledger.tables import files

_OURS = re.compile(r"INPUT\.\d{14}\.\d{4}-[A-Z0-9]{9}")
# Every pass clears up after the one before, so older folders need not be read again.
NEWEST_FOLDERS = 7


def remove_unsent_inputs(bridge: Bridge, name: str) -> None:
    """Needs the profile's lock. One with an `.ids` file may have been sent, and `recover` needs it."""
    root = bridge.archive.root
    days = {
        *sorted(root.glob(f"{name}/*"))[-NEWEST_FOLDERS:],
        root / name / bridge.clock().date().isoformat(),
    }
    for day in days:
        found = {path.name for path in day.glob("INPUT.*")}
        for file in found:
            if _OURS.fullmatch(file) and file + SUFFIX not in found:
                known = select(files.c.pk).filter_by(path=f"{name}/{day.name}/{file}")
                with bridge.ledger.read() as conn:
                    if conn.scalar(known):
                        continue
                # A job that has lost its lock may still be about to commit it.
                with bridge.ledger.write(SYSTEM) as tx:
                    if not tx.conn.scalar(known):
                        (day / file).unlink(missing_ok=True)
