"""Empties a profile's inbox into the archive and applies what came."""

import logging
from contextlib import suppress

from sqlalchemy import delete, insert, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.arrivals import MAX_BYTES, arrival_of
from absa_bridge.exchange.bank_files import apply_file, early_replies, left_unapplied, receive_arrival
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import Arriving, File, arriving
from absa_bridge.settings.model import Settings
from absa_bridge.settings.profiles import SftpTransport
from absa_bridge.text import printable
from sftp.folder import FileInfo, Folder, FolderError, Missing

log = logging.getLogger(__name__)


def fetch(bridge: Bridge, name: str, inbox: Folder) -> None:
    """Needs the profile's lock."""
    received = {file.pk: file for file in left_unapplied(bridge, name) + early_replies(bridge, name)}
    taken: list[FileInfo] = []
    unfinished: dict[str, int] = {}
    failures: list[FolderError] = []
    # A name that starts with a dot is the sender's temporary file.
    listing = [info for info in inbox.list() if not info.name.startswith(".")]
    for info in sorted(listing, key=lambda info: (info.modified, info.name)):
        try:
            if took := _take(bridge, name, inbox, info, unfinished):
                file, is_whole = took
                received[file.pk] = file
                if is_whole:
                    taken.append(info)
        except Missing:
            continue
        except FolderError as error:
            failures.append(error)
    _note_unfinished(bridge, name, unfinished)
    try:
        _remove(inbox, taken)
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


def _take(
    bridge: Bridge, name: str, inbox: Folder, info: FileInfo, unfinished: dict[str, int]
) -> tuple[File, bool] | None:
    """The archived file, and whether it can leave the inbox."""
    if info.size > MAX_BYTES:
        unfinished[printable(info.name)] = info.size
        return None
    settings = bridge.settings
    sharing = [one for one in settings.profiles if _inbox_of(settings, one) == _inbox_of(settings, name)]
    with bridge.archive.scratch() as scratch:
        inbox.download(info.name, scratch)
        with arrival_of(bridge, scratch, [name, *sharing]) as arrival:
            if arrival.owner != name and arrival.owner in sharing:
                return None
            if arrival.is_unfinished:
                unfinished[printable(info.name)] = info.size
                return None
            return receive_arrival(bridge, arrival, info.name, name), not arrival.may_be_unfinished


def _inbox_of(settings: Settings, name: str) -> tuple[object, ...]:
    transport = settings.profiles[name].transport
    if isinstance(transport, SftpTransport):
        return transport.host, transport.port, transport.user, transport.inbox
    return (transport.inbox,)


def _remove(inbox: Folder, taken: list[FileInfo]) -> None:
    if taken:
        # The bank may have put a new file under the same name since we read it.
        unchanged = inbox.list()
        for info in taken:
            if info in unchanged:
                with suppress(Missing):
                    inbox.remove(info.name)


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
