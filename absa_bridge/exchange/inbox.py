"""Empties a profile's inbox into the archive and applies what came."""

import logging
from contextlib import suppress
from pathlib import Path

from sqlalchemy import delete, insert, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError
from absa_bridge.exchange.arrivals import MAX_BYTES, arrival_of
from absa_bridge.exchange.bank_files import apply_file, early_replies, left_unapplied, receive_arrival
from absa_bridge.exchange.inbox_memory import InboxMemory
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import FetchState, FileState
from absa_bridge.ledger.tables import Arriving, File, arriving
from absa_bridge.settings.model import Settings
from absa_bridge.settings.profiles import SftpTransport
from absa_bridge.text import printable
from sftp.folder import FileInfo, FolderError, Missing, ServerRefusal, TransferFolder

log = logging.getLogger(__name__)


def fetch(bridge: Bridge, name: str, inbox: TransferFolder) -> None:
    """Needs the profile's lock."""
    received = {file.pk: file for file in left_unapplied(bridge, name) + early_replies(bridge, name)}
    fetcher = _Fetcher(bridge, name, inbox, received)
    failures: list[FolderError] = []
    # A name that starts with a dot is the sender's temporary file.
    listing = [info for info in inbox.list() if not info.name.startswith(".")]
    for info in sorted(listing, key=lambda info: (info.modified, info.name)):
        try:
            fetcher.take(info)
        except FolderError as error:
            failures.append(error)
    try:
        fetcher.clear_up(listing)
    finally:
        for file in received.values():
            outcome = apply_file(bridge, file, name)
            level = (
                logging.INFO if outcome.state in (FileState.APPLIED, FileState.REPEATED) else logging.WARNING
            )
            log.log(level, "%s: %s: %s", name, file.name, outcome.note)
    if failures:
        # The file that could not be read may be an acceptance, so nothing is sent in this run.
        raise failures[0]


