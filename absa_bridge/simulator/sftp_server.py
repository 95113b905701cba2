"""The stand-in bank's SFTP server: one folder, served on loopback from threads of this process."""

import errno
import io
import logging
import os
import secrets
import selectors
import shutil
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Literal, Self, TypeVar

import paramiko
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from paramiko import SFTPAttributes
from paramiko.common import (
    AUTH_FAILED,
    AUTH_PARTIALLY_SUCCESSFUL,
    AUTH_SUCCESSFUL,
    OPEN_FAILED_UNKNOWN_CHANNEL_TYPE,
    OPEN_SUCCEEDED,
)
from paramiko.sftp import SFTP_FAILURE, SFTP_OK, SFTP_OP_UNSUPPORTED

from absa_bridge.errors import BridgeError

Step = Literal["connect", "login", "subsystem", "list", "stat", "open", "read", "write", "rename", "remove"]
T = TypeVar("T")

# paramiko logs a traceback whenever a client hangs up.
_paramiko_log = logging.getLogger(f"{__name__}.paramiko")
_paramiko_log.setLevel(logging.CRITICAL)


class Quirk(StrEnum):
    """Ways in which managed file transfer products differ from OpenSSH."""

    TAKES_ON_CLOSE = "takes-on-close"
    """Whatever its name, a file leaves its folder for `taken` the moment that it is closed. No FSTAT."""
    RENAMES_BY_COPYING = "renames-by-copying"
    """With `no-delete`, a rename makes the copy and then fails."""
    NO_DELETE = "no-delete"
    GIVES_ONCE = "gives-once"
    NO_STAT = "no-stat"
    SIZE_ZERO = "size-zero"
    NO_RENAME = "no-rename"
    NO_DOT_NAMES = "no-dot-names"
    UNLISTED_OUTBOX = "unlisted-outbox"
    """The client's outbox, `in`, cannot be listed."""
    EMPTY_IS_MISSING = "empty-is-missing"
    REFUSES_LOGIN = "refuses-login"
    PASSWORD_THEN_KEY = "password-then-key"


class SftpServer:
    """Serves `root` as "/" for the length of a `with`. With port 0, `port` is a free one from then on."""

    host = "127.0.0.1"
    user = "client"

    def __init__(
        self, root: Path, *, port: int = 0, host_key_file: Path | None = None, quirks: Iterable[Quirk] = ()
    ) -> None:
        self.quirks = set(quirks)
        self.given: set[tuple[Path, int]] = set()
        self.root = root.resolve()
        self.port = port
        self.password = secrets.token_urlsafe()
        self.client_keys: list[paramiko.PKey] = []
        self.stopping = threading.Event()
        self._host_key = _key_in(host_key_file) if host_key_file else _parse_key(_new_key())
        self._transports: list[paramiko.Transport] = []
        self._lock = threading.Lock()
        self.changing = threading.Lock()
        """Held while a file is made or renamed, so that the bank can wait for its turn to collect."""
        self.uploads: set[Path] = set()
        """The files that are open for writing."""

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

    def take(self, path: Path) -> None:
        """What `takes-on-close` does with a file."""
        (self.root / "taken").mkdir(exist_ok=True)
        path.rename(self.root / "taken" / path.name)

    def deny_if(self, quirk: Quirk, condition: bool = True) -> None:
        if condition and quirk in self.quirks:
            raise PermissionError(errno.EACCES, quirk.value)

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
        self._steps = ["password", "publickey"] if Quirk.PASSWORD_THEN_KEY in server.quirks else []

    def get_allowed_auths(self, username: str) -> str:
        return self._steps[0] if self._steps else "publickey,password"

    def check_auth_publickey(self, username: str, key: paramiko.PKey) -> int:
        return self._verdict(username, "publickey", key in self._server.client_keys)

    def check_auth_password(self, username: str, password: str) -> int:
        return self._verdict(username, "password", password == self._server.password)

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return OPEN_SUCCEEDED if kind == "session" else OPEN_FAILED_UNKNOWN_CHANNEL_TYPE

    def check_channel_subsystem_request(self, channel: paramiko.Channel, name: str) -> bool:
        self._server.before("subsystem", self._server.root)
        return super().check_channel_subsystem_request(channel, name)

    def _verdict(self, username: str, method: str, proven: bool) -> int:
        self._server.before("login", self._server.root)
        welcome = username == self._server.user and Quirk.REFUSES_LOGIN not in self._server.quirks
        if not (proven and welcome and method in self.get_allowed_auths(username)):
            return AUTH_FAILED
        if len(self._steps) > 1:
            self._steps.pop(0)
            return AUTH_PARTIALLY_SUCCESSFUL
        return AUTH_SUCCESSFUL


