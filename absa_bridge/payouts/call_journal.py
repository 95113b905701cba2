"""A note in the archive for each payout that was attempted, or whose outcome an operator recorded.

The bank forgets a key after 7 days, and a restored ledger forgets what came after its backup. The archive
outlives both. A note is written before the ledger's commit, so it never knows less than the ledger.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from absa_bridge.ledger import journal
from absa_bridge.ledger.archive import Archive, Damaged
from absa_bridge.payouts.queries import VALUES
from absa_bridge.payouts.tables import Payout


@dataclass(frozen=True)
class Note:
    id: str
    values_sha256: str
    since: datetime
    """When it was first written, which is no later than the first attempt."""
    attempts: int = 0
    recorded: str | None = None


def first_note(payout: Payout, now: datetime) -> Note:
    return Note(payout.id, values_sha256(payout), now)


def read_note(archive: Archive, key: str) -> Note | None:
    try:
        return journal.read_note(journal.payout_path(archive, key), _parse)
    except FileNotFoundError:
        return None


def write_note(archive: Archive, key: str, note: Note) -> None:
    journal.write_note(archive, journal.payout_path(archive, key), asdict(note))


def note_recorded(archive: Archive, key: str, payout: Payout, word: str, now: datetime) -> None:
    """It may be paid by hand or under a new id next, so not even a restored ledger may send it."""
    note = first_note(payout, now)
    with suppress(Damaged):
        note = read_note(archive, key) or note
    write_note(archive, key, replace(note, recorded=word))


def _parse(fields: dict[str, Any]) -> Note:
    return Note(since=datetime.fromisoformat(fields.pop("since")), **fields)


def values_sha256(payout: Payout) -> str:
    return hashlib.sha256(json.dumps([getattr(payout, name) for name in VALUES]).encode()).hexdigest()