class _Fetcher:
    """A server may give a file only once, so whatever is downloaded is kept."""

    def __init__(self, bridge: Bridge, name: str, inbox: TransferFolder, received: dict[int, File]) -> None:
        self.bridge, self.name, self.inbox, self.received = bridge, name, inbox, received
        settings = bridge.settings
        self.transport = settings.profiles[name].transport
        self.sharing = [
            one for one in settings.profiles if _inbox_of(settings, one) == _inbox_of(settings, name)
        ]
        self.memory = InboxMemory(bridge, name)
        self.removable: list[FileInfo] = []

    def take(self, info: FileInfo) -> None:
        if self.memory.can_skip(info):
            return
        if info.size > MAX_BYTES:
            self.memory.note(info, FetchState.UNFINISHED, info.size)
            return
        with self.bridge.archive.scratch() as scratch:
            try:
                self.inbox.download(info.name, scratch, limit=MAX_BYTES)
            except Missing:
                return
            except FolderError as error:
                if isinstance(error, ServerRefusal) and self._was_given_before(info):
                    return
                copy = self._keep_part(info, scratch)
                if isinstance(error, ServerRefusal):
                    self.memory.note(info, FetchState.UNREADABLE, info.size, copy)
                    if self.memory.is_excused(info):
                        return
                raise
            # Asked a second time, some servers give an empty file.
            if not scratch.stat().st_size and self._was_given_before(info):
                return
            try:
                self._receive(info, scratch)
            except BridgeError:
                # Such as a wrong PGP passphrase, which must not cost us the only copy.
                if scratch.exists() and (copy := self._keep_part(info, scratch)):
                    log.warning("%s: %s is kept in the archive as %s.", self.name, info.name, copy)
                raise

    def _was_given_before(self, info: FileInfo) -> bool:
        # Without a time, a new file under an old name would look the same.
        earlier = self.memory.read_before(info, self.sharing) if info.modified else None
        if earlier:
            self.memory.note(info, earlier.state, earlier.size, earlier.copy)
        return earlier is not None

    def _receive(self, info: FileInfo, scratch: Path) -> None:
        size = scratch.stat().st_size
        if size > MAX_BYTES:
            self.memory.note(info, FetchState.UNFINISHED, size)
            return
        with arrival_of(self.bridge, scratch, [self.name, *self.sharing]) as arrival:
            owner = arrival.owner if arrival.owner in self.sharing else self.name
            if arrival.is_unfinished:
                state = FetchState.UNFINISHED if owner == self.name else FetchState.OTHER_PROFILE
                self.memory.note(info, state, size, self._keep_part(info, scratch))
                return
            self._drop_part_within(info, scratch)
            file = receive_arrival(self.bridge, arrival, info.name, owner)
        if owner != self.name:
            # That profile's next run applies it.
            self.memory.note(info, FetchState.OTHER_PROFILE, size)
            return
        self.received[file.pk] = file
        if arrival.may_be_unfinished:
            self.memory.note(info, FetchState.PACKED, size)
            return
        self.memory.note(info, FetchState.ARCHIVED, size)
        if self.transport.remove_fetched:
            self.removable.append(info)

    def _keep_part(self, info: FileInfo, scratch: Path) -> str | None:
        if self.transport.kind != "sftp" or not scratch.stat().st_size:
            return None
        self._drop_part_within(info, scratch)
        label = f"UNFINISHED.{sha256_of(scratch)[:16]}"
        return self.bridge.archive.keep(scratch, self.name, self.bridge.clock().date(), label)

    def _drop_part_within(self, info: FileInfo, scratch: Path) -> None:
        """A growing file would otherwise leave a copy at every poll."""
        earlier = self.memory.rows.get(printable(info.name))
        if earlier and earlier.copy:
            path = self.bridge.archive.root / earlier.copy
            with suppress(FileNotFoundError), path.open("rb") as part, scratch.open("rb") as longer:
                if all(longer.read(len(block)) == block for block in iter(lambda: part.read(2**20), b"")):
                    path.unlink()

    def clear_up(self, listing: list[FileInfo]) -> None:
        rows, listed = self.memory.rows, {printable(info.name) for info in listing}
        unfinished = (row for row in rows.values() if row.state == FetchState.UNFINISHED)
        _note_unfinished(
            self.bridge, self.name, {row.name: row.size for row in unfinished if row.name in listed}
        )
        # The bank may have put a new file under the same name since we read it.
        unchanged = set(self.inbox.list()) if self.removable else set()
        removed = {info for info in self.removable if info in unchanged and self._remove(info)}
        self.memory.forget_all_but([info for info in listing if info not in removed])

    def _remove(self, info: FileInfo) -> bool:
        try:
            with suppress(Missing):
                self.inbox.remove(info.name)
        except ServerRefusal as refusal:
            log.warning("%s: %s", self.name, refusal)
            self.memory.note(info, FetchState.UNDELETABLE, info.size)
            return False
        return True


def _inbox_of(settings: Settings, name: str) -> tuple[object, ...]:
    transport = settings.profiles[name].transport
    if isinstance(transport, SftpTransport):
        return transport.host, transport.port, transport.user, transport.inbox
    return (transport.inbox,)


def _note_unfinished(bridge: Bridge, name: str, sizes: dict[str, int]) -> None:
    """Remembers since when each file without a trailer has had its size."""
    mine = arriving.c.profile == name
    with bridge.ledger.read() as conn:
        before = {row.name: row for row in all_rows(conn, Arriving, select(arriving).where(mine))}
    if sizes == {file: row.size for file, row in before.items()}:
        return
    with bridge.ledger.write(SYSTEM) as tx:
        tx.execute(delete(arriving).where(mine))
        for file, size in sizes.items():
            since = before[file].since if file in before and before[file].size == size else tx.now
            tx.execute(insert(arriving), {"profile": name, "name": file, "size": size, "since": since})
