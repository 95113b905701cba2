"""What every folder promises, wherever it is."""

import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

# Undecodable bytes arrive as surrogates, which cannot be printed or stored.
_PLAIN_NAME = re.compile(r"[^/\x00\ud800-\udfff]+")

log = logging.getLogger(__name__)


class FolderError(Exception):
    """Says what failed and what to do. A change that fails with this may still have been made."""


class Missing(FolderError):
    """The folder is known to exist, and the file is known not to be in it."""


class NameTaken(FolderError):
    """Another file has the name, so nothing was tried."""


class ServerRefusal(FolderError):
    """The other side answered, and said no."""


class NotAllowed(ServerRefusal):
    """It lacks the operation, or denies it to us."""


class NoSuchPath(ServerRefusal):
    """It says that the path leads nowhere, and it may be the folder that is missing."""


class LoginRefused(FolderError):
    """The server turned down our key or password. Trying again may lock the account."""


class HostKeyChanged(FolderError):
    """The server shows a key that is revoked, or other than the one that we know."""


@dataclass(frozen=True)
class FileInfo:
    name: str
    size: int
    modified: float


class Folder(Protocol):
    """A missing folder is an error and is never created, since it may be a lost mount."""

    def list(self) -> list[FileInfo]:
        """The regular files, dot-files included, in order of name."""

    def download(self, name: str, target: Path) -> None:
        """Copy the file over the target, which may hold part of it after a failure. Raises Missing."""

    def upload(self, source: Path, name: str) -> None:
        """Copy the source over that name. Returns only when all of it is known to be there."""

    def rename(self, name: str, new_name: str) -> None:
        """Rename in one step, never over another file. Raises Missing, even if the new name is taken."""

    def remove(self, name: str) -> None:
        """Returns only if this call removed the file. Raises Missing."""


class TransferFolder(Folder, Protocol):
    """What a caller also needs if the other side may take a file at any moment."""

    def has(self, name: str) -> bool:
        """True only if the file is known to be there."""

    def download(self, name: str, target: Path, *, limit: int | None = None) -> None:
        """It may stop early once it has more than `limit` bytes."""

    def upload(
        self, source: Path, name: str, *, overwrite: bool = True, opened: Callable[[], None] | None = None
    ) -> None:
        """`opened` is called once the file exists, and before anything is written to it."""

    def move(self, name: str, folder: str, new_name: str) -> None:
        """Like `rename`, into another folder on the same side, given by its path."""

    def forbids_removing(self) -> bool:
        """True only if that can be told without touching a file."""


def plain_name(name: str) -> str:
    """Return the name, if it can only mean a file directly inside a folder."""
    if not _is_plain(name):
        raise FolderError(f"{name!r} is not a plain file name. Use UTF-8 text without a slash.")
    return name


def listing(files: Iterable[FileInfo], folder: str) -> list[FileInfo]:
    """Sort the files, leaving out any whose name would be unsafe as part of a path."""
    safe = []
    for file in files:
        if _is_plain(file.name):
            safe.append(file)
        else:
            log.warning("Skipped %r in %s. Give it a plain UTF-8 name, or remove it.", file.name, folder)
    return sorted(safe, key=lambda file: file.name)


def _is_plain(name: str) -> bool:
    return name not in (".", "..") and _PLAIN_NAME.fullmatch(name) is not None
