"""A folder on an SFTP server. `Connection.folder` makes one."""

import posixpath
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from paramiko.sftp import SFTP_NO_SUCH_FILE

from sftp.deadline import Watchdog
from sftp.folder import FileInfo, FolderError, Missing, listing, plain_name
from sftp.protocol import OVERWRITE, READ, LineError, Refusal, Session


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
            entries = self._session.entries(self._path)
        files = (
            FileInfo(name, entry.size or 0, float(entry.modified or 0))
            for name, entry in entries.items()
            if entry.mode is None or stat.S_ISREG(entry.mode)
        )
        return listing(files, str(self))

    def download(self, name: str, target: Path) -> None:
        with self._doing(f"download {name!r} to {target}"), self._expecting(name) as path:
            size = self._session.stat(path).size
            if size is None:
                raise LineError("the server does not tell the file's size")
            with self._session.open(path, READ) as handle, target.open("wb") as writer:
                self._session.read(handle, size, writer)

    def upload(self, source: Path, name: str) -> None:
        path = self._path_of(name)
        action = f"upload {source} as {name!r}"
        with self._doing(action):
            with source.open("rb") as reader, self._session.open(path, OVERWRITE) as handle:
                self._session.write(handle, reader)
                sent = reader.tell()
                # Asked before closing, because the other side may take a closed file at once.
                arrived = self._size_while_open(handle)
            if arrived != sent:
                # Some servers know the size only once the file is closed.
                arrived = self._session.stat(path).size
        if arrived != sent:
            raise self._error(action, f"{arrived} of {sent} bytes arrived. Check the server's free space.")

    def rename(self, name: str, new_name: str) -> None:
        new_path = self._path_of(new_name)
        action = f"rename {name!r} to {new_name!r}"
        with self._doing(action), self._expecting(name) as path:
            # OpenSSH refuses to overwrite, but not every server does.
            if self._is_present(new_path):
                self._session.stat(path, follow_links=False)  # A source that is gone is the better answer.
                raise self._error(
                    action, "a file with the new name is there already. Find out where that file came from."
                )
            self._session.rename(path, new_path)

    def remove(self, name: str) -> None:
        with self._doing(f"remove {name!r}"), self._expecting(name) as path:
            self._session.remove(path)

    def _path_of(self, name: str) -> str:
        return posixpath.join(self._path, plain_name(name))

    def _size_while_open(self, handle: bytes) -> int | None:
        try:
            return self._session.stat_open_file(handle).size
        except Refusal:
            return None

    def _is_present(self, path: str) -> bool:
        try:
            self._session.stat(path, follow_links=False)
        except Refusal:
            return False
        return True

    def _is_known_to_be_absent(self, path: str) -> bool:
        try:
            self._session.stat(path, follow_links=False)
        except Refusal as refusal:
            # The answer is the same when it is the folder that is gone.
            return refusal.code == SFTP_NO_SUCH_FILE and stat.S_ISDIR(
                self._session.stat(self._path).mode or 0
            )
        return False

    @contextmanager
    def _expecting(self, name: str) -> Iterator[str]:
        """Yield the file's path. A refusal becomes Missing if the file turns out not to be there."""
        path = self._path_of(name)
        try:
            yield path
        except Refusal as refusal:
            if self._is_known_to_be_absent(path):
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
            raise self._error(action, f"{refusal}. {remedy}") from refusal
        except LineError as error:
            cause = f"no answer for {self._watchdog.timeout:g} seconds" if self._watchdog.expired else error
            raise self._error(action, f"{cause}. Check the network, or try again later.") from error
        except OSError as error:
            cause = f"{error.strerror}. Check the path, the permissions and the free space on this machine."
            raise self._error(action, cause) from error

    def _error(self, action: str, cause_and_remedy: str) -> FolderError:
        return FolderError(f"In {self}, cannot {action}: {cause_and_remedy}")
