"""The ledger's record of the files in the archive."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from absa_bridge.ledger.rows import first_row, one_row
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File, files, transmissions
from absa_bridge.ledger.transaction import Transaction

if TYPE_CHECKING:
    from absa_bridge.formats.identification import FileIdentity


def record_file(
    tx: Transaction,
    found: "FileIdentity",
    *,
    profile: str | None,
    name: str,
    path: str,
    sha256: str,
    state: FileState,
) -> File:
    values = {"profile": profile, "name": name, "path": path, "sha256": sha256, "state": state}
    more = {key: getattr(found, key) for key in ("type", "client_code", "mode", "date", "records")}
    more |= {"fingerprint": found.fingerprint or None, "at": tx.now}
    file = one_row(tx.conn, File, insert(files).returning(files), values | more)
    tx.record("file.archived", values | {"file": file.pk, "text": f"Archived {name}"}, profile=profile)
    return file


def update_kind(tx: Transaction, file: File, found: "FileIdentity") -> File:
    """A file that came before its kind was supported is still to be applied as that kind."""
    if found.type in (None, file.type):
        return file
    values = {key: getattr(found, key) for key in ("type", "client_code", "mode", "date")}
    changing = update(files).where(files.c.pk == file.pk).returning(files)
    return one_row(tx.conn, File, changing, values | {"state": FileState.RECEIVED})


def set_outcome(tx: Transaction, file: File, state: FileState, note: str, profile: str | None) -> None:
    tx.execute(update(files).where(files.c.pk == file.pk), {"state": state, "note": note, "profile": profile})
    tx.record(f"file.{state}", {"file": file.pk, "text": f"{file.name}: {note}"}, profile=profile)


def file_by_key(conn: Connection, pk: int) -> File:
    return one_row(conn, File, select(files).where(files.c.pk == pk))


def file_by_fingerprint(conn: Connection, fingerprint: str) -> File | None:
    return first_row(conn, File, select(files).where(files.c.fingerprint == fingerprint))


def list_files(
    conn: Connection, profiles: Collection[str] | None, *only: ColumnElement[bool], last: int | None
) -> list[dict[str, Any]]:
    """Oldest first. An INPUT has the state of its transmission."""
    sent = transmissions.c
    listing = select(files, sent.state.label("sent_state"), sent.note.label("sent_note"), sent.number)
    listing = listing.outerjoin(transmissions, sent.file_pk == files.c.pk).order_by(files.c.pk.desc())
    if profiles is not None:
        listing = listing.where(files.c.profile.in_(profiles))
    return [
        {
            "number": row.pk,
            "at": row.at.isoformat(timespec="seconds"),
            **{name: getattr(row, name) for name in ("profile", "type", "name", "path", "sha256", "records")},
            "transmission": row.number,
            "state": row.sent_state or row.state,
            "note": row.sent_note or row.note,
        }
        for row in reversed(conn.execute(listing.where(*only).limit(last)).all())
    ]
