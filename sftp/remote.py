"""A connection to an SFTP server.

with Connection("sftp.example.com", 22, "karoo", known_hosts, key_file) as connection:
    connection.folder("outbox").upload(source, "name")
"""

import logging
import socket
from contextlib import suppress
from pathlib import Path
from typing import Self

from paramiko import Channel, PKey, RSAKey
from paramiko.ssh_exception import IncompatiblePeer

from sftp.deadline import Watchdog
from sftp.folder import FolderError, LoginRefused, TransferFolder
from sftp.host_keys import KnownHost, load_private_key
from sftp.login import ClientTransport, log_in
from sftp.protocol import Session
from sftp.remote_folder import RemoteFolder

# paramiko logs a traceback for each failure that it also raises.
_paramiko_log = logging.getLogger("sftp.paramiko")
_paramiko_log.setLevel(logging.CRITICAL)


class Connection:
    """Connects on entering, and serves one thread. Once it has been lost or silent, it stays closed.

    `timeout` is the longest silence, in seconds. A transfer that keeps moving may take any time.
    """

    def __init__(
        self,
        host: str,
        port: int,
        user: str,
        known_hosts: Path,
        key_file: Path | None = None,
        passphrase: str | None = None,
        password: str | None = None,
        timeout: float = 30,
    ) -> None:
        self._host = host
        self._port = port
        self._user = user
        self._known_hosts = known_hosts
        self._key_file = key_file
        self._passphrase = passphrase
        self._password = password
        self._timeout = timeout
        self._channel: Channel | None = None

    def __str__(self) -> str:
        return f"{self._user}@{self._host}:{self._port}"

    def __enter__(self) -> Self:
        if not (self._key_file or self._password):
            raise FolderError(f"Cannot log in to {self}. Give a key file or a password.")
        key = load_private_key(self._key_file, self._passphrase) if self._key_file else None
        known_host = KnownHost(self._known_hosts, self._host, self._port)
        self._watchdog = Watchdog(self._timeout, self._abort)
        self._socket = self._dial()
        self._transport = self._new_transport(known_host)
        try:
            self._session = self._start(known_host, key)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()
        self._socket.close()

    def folder(self, path: str) -> TransferFolder:
        """A relative path starts at the folder in which the server puts us."""
        return RemoteFolder(self._session, self._watchdog, path, server=str(self))

    def _dial(self) -> socket.socket:
        try:
            line = socket.create_connection((self._host, self._port), self._timeout)
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        except (OSError, UnicodeError) as error:
            raise FolderError(
                f"Cannot connect to {self}: {error}. Check the host, the port and the network."
            ) from error
        return line

    def _new_transport(self, known_host: KnownHost) -> ClientTransport:
        transport = ClientTransport(self._socket)
        transport.set_log_channel(_paramiko_log.name)
        options = transport.get_security_options()
        options.key_types = known_host.known_first(options.key_types)
        # Later than the watchdog, so that every silence is reported in the same words.
        later = 2 * self._timeout
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = later
        transport.channel_timeout = transport.clear_to_send_timeout = later
        return transport

    def _start(self, known_host: KnownHost, key: PKey | None) -> Session:
        try:
            with self._watchdog.watching():
                self._transport.start_client()
                known_host.verify(self._transport.get_remote_server_key())
                self._watchdog.note_progress()
                self._log_in(key)
                self._watchdog.note_progress()
                self._channel = self._transport.open_session()
                self._channel.settimeout(2 * self._timeout)
                self._channel.invoke_subsystem("sftp")
                return Session(self._channel, self._watchdog.note_progress)
        except FolderError:
            raise
        except Exception as error:  # paramiko hands on whatever its thread met.
            raise FolderError(f"Cannot connect to {self}: {self._explain(error)}") from error

    def _log_in(self, key: PKey | None) -> None:
        if not log_in(self._transport, self._user, key, self._password):
            advice = "Check the user, the key or password, and whether the server wants both."
            if isinstance(key, RSAKey):
                advice += " An RSA key cannot log in to a server that takes only SHA-1 ssh-rsa."
            raise LoginRefused(f"Cannot connect to {self}: the login was refused. {advice}")

    def _explain(self, error: Exception) -> str:
        if self._watchdog.expired:
            return f"no answer for {self._timeout:g} seconds. Check the network, or try again later."
        if isinstance(error, IncompatiblePeer) and "host key" in str(error):
            return (
                "it has no host key that we can use. A server with only SHA-1 ssh-rsa is too old: "
                "ask its owner to enable rsa-sha2-256, ECDSA or Ed25519."
                f"{self._transport.mismatches()}"
            )
        if isinstance(error, IncompatiblePeer) or self._transport.mismatches():
            return (
                f"{error}. Ask the server's owner to enable current algorithms, without SHA-1, 3DES or MD5."
                f"{self._transport.mismatches()}"
            )
        return (
            f"it ended before SFTP had started ({error!r}). "
            "Check that this user may use SFTP on that port, or try again later."
        )

    def _abort(self) -> None:
        # Unlike closing, this wakes a thread that is blocked on the socket.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if self._channel is not None:
            # paramiko misses a channel that closes just as it asks for the subsystem.
            self._channel.event.set()
