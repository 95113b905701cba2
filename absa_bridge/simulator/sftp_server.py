"""The stand-in bank's SFTP server: one folder, served on loopback from threads of this process."""

import errno
import io
import logging
import os
import secrets
import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self, TypeVar

import paramiko
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from paramiko import SFTPAttributes
from paramiko.common import AUTH_FAILED, AUTH_SUCCESSFUL, OPEN_FAILED_UNKNOWN_CHANNEL_TYPE, OPEN_SUCCEEDED
from paramiko.sftp import SFTP_FAILURE, SFTP_OK

from absa_bridge.errors import BridgeError

Step = Literal["connect", "login", "subsystem", "list", "stat", "open", "read", "write", "rename", "remove"]
T = TypeVar("T")

# paramiko logs a traceback whenever a client hangs up.
_paramiko_log = logging.getLogger(f"{__name__}.paramiko")
_paramiko_log.setLevel(logging.CRITICAL)


class SftpServer:
    """Serves `root` as "/" for the length of a `with`. With port 0, `port` is a free one from then on."""

    host = "127.0.0.1"
    user = "client"

    def __init__(self, root: Path, *, port: int = 0, host_key_file: Path | None = None) -> None:
        self.root = root.resolve()
        self.port = port
        self.password = secrets.token_urlsafe()
        self.client_keys: list[paramiko.PKey] = []
        self.stopping = threading.Event()
        self._host_key = _key_in(host_key_file) if host_key_file else _parse_key(_new_key())
        self._transports: list[paramiko.Transport] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        try:
            listener = socket.create_server((self.host, self.port))
        except (OSError, OverflowError) as error:
            raise BridgeError(f"Cannot listen on port {self.port}: {error}. Choose another port.") from error
        self.port = listener.getsockname()[1]
        self.stopping.clear()
        self._stop_signal, stop_listener = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, args=[listener, stop_listener], daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._stop_signal.close()
        self._acceptor.join()
        self.drop_connections()

    def write_client_files(self, folder: Path) -> tuple[Path, Path]:
        """Once started, let in the key in this folder, made if need be. Returns it and known_hosts."""
        key_file, known_hosts = folder / "client_key", folder / "known_hosts"
        self.client_keys.append(_key_in(key_file))
        line = f"[{self.host}]:{self.port} {self._host_key.get_name()} {self._host_key.get_base64()}\n"
        _write_private(known_hosts, line)
        return key_file, known_hosts

    def drop_connections(self) -> None:
        with self._lock:
            for transport in self._transports:
                transport.close()

    def before(self, step: Step, path: Path) -> None:
        """A hook for subclasses. It may block the step, or fail it with an OSError."""

    def after(self, step: Step, path: Path) -> None:
        """Like `before`, when a step on a file is done but not yet answered. A rename gives its new path."""

    def _accept(self, listener: socket.socket, stop_listener: socket.socket) -> None:
        with listener, stop_listener, selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.register(stop_listener, selectors.EVENT_READ)
            while selector.select() and not self.stopping.is_set():
                with suppress(ConnectionError):
                    line, _ = listener.accept()
                    threading.Thread(target=self._serve, args=[line], daemon=True).start()

    def _serve(self, line: socket.socket) -> None:
        try:
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self.before("connect", self.root)
        except OSError:
            line.close()
            return
        transport = paramiko.Transport(line)
        transport.set_log_channel(_paramiko_log.name)
        transport.add_server_key(self._host_key)
        transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _Files, self, transport)
        with self._lock:
            if self.stopping.is_set():
                line.close()
                return
            self._transports = [other for other in self._transports if other.is_active()] + [transport]
            transport.start_server(threading.Event(), _Door(self))


class _Door(paramiko.ServerInterface):
    def __init__(self, server: SftpServer) -> None:
        self._server = server

    def get_allowed_auths(self, username: str) -> str:
        return "publickey,password"

    def check_auth_publickey(self, username: str, key: paramiko.PKey) -> int:
        return self._verdict(username, key in self._server.client_keys)

    def check_auth_password(self, username: str, password: str) -> int:
        return self._verdict(username, password == self._server.password)

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return OPEN_SUCCEEDED if kind == "session" else OPEN_FAILED_UNKNOWN_CHANNEL_TYPE

    def check_channel_subsystem_request(self, channel: paramiko.Channel, name: str) -> bool:
        self._server.before("subsystem", self._server.root)
        return super().check_channel_subsystem_request(channel, name)

    def _verdict(self, username: str, proven: bool) -> int:
        self._server.before("login", self._server.root)
        return AUTH_SUCCESSFUL if proven and username == self._server.user else AUTH_FAILED


