"""The settings in the audit trail. Each event has the whole of them, and what differs from the one before."""

import json

from sqlalchemy import func, select

from absa_bridge.actors import SYSTEM
from absa_bridge.ledger.attention import Item, item_id, open_item
from absa_bridge.ledger.tables import events
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.changes import Change, differences, loosened, without_secrets
from absa_bridge.settings.model import Settings

FIRST, CHANGED = "settings.recorded", "settings.changed"
LOOSENED = "settings_loosened"
NAMED = 10

# The sum makes SQLite use the index of kinds, and not walk back through the whole trail.
_LAST_KEY = select(func.max(events.c.pk + 0)).where(events.c.kind.in_([FIRST, CHANGED]))
_LAST = select(events.c.data).where(events.c.pk == _LAST_KEY.scalar_subquery())


def record_settings(tx: Transaction, settings: Settings) -> None:
    """Nothing happens if the trail has them already."""
    new = without_secrets(settings.written)
    last = tx.conn.scalar(_LAST)
    old = json.loads(last)["settings"] if last else None
    changes = [] if old is None else differences(old, new)
    if old is not None and not changes:
        return
    weaker = [] if old is None else loosened(old, new)
    # Nobody knows who edited the file, and whoever came next must not get the blame.
    actor, tx.actor = tx.actor, SYSTEM
    data = {
        "changes": [change._asdict() for change in changes],
        "loosened": [change.setting for change in weaker],
        "first_used_by": actor.name,
        "settings": new,
        "text": f"The settings changed. {_listed(changes)}" if changes else "Recorded the settings",
    }
    tx.record(CHANGED if changes else FIRST, data)
    if weaker:
        text = (
            f"The settings let payments go that they stopped before. {_listed(weaker)}. "
            "Find out who changed the settings file, and whether it was agreed."
        )
        subject = {"settings": data["loosened"]}
        open_item(tx, Item(item_id(LOOSENED, tx.last_event), LOOSENED, text, subject=subject))
    tx.actor = actor


def _listed(changes: list[Change]) -> str:
    more = [f"and {len(changes) - NAMED:,} more"] if len(changes) > NAMED else []
    return "; ".join([*map(str, changes[:NAMED]), *more])
