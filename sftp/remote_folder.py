"""A folder on an SFTP server. `Connection.folder` makes one."""

import posixpath
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from paramiko.sftp import SFTP_EOF, SFTP_NO_SUCH_FILE, SFTP_OP_UNSUPPORTED, SFTP_PERMISSION_DENIED

from sftp.deadline import Watchdog
from sftp.folder import (
    FileInfo,
    FolderError,
    Missing,
    NameTaken,
    NoSuchPath,
    NotAllowed,
    ServerRefusal,
    listing,
    plain_name,
)
from sftp.protocol import CREATE, OVERWRITE, READ, Attributes, LineError, Refusal, Session

_REFUSALS = {
    SFTP_NO_SUCH_FILE: NoSuchPath,
    SFTP_PERMISSION_DENIED: NotAllowed,
    SFTP_OP_UNSUPPORTED: NotAllowed,
}


class RemoteFolder:
    def __init__(self, session: Session, watchdog: Watchdog, path: str, *, server: str) -> None:
        self._session = session
        self._watchdog = watchdog
        self._path = path or "."
        self._server = server

    def __str__(self) -> str:
        return f"{self._path} at {self._server}"

    def list(self) -> list[FileInfo]:
        with self._doing("list the files"):
            entries = self._entries()
        files = (
            FileInfo(name, entry.size or 0, float(entry.modified or 0))
            for name, entry in entries.items()
            if _may_be(stat.S_IFREG, entry)
        )
        return listing(files, str(self))

    def has(self, name: str) -> bool:
        with self._doing(f"look for {name!r}"):
            return self._is_present(name) is True

    def download(self, name: str, target: Path, *, limit: int | None = None) -> None:
        with (
            self._doing(f"download {name!r} to {target}"),
            self._expecting(name) as path,
            self._session.open(path, READ) as handle,
            target.open("wb") as writer,
        ):
            shown = _size(lambda: self._session.stat_open_file(handle)) or 0
            self._session.read(handle, writer, limit)
            if writer.tell() < min(shown, limit or shown):
                raise Refusal(SFTP_EOF, "End of file")

    def upload(
        self, source: Path, name: str, *, overwrite: bool = True, opened: Callable[[], None] | None = None
    ) -> None:
        path = self._path_of(name)
        action = f"upload {source} as {name!r}"
        with self._doing(action):
            # Not every server heeds the flag that forbids overwriting.
            if not overwrite and self._is_present(name):
                raise self._name_taken(action)
            flags = OVERWRITE if overwrite else CREATE
            with source.open("rb") as reader, self._session.open(path, flags) as handle:
                if opened:
                    with self._watchdog.paused():
                        opened()
                self._session.write(handle, reader)
                sent = reader.tell()
                # Asked before closing, because the other side may take a closed file at once.
                arrived = _size(lambda: self._session.stat_open_file(handle))
            if arrived != sent:
                # Some servers know the size only once the file is closed.
                arrived = _size(lambda: self._session.stat(path))
        # Some never tell it, or always show 0. They did confirm each write, and the close.
        if arrived and arrived != sent:
            raise self._error(action, f"{arrived} of {sent} bytes arrived. Check the server's free space.")

    def rename(self, name: str, new_name: str) -> None:
        self.move(name, self._path, new_name)

    def move(self, name: str, folder: str, new_name: str) -> None:
        target = RemoteFolder(self._session, self._watchdog, folder, server=self._server)
        new_path = target._path_of(new_name)
        action = f"rename {name!r} to {new_name!r}"
        with self._doing(action), self._expecting(name) as path:
            # OpenSSH refuses to overwrite, but not every server does.
            if target._is_present(new_name):
                if self._is_present(name) is False:
                    raise Missing(f"{name!r} is not in {self}.")
                raise self._name_taken(action)
            self._session.rename(path, new_path)

    def remove(self, name: str) -> None:
        with self._doing(f"remove {name!r}"), self._expecting(name) as path:
            # Some servers confirm the removal of a file that was gone already, or of one that they keep.
            was_gone = self._is_present(name) is False
            self._session.remove(path)
            if was_gone:
                raise Missing(f"{name!r} is not in {self}.")
            if self._is_present(name):
                raise Refusal(SFTP_PERMISSION_DENIED, "Success, but the file is still there")

    def forbids_removing(self) -> bool:
        with self._doing("try removing a file"):
            try:
                self._session.remove(self._path_of(f"absent-{secrets.token_hex(8)}"))
            except Refusal as refusal:
                return _REFUSALS.get(refusal.code) is NotAllowed
        return False

    def _path_of(self, name: str) -> str:
        return posixpath.join(self._path, plain_name(name))

    def _entries(self) -> dict[str, Attributes]:
        try:
            return self._session.entries(self._path)
        except Refusal as refusal:
            # Some servers say this of a folder that is empty.
            if refusal.code == SFTP_NO_SUCH_FILE and self._is_folder():
                return {}
            raise

    def _is_folder(self) -> bool:
        with suppress(Refusal):
            return _may_be(stat.S_IFDIR, self._session.stat(self._path))
        return False

    def _is_present(self, name: str) -> bool | None:
        """None if the server will not tell."""
        try:
            self._session.stat(self._path_of(name), follow_links=False)
        except Refusal as refusal:
            # The answer is the same when it is the folder that is gone.
            if refusal.code == SFTP_NO_SUCH_FILE and self._is_folder():
                return False
            with suppress(Refusal):
                return name in self._entries()
            return None
        return True

    @contextmanager
    def _expecting(self, name: str) -> Iterator[str]:
        """Yield the file's path. A refusal becomes Missing if the file turns out not to be there."""
        path = self._path_of(name)
        try:
            yield path
        except Refusal as refusal:
            if self._is_present(name) is False:
                raise Missing(f"{name!r} is not in {self}.") from refusal
            raise

    @contextmanager
    def _doing(self, action: str) -> Iterator[None]:
        """Keep the deadline, and explain whatever fails."""
        try:
            with self._watchdog.watching():
                yield
        except Refusal as refusal:
            remedy = "Check the permissions and the free space on the server."
            if refusal.code == SFTP_NO_SUCH_FILE:
                remedy = "Check the folder's path, and that it exists on the server."
            kind = _REFUSALS.get(refusal.code, ServerRefusal)
            raise self._error(action, f"{refusal}. {remedy}", kind) from refusal
        except LineError as error:
            cause = f"no answer for {self._watchdog.timeout:g} seconds" if self._watchdog.expired else error
            raise self._error(action, f"{cause}. Check the network, or try again later.") from error
        except OSError as error:
            cause = f"{error.strerror}. Check the path, the permissions and the free space on this machine."
            raise self._error(action, cause) from error

    def _name_taken(self, action: str) -> FolderError:
        cause = "a file with the new name is there already. Find out where that file came from."
        return self._error(action, cause, NameTaken)

    def _error(
        self, action: str, cause_and_remedy: str, kind: type[FolderError] = FolderError
    ) -> FolderError:
        return kind(f"In {self}, cannot {action}: {cause_and_remedy}")


def _may_be(file_type: int, entry: Attributes) -> bool:
    """A server may show no mode, or only its permissions."""
    return stat.S_IFMT(entry.mode or 0) in (0, file_type)


def _size(ask: Callable[[], Attributes]) -> int | None:
    try:
        return ask().size
    except Refusal:
        return None