class _Files(paramiko.SFTPServerInterface):
    def __init__(self, door: _Door, server: SftpServer, transport: paramiko.Transport) -> None:
        super().__init__(door)
        self._server = server
        self._transport = transport

    def list_folder(self, path: str) -> list[SFTPAttributes] | int:
        def entries(folder: Path) -> list[SFTPAttributes]:
            self._server.deny_if(Quirk.UNLISTED_OUTBOX, folder.name == "in")
            found = [self._shown(entry) for entry in _entries(folder)]
            if not found and Quirk.EMPTY_IS_MISSING in self._server.quirks:
                raise FileNotFoundError(errno.ENOENT, "empty")
            return found

        return self.attempt("list", path, entries)

    def stat(self, path: str) -> SFTPAttributes | int:
        return self.attempt("stat", path, lambda local: self.attributes(local.stat()))

    def lstat(self, path: str) -> SFTPAttributes | int:
        return self.attempt("stat", path, lambda local: self.attributes(local.lstat()))

    def attributes(self, status: os.stat_result) -> SFTPAttributes | int:
        return (
            SFTP_OP_UNSUPPORTED
            if Quirk.NO_STAT in self._server.quirks
            else self._shown(SFTPAttributes.from_stat(status))
        )

    def _shown(self, shown: SFTPAttributes) -> SFTPAttributes:
        if Quirk.SIZE_ZERO in self._server.quirks:
            shown.st_size = 0
        return shown

    def open(self, path: str, flags: int, attr: SFTPAttributes) -> paramiko.SFTPHandle | int:
        def open_file(local: Path) -> _OpenFile:
            writing = bool(flags & (os.O_WRONLY | os.O_RDWR))
            self._server.deny_if(Quirk.NO_DOT_NAMES, local.name.startswith("."))
            if not writing and Quirk.GIVES_ONCE in self._server.quirks:
                version = (local, local.stat().st_mtime_ns)
                self._server.deny_if(Quirk.GIVES_ONCE, version in self._server.given)
                self._server.given.add(version)
            taken = writing and Quirk.TAKES_ON_CLOSE in self._server.quirks
            take = partial(self._server.take, local) if taken else None
            with self._server.changing:
                descriptor = os.open(local, flags, 0o600)
                if writing:
                    self._server.uploads.add(local)
            return _OpenFile(self, path, descriptor, take, partial(self._server.uploads.discard, local))

        return self.attempt("open", path, open_file)

    def remove(self, path: str) -> int:
        return self.attempt("remove", path, self._delete) or SFTP_OK

    def rename(self, oldpath: str, newpath: str) -> int:
        def rename_unless_taken(new: Path) -> None:
            with self._server.changing:
                if os.path.lexists(new):
                    raise FileExistsError
                self._move(self._local(oldpath), new)

        return self.attempt("rename", newpath, rename_unless_taken) or SFTP_OK

    def posix_rename(self, oldpath: str, newpath: str) -> int:
        return self.attempt("rename", newpath, lambda new: self._move(self._local(oldpath), new)) or SFTP_OK

    def _move(self, old: Path, new: Path) -> None:
        self._server.deny_if(Quirk.NO_RENAME)
        if Quirk.RENAMES_BY_COPYING in self._server.quirks:
            shutil.copyfile(old, new)
            self._delete(old)
        else:
            old.replace(new)

    def _delete(self, path: Path) -> None:
        self._server.deny_if(Quirk.NO_DELETE)
        path.unlink()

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
    def __init__(
        self,
        files: _Files,
        path: str,
        descriptor: int,
        take: Callable[[], None] | None,
        closed: Callable[[], None],
    ) -> None:
        super().__init__()
        self._closed = closed
        self._take = take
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

    def stat(self) -> SFTPAttributes | int:
        return SFTP_OP_UNSUPPORTED if self._take else self._files.attributes(os.fstat(self._descriptor))

    def close(self) -> None:
        """paramiko also calls it when the line is lost."""
        os.close(self._descriptor)
        try:
            if self._take:
                self._take()
        finally:
            self._closed()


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
