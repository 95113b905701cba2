"""A profile's two folders, local or over SFTP."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from absa_bridge.errors import BridgeError
from absa_bridge.settings.profiles import FolderTransport, SftpTransport
from absa_bridge.settings.types import secret
from sftp.folder import Folder, FolderError
from sftp.local import LocalFolder


class Folders(NamedTuple):
    outbox: Folder
    inbox: Folder


class TransportError(BridgeError):
    """A folder could not be reached or used. The next run goes on from where this one stopped."""


@contextmanager
def open_folders(transport: FolderTransport | SftpTransport) -> Iterator[Folders]:
    try:
        if isinstance(transport, FolderTransport):
            yield Folders(LocalFolder(transport.outbox), LocalFolder(transport.inbox))
            return
        from sftp.remote import Connection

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
            yield Folders(connection.folder(transport.outbox), connection.folder(transport.inbox))
    except FolderError as error:
        raise TransportError(str(error)) from error
