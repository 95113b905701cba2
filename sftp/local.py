"""A folder on this machine, or mounted on it."""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sftp.folder import FileInfo, FolderError, Missing, NameTaken, NotAllowed, listing, plain_name


class LocalFolder:
    """A `TransferFolder` whose changes are on disk when a call returns."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)

    def __str__(self) -> str:
        return str(self.path)

    def list(self) -> list[FileInfo]:
        with self._opened("list the files"):
            return listing(self._regular_files(), str(self))

    def has(self, name: str) -> bool:
        with self._opened(f"look for {name!r}"):
            return not _is_absent(self.path / plain_name(name))

    def download(self, name: str, target: Path, *, limit: int | None = None) -> None:
        with self._opened(f"copy {name!r} to {target}"), self._expecting(name) as path:
            shutil.copyfile(path, target)

    def upload(
        self, source: Path, name: str, *, overwrite: bool = True, opened: Callable[[], None] | None = None
    ) -> None:
        path = self.path / plain_name(name)
        with self._opened(f"copy {source} to {name!r}") as folder:
            with source.open("rb") as reader, path.open("wb" if overwrite else "xb") as writer:
                if opened:
                    opened()
                shutil.copyfileobj(reader, writer)
                writer.flush()
                os.fsync(writer.fileno())
                if os.fstat(writer.fileno()).st_size != os.fstat(reader.fileno()).st_size:
                    raise OSError("the copy's size differs from the original's")
            os.fsync(folder)

    def rename(self, name: str, new_name: str) -> None:
        self.move(name, str(self.path), new_name)

    def move(self, name: str, folder: str, new_name: str) -> None:
        new_path = Path(folder, plain_name(new_name))
        with self._opened(f"rename {name!r} to {new_name!r}") as descriptor:
            # A link would refuse to overwrite, but a crash before the unlink would leave both names.
            # So look first, under a lock that keeps other renames from coming in between.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            with self._expecting(name) as path:
                if not _is_absent(new_path):
                    raise FileExistsError(errno.EEXIST, "a file with the new name is there already")
                path.rename(new_path)
            os.fsync(descriptor)
        if new_path.parent != self.path:
            with LocalFolder(folder)._opened(f"keep {new_name!r}") as descriptor:
                os.fsync(descriptor)

    def remove(self, name: str) -> None:
        with self._opened(f"remove {name!r}") as folder:
            with self._expecting(name) as path:
                path.unlink()
            os.fsync(folder)

    def forbids_removing(self) -> bool:
        return not os.access(self.path, os.W_OK)

    def _regular_files(self) -> Iterator[FileInfo]:
        for path in self.path.iterdir():
            try:
                status = path.lstat()
            except FileNotFoundError:
                continue  # The other side took it just now.
            if stat.S_ISREG(status.st_mode):
                yield FileInfo(path.name, status.st_size, status.st_mtime)

    @contextmanager
    def _opened(self, action: str) -> Iterator[int]:
        """Yield the folder's descriptor, and explain whatever fails meanwhile."""
        try:
            descriptor = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise FolderError(
                f"Cannot open the folder {self}: {error.strerror}. "
                "Check the path and its permissions, and that it is mounted."
            ) from error
        try:
            yield descriptor
        except OSError as error:
            kind, remedy = FolderError, "Check the permissions and the free space."
            if isinstance(error, FileExistsError):
                kind, remedy = NameTaken, "Find out where that file came from."
            elif error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EXDEV):
                kind = NotAllowed
            raise kind(f"In {self}, cannot {action}: {error.strerror or error}. {remedy}") from error
        finally:
            os.close(descriptor)

    @contextmanager
    def _expecting(self, name: str) -> Iterator[Path]:
        """Yield the file's path. A failure becomes Missing if the file turns out not to be there."""
        path = self.path / plain_name(name)
        try:
            yield path
        except OSError as error:
            if _is_absent(path) and self.path.is_dir():
                raise Missing(f"{name!r} is not in {self}.") from error
            raise


def _is_absent(path: Path) -> bool:
    # Unlike `not path.exists()`, this never takes another error for absence.
    try:
        path.lstat()
    except FileNotFoundError:
        return True
    return False
