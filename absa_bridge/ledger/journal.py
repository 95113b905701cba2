"""The journal: how far the ledger had got when money last left. It is in the archive, so outlives a restore.

The archive's notes say what left: `.ids` files, envelope calls and payout attempts. Reading years of them on
every pass would be too slow. So each send first puts the audit trail's last event in the journal, and a
ledger that has that event knows all the notes. Only a committed event goes there, so a crash never
looks like a loss.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from sqlalchemy import Connection, Text, column, select, table

from absa_bridge.ledger.archive import Archive, Damaged
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.tables import events, meta
from absa_bridge.ledger.transaction import Transaction

FOLDER = ".journal"
ENVELOPE_NOTES = "envelope-notes"
PAYOUT_NOTES = "payout-notes"

# By name, because the packages that declare these tables are above this one.
_CALLS = table("envelope_calls", column("name"))
_ENVELOPES = table("envelopes", column("pk"), column("id"))
_DISBURSEMENTS = table("disbursements", column("id", Text), column("envelope_pk"))
_PAYOUTS = table("payouts", column("id"))

Note = TypeVar("Note")
State = Literal["sent", "checked", "restored", "recovering", "partly recovered"]


class Entry(NamedTuple):
    state: State
    """`checked` says only that the notes were read and all known. The last three stop all sending."""
    event: int
    hash: str

    def is_known(self, conn: Connection) -> bool:
        return not self.event or conn.scalar(select(events.c.hash).filter_by(pk=self.event)) == self.hash


def read_entry(archive: Archive, conn: Connection) -> Entry | None:
    """None if it is missing or damaged. The notes themselves must then be read."""
    try:
        return Entry(**json.loads(_path(archive, conn).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def write_entry(archive: Archive, tx: Transaction, state: State) -> None:
    """Within a write, so that entries keep their order. It names the last event before that write."""
    head = tx.execute(select(meta.c.last_event, meta.c.last_hash)).one()
    archive.write_note(_path(archive, tx.conn), json.dumps(Entry(state, *head)._asdict()))


def _path(archive: Archive, conn: Connection) -> Path:
    return archive.root / FOLDER / f"{ledger_id(conn)}.json"


def ledger_id(conn: Connection) -> str:
    return str(conn.execute(select(meta.c.ledger_id)).scalar_one())


def idempotency_key(ledger: str, id: str) -> str:
    """64 characters. Never change this: a payout whose key changes between two attempts is paid twice."""
    return hashlib.sha256(json.dumps(["payout", ledger, id]).encode()).hexdigest()


def envelope_folder(archive: Archive, envelope_id: str) -> Path:
    """It has a note for each call, under the call's name."""
    return archive.root / ENVELOPE_NOTES / hashlib.sha256(envelope_id.encode()).hexdigest()[:32]


def payout_path(archive: Archive, key: str) -> Path:
    return archive.root / PAYOUT_NOTES / key[:2] / f"{key}.json"


def write_note(archive: Archive, path: Path, fields: Mapping[str, object]) -> None:
    archive.write_note(path, json.dumps(fields, default=datetime.isoformat))


def read_note(path: Path, parse: Callable[[dict[str, Any]], Note]) -> Note:
    """Raises `Damaged` if `parse` cannot use its fields, and `OSError` if it cannot be read."""
    try:
        return parse(json.loads(path.read_bytes()))
    except (ValueError, TypeError, KeyError):
        raise Damaged(f"Its note in the archive, {path}, is damaged.", code="damaged_note") from None


def unknown_calls(archive: Archive, conn: Connection) -> list[Path]:
    """The notes of envelopes' calls that the ledger lacks. It reads all history."""
    notes = sorted(archive.root.glob(f"{ENVELOPE_NOTES}/*/*"))
    known = set(conn.scalars(select(_CALLS.c.name))) if notes else set()
    return [path for path in notes if path.name not in known]


def has_unknown_payouts(archive: Archive, conn: Connection) -> bool:
    """Whether this ledger once tried a payout that it now lacks. It reads all history."""
    notes = {path.stem: path for path in archive.root.glob(f"{PAYOUT_NOTES}/*/*.json")}
    ledger = ledger_id(conn)
    for id in conn.scalars(select(_PAYOUTS.c.id)) if notes else ():
        notes.pop(idempotency_key(ledger, id), None)
    for key, path in notes.items():
        # The rest may be another ledger's. A damaged note withholds its own payout.
        with suppress(OSError, ValueError, TypeError, KeyError):
            if idempotency_key(ledger, json.loads(path.read_bytes())["id"]) == key:
                return True
    return False


class LostCall(NamedTuple):
    """A call whose envelope, or one of whose disbursements, is not in the ledger."""

    path: str
    envelope: str | None = None
    """None, like the rest, if its note cannot be read."""
    connector: str | None = None
    account: str | None = None


def lost_calls(archive: Archive, conn: Connection, notes: list[Path]) -> Iterator[LostCall]:
    paid = _DISBURSEMENTS.c
    for path in notes:
        name = str(path.relative_to(archive.root))
        try:
            note = json.loads(path.read_bytes())
            ids, block = note["ids"], note["block"]
            call = LostCall(name, note["envelope"], block["connector"], block["account"])
        except (OSError, ValueError, TypeError, KeyError):
            yield LostCall(name)
            continue
        key = conn.scalar(select(_ENVELOPES.c.pk).where(_ENVELOPES.c.id == call.envelope))
        found = select(paid.id).where(paid.envelope_pk == key, among(conn, paid.id, ids))
        if key is None or (ids and set(ids).difference(conn.scalars(found))):
            yield call
