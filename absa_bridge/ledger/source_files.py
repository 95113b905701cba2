"""The files that payments were imported from, kept in the archive as they came."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, func, select

from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.archive import Archive, sha256_of, sync
from absa_bridge.ledger.columns import insert_many
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.tables import RequestSource, payments, request_sources, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.text import printable

# No profile's name starts with a dot.
FOLDER = ".imports"
EVENT = "file.source"

Version = tuple[int, int, int]


class SourceFile:
    """A copy of a file that is being imported. It is gone at the end, unless `keep` was called."""

    def __init__(self, archive: Archive, original: Path, copy: Path) -> None:
        self._archive, self._copy = archive, copy
        self.name = printable(original.name)
        self.sha256 = sha256_of(copy)
        # Its own name may be too long, or hold any character. The ending says what opens it.
        self._suffix = original.suffix.lower() if re.fullmatch(r"\.[A-Za-z0-9]{1,8}", original.suffix) else ""

    def keep(self, tx: Transaction, last_request_before: int) -> None:
        """Last in the import's transaction. A crash then leaves a spare file, and never a missing one."""
        path = self._archive.keep(self._copy, FOLDER, tx.now.date(), self.sha256 + self._suffix)
        text = f"Archived the imported file {self.name}"
        tx.record(EVENT, {"name": self.name, "path": path, "sha256": self.sha256, "text": text})
        new = tx.conn.scalars(select(requests.c.pk).where(requests.c.pk > last_request_before))
        rows = [(pk, self.name, path, self.sha256) for pk in new]
        insert_many(tx.conn, request_sources, RequestSource._fields, rows)


def last_request(conn: Connection) -> int:
    return conn.scalar(select(func.max(requests.c.pk))) or 0


def version_of(path: Path) -> Version:
    found = path.stat()
    return found.st_ino, found.st_size, found.st_mtime_ns


def require_unchanged(path: Path, version: Version | None) -> None:
    if version_of(path) != version:
        text = f"{path} changed while it was read. Nothing was stored. Import it again once it is saved."
        raise InvalidInput(text, code="file_changed")


@contextmanager
def copy_of(archive: Archive, path: Path, version: Version | None) -> Iterator[SourceFile]:
    """`version` is from before the file was read. The copy must be of the rows that are stored."""
    with archive.scratch() as copy:
        shutil.copyfile(path, copy)
        require_unchanged(path, version)
        # Here, and not while other writers wait.
        sync(copy)
        yield SourceFile(archive, path, copy)


def source_of_request(conn: Connection, request_pk: int) -> RequestSource | None:
    """None unless it came in a file, and for a file that release 0.1.0 imported."""
    return first_row(conn, RequestSource, select(request_sources).filter_by(request_pk=request_pk))


def source_of_payment(conn: Connection, request_pk: int, payment_pk: int) -> dict[str, object] | None:
    if (source := source_of_request(conn, request_pk)) is None:
        return None
    row = conn.scalar(select(payments.c.source_row).filter_by(pk=payment_pk))
    return {"name": source.name, "path": source.path, "sha256": source.sha256, "row": row}
