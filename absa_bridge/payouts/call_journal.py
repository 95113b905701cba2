"""A note in the archive for each payout that was attempted, or whose outcome an operator recorded.

The bank forgets a key after 7 days, and a restored ledger forgets what came after its backup. The archive
outlives both. A note is written before the ledger's commit, so it never knows less than the ledger.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path

from absa_bridge.ledger.archive import Archive, Damaged
from absa_bridge.ledger.journal import PAYOUT_NOTES
from absa_bridge.payouts.queries import VALUES, Stored

# A day less than the bank's 7, for clocks that differ.
KEY_IS_REMEMBERED = timedelta(days=6)


@dataclass(frozen=True)
class Note:
    id: str
    values_sha256: str
    since: datetime
    """When it was first written, which is no later than the first attempt."""
    attempts: int = 0
    recorded: str | None = None


def first_note(payout: Stored, now: datetime) -> Note:
    return Note(payout.id, _values_sha256(payout), now)


def reason_to_withhold(note: Note, payout: Stored, now: datetime) -> str | None:
    """Why an attempt could pay twice, or be answered with another payout's id."""
    if note.recorded:
        word = note.recorded.replace("_", " ")
        return f"The archive says that an operator recorded it as {word}, which the ledger does not know."
    tried = f"The archive says that this id was first tried at {note.since:%Y-%m-%d %H:%M}"
    if note.values_sha256 != _values_sha256(payout):
        return f"{tried}, with other values."
    if now - note.since >= KEY_IS_REMEMBERED:
        return f"{tried}, and the bank may have forgotten its key."
    return None


def read_note(archive: Archive, key: str) -> Note | None:
    path = _path(archive, key)
    try:
        fields = json.loads(path.read_bytes())
        return Note(**fields | {"since": datetime.fromisoformat(fields["since"])})
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError):
        raise Damaged(f"Its note in the archive, {path}, is damaged.") from None


def write_note(archive: Archive, key: str, note: Note) -> None:
    archive.write_note(_path(archive, key), json.dumps(asdict(note), default=datetime.isoformat))


def may_have_been_paid(archive: Archive, key: str, payout: Stored) -> bool:
    """By an attempt that went unanswered, or by anything that the ledger has lost."""
    if payout.unanswered or payout.withheld:
        return True
    try:
        note = read_note(archive, key)
    except (Damaged, OSError):
        return True
    return note is not None and (note.attempts > payout.attempts or note.recorded != payout.recorded)


def _path(archive: Archive, key: str) -> Path:
    return archive.root / PAYOUT_NOTES / key[:2] / f"{key}.json"


def _values_sha256(payout: Stored) -> str:
    return hashlib.sha256(json.dumps([getattr(payout, name) for name in VALUES]).encode()).hexdigest()
