"""A profile's folders, local or over SFTP."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError
from absa_bridge.ledger.tables import refused_logins
from absa_bridge.remedies import Action
from absa_bridge.settings.profiles import FolderTransport, SftpTransport
from absa_bridge.settings.types import secret
from sftp.folder import FolderError, HostKeyChanged, LoginRefused, TransferFolder
from sftp.local import LocalFolder

LOGIN_PAUSE = timedelta(minutes=30)
_TRY_NOW = [Action("Log in now, once it is put right", "doctor")]


class Folders(NamedTuple):
    outbox: TransferFolder
    inbox: TransferFolder
    outbox_path: str
    folder_at: Callable[[str], TransferFolder]

    def locate(self, temporary_name: str) -> tuple[TransferFolder, str]:
        """The folder of a temporary file, and its name there."""
        folder, name = posixpath.split(temporary_name)
        if not folder:
            return self.outbox, name
        return self.folder_at(posixpath.normpath(posixpath.join(self.outbox_path, folder))), name

    def publish(self, temporary_name: str, final_name: str) -> None:
        folder, name = self.locate(temporary_name)
        folder.move(name, self.outbox_path, final_name)


class TransportError(BridgeError):
    """A folder could not be reached or used. The next run goes on from where this one stopped."""


@contextmanager
def open_folders(bridge: Bridge, profile: str, *, despite_refusal: bool = False) -> Iterator[Folders]:
    """After a refused login it does not try again for a while, unless told to."""
    transport = bridge.settings.profiles[profile].transport
    try:
        if isinstance(transport, FolderTransport):
            yield _folders(transport, LocalFolder)
            return
        with _logged_in(bridge, transport, despite_refusal) as folder_at:
            yield _folders(transport, folder_at)
    except HostKeyChanged as error:
        raise TransportError(str(error), code="host_key_changed") from error
    except FolderError as error:
        raise TransportError(str(error)) from error


def _folders(
    transport: FolderTransport | SftpTransport, folder_at: Callable[[str], TransferFolder]
) -> Folders:
    outbox = str(transport.outbox)
    return Folders(folder_at(outbox), folder_at(str(transport.inbox)), outbox, folder_at)


@contextmanager
def _logged_in(
    bridge: Bridge, transport: SftpTransport, despite_refusal: bool
) -> Iterator[Callable[[str], TransferFolder]]:
    from sftp.remote import Connection

    account = f"{transport.user}@{transport.host.lower()}:{transport.port}"
    forget = delete(refused_logins).filter_by(account=account)
    with bridge.ledger.read() as conn:
        refused = conn.scalar(select(refused_logins.c.at).filter_by(account=account))
    if refused and not despite_refusal and refused <= bridge.clock() < refused + LOGIN_PAUSE:
        raise TransportError(
            f"The login of {account} was refused at {refused:%H:%M}. So that the account is not locked, "
            f"the next try is at {refused + LOGIN_PAUSE:%H:%M}. Check the user, and the key or password.",
            code="login_refused",
            actions=_TRY_NOW,
        )
    try:
        with Connection(
            transport.host,
            transport.port,
            transport.user,
            transport.known_hosts,
            key_file=transport.key_file,
            passphrase=secret(transport.passphrase_env) if transport.passphrase_env else None,
            password=secret(transport.password_env) if transport.password_env else None,
            timeout=transport.timeout.total_seconds(),
        ) as connection:
            if refused:
                with bridge.ledger.write(SYSTEM) as tx:
                    tx.execute(forget)
            yield connection.folder
    except LoginRefused as error:
        with bridge.ledger.write(SYSTEM) as tx:
            tx.execute(forget)
            tx.execute(insert(refused_logins), {"account": account, "at": tx.now})
        raise TransportError(str(error), code="login_refused", actions=_TRY_NOW) from error
