"""A note in the archive for each call to a bank that cannot tell a repeat. It outlives a restore."""

from contextlib import suppress
from typing import Any, NamedTuple

from absa_bridge.envelopes.connector import Declined
from absa_bridge.errors import describe
from absa_bridge.ledger import journal
from absa_bridge.ledger.archive import Archive, Damaged


class Note(NamedTuple):
    envelope: str
    at: str
    block: dict[str, Any]
    """The envelope's columns that say where the block was asked for, and of how much."""
    ids: list[str]
    """The disbursements that the call pays. With none, it blocks."""


class Notes:
    """One envelope's, by the names of their calls."""

    def __init__(self, archive: Archive, envelope_id: str) -> None:
        self.archive = archive
        self.folder = journal.envelope_folder(archive, envelope_id)

    def names(self) -> set[str]:
        # Not glob, which takes a folder that it may not read for an empty one.
        try:
            return {path.name for path in self.folder.iterdir()}
        except (FileNotFoundError, NotADirectoryError):
            return set()

    def read(self, name: str) -> Note:
        path = self.folder / name
        try:
            return journal.read_note(path, lambda fields: Note(**fields))
        except Damaged:
            text = (
                f"{path} is damaged. Restore it from a backup. If there is none, ask the bank what it paid, "
                "remove the file, and cancel those disbursements before the next run."
            )
            raise Declined("archive", text) from None

    def write(self, name: str, note: Note) -> None:
        try:
            journal.write_note(self.archive, self.folder / name, note._asdict())
        except OSError as error:
            raise Declined("archive", f"The archive cannot be written: {describe(error)}") from None

    def remove(self, name: str) -> None:
        # One that stays costs no more than a needless question after a restore.
        with suppress(OSError):
            (self.folder / name).unlink()