class _Files(paramiko.SFTPServerInterface):
    _renaming = threading.Lock()

    def __init__(self, door: _Door, server: SftpServer, transport: paramiko.Transport) -> None:
        super().__init__(door)
        self._server = server
        self._transport = transport

    def list_folder(self, path: str) -> list[SFTPAttributes] | int:
        return self.attempt("list", path, _entries)

    def stat(self, path: str) -> SFTPAttributes | int:
        return self.attempt("stat", path, lambda local: SFTPAttributes.from_stat(local.stat()))

    def lstat(self, path: str) -> SFTPAttributes | int:
        return self.attempt("stat", path, lambda local: SFTPAttributes.from_stat(local.lstat()))

    def open(self, path: str, flags: int, attr: SFTPAttributes) -> paramiko.SFTPHandle | int:
        return self.attempt("open", path, lambda local: _OpenFile(self, path, os.open(local, flags, 0o600)))

    def remove(self, path: str) -> int:
        return self.attempt("remove", path, Path.unlink) or SFTP_OK

    def rename(self, oldpath: str, newpath: str) -> int:
        def rename_unless_taken(new: Path) -> None:
            with self._renaming:
                if os.path.lexists(new):
                    raise FileExistsError
                self._local(oldpath).rename(new)

        return self.attempt("rename", newpath, rename_unless_taken) or SFTP_OK

    def posix_rename(self, oldpath: str, newpath: str) -> int:
        def rename_over(new: Path) -> None:
            self._local(oldpath).replace(new)

        return self.attempt("rename", newpath, rename_over) or SFTP_OK

    def attempt(self, step: Step, path: str, action: Callable[[Path], T]) -> T | int:
        """Run the action between the hooks. Returns its result, or the SFTP code of its failure."""
        if not self._transport.is_active():
            return SFTP_FAILURE  # Requests that were queued must not land after the client has gone.
        try:
            local = self._local(path)
            self._server.before(step, local)
            result = action(local)
            self._server.after(step, local)
        except OSError as error:
            return paramiko.SFTPServer.convert_errno(error.errno or errno.EIO)
        return result

    def _local(self, path: str) -> Path:
        local = self._server.root / self.canonicalize(path).lstrip("/")
        if not local.resolve().is_relative_to(self._server.root):
            raise PermissionError(errno.EACCES, "A link leads out of the served folder")
        return local


class _OpenFile(paramiko.SFTPHandle):
    def __init__(self, files: _Files, path: str, descriptor: int) -> None:
        super().__init__()
        self._files = files
        self._path = path
        self._descriptor = descriptor

    def read(self, offset: int, length: int) -> bytes | int:
        return self._files.attempt("read", self._path, lambda _: os.pread(self._descriptor, length, offset))

    def write(self, offset: int, data: bytes) -> int:  # type: ignore[override]
        def write_all(_: Path) -> None:
            if os.pwrite(self._descriptor, data, offset) < len(data):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        return self._files.attempt("write", self._path, write_all) or SFTP_OK

    def stat(self) -> SFTPAttributes:
        return SFTPAttributes.from_stat(os.fstat(self._descriptor))

    def close(self) -> None:
        os.close(self._descriptor)


def _entries(folder: Path) -> list[SFTPAttributes]:
    entries = []
    for path in folder.iterdir():
        with suppress(FileNotFoundError):  # The bank took it just now.
            entries.append(SFTPAttributes.from_stat(path.lstat(), path.name))
    return entries


def _new_key() -> str:
    key = Ed25519PrivateKey.generate()
    return key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()


def _parse_key(text: str) -> paramiko.PKey:
    return paramiko.Ed25519Key.from_private_key(io.StringIO(text))


def _key_in(path: Path) -> paramiko.PKey:
    try:
        if not path.exists():
            _write_private(path, _new_key())
        return _parse_key(path.read_text())
    except OSError as error:
        raise BridgeError(f"Cannot use {path}: {error.strerror}. Check the permissions.") from error
    except (ValueError, paramiko.SSHException) as error:
        raise BridgeError(f"{path} is not an Ed25519 private key. Move it away to get a new one.") from error


def _write_private(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.chmod(0o600)
    path.write_text(text)
