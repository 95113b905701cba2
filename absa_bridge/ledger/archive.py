"""The archive: the bytes of every file sent or received, readable by their owner only."""

import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from absa_bridge.errors import DISK_FULL, Unavailable

SCRATCH = ".scratch"
ABANDONED_AFTER_SECONDS = 24 * 3600


class Damaged(Unavailable):
    """An archived file is missing, or is not what the ledger recorded."""


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Archive:
    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty file on the archive's own disk. It is removed at the end, unless `keep` took it."""
        folder = self.root / SCRATCH
        _make_folder(folder)
        for left in folder.iterdir():
            # A killed process cannot clear up after itself.
            with suppress(FileNotFoundError):
                if left.stat().st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                    left.unlink()
        descriptor, name = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        try:
            yield Path(name)
        except OSError as error:
            # A failed write names no file, and the operator must know which disk to clear.
            if error.errno not in DISK_FULL or error.filename:
                raise
            raise Unavailable(f"The archive {self.root} cannot be written to: {error.strerror}.") from error
        finally:
            Path(name).unlink(missing_ok=True)

    def keep(self, scratch: Path, profile: str | None, day: date, name: str) -> str:
        """Gives the file its lasting name, safely on disk, and returns its path within the archive."""
        path = f"{profile or '.unknown'}/{day.isoformat()}/{name}"
        target = self.root / path
        _make_folder(target.parent)
        scratch.chmod(0o600)
        sync(scratch)
        scratch.replace(target)
        sync(target.parent)
        return path

    def write_note(self, path: Path, text: str) -> None:
        """Replaces a small file in the archive. It is whole and on disk when this returns."""
        _make_folder(path.parent)
        with self.scratch() as scratch:
            scratch.write_text(text, encoding="utf-8")
            sync(scratch)
            scratch.replace(path)
        sync(path.parent)

    def checked(self, path: str, sha256: str) -> Path:
        """The file, if it is still what the ledger recorded."""
        file = self.root / path
        if not file.is_file():
            raise Damaged(f"{file} is missing from the archive. Mount the archive, or restore the file.")
        if sha256_of(file) != sha256:
            raise Damaged(f"{file} was changed after it was archived. Restore it from a backup.")
        return file


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync(folder.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
