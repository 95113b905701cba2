import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import pytest

from sftp import FolderError, Missing
from sftp.local import LocalFolder


def test_every_change_is_synced_to_disk(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    folder = LocalFolder(tmp_path)
    folder.upload(Path(__file__), "a")
    file, directory = (tmp_path / "a").stat().st_ino, tmp_path.stat().st_ino
    folder.rename("a", "b")
    folder.remove("b")
    assert synced == [file, directory, directory, directory]


def test_change_that_cannot_be_synced_fails_but_not_as_missing(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    folder = LocalFolder(tmp_path)
    with pytest.raises(FolderError, match="No space left"):
        folder.upload(Path(__file__), "a")
    with pytest.raises(FolderError, match="No space left") as caught:
        folder.remove("a")
    assert not isinstance(caught.value, Missing)


def test_rename_succeeds_when_the_other_side_takes_the_file_at_once(tmp_path, monkeypatch):
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda old, new: rename(old, new).unlink())
    (tmp_path / "a").touch()
    LocalFolder(tmp_path).rename("a", "b")
    assert list(tmp_path.iterdir()) == []


def test_only_one_of_two_renames_to_one_name_wins(tmp_path, monkeypatch):
    rename = Path.rename

    def slow_rename(old, new):
        sleep(0.05)
        rename(old, new)

    monkeypatch.setattr(Path, "rename", slow_rename)
    for name in "ab":
        (tmp_path / name).write_text(name)
    with ThreadPoolExecutor() as pool:
        attempts = [pool.submit(LocalFolder(tmp_path).rename, name, "c") for name in "ab"]
    assert sum(attempt.exception() is None for attempt in attempts) == 1
    assert sorted(file.read_text() for file in tmp_path.iterdir()) == ["a", "b"]
