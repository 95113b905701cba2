import errno
import os

import pytest

from absa_bridge.ledger import hashed_files
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.hashed_files import HashedFile

LINES = [b"%d\n" % number for number in range(500)]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(hashed_files, "PART_BYTES", 300)


def write(path):
    with HashedFile(path) as file:
        for line in LINES:
            file.write(line)
    return file.sha256


def test_the_parts_are_stored_and_hashed_in_their_order(tmp_path):
    assert write(tmp_path / "file") == sha256_of(tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == b"".join(LINES)


def test_a_part_that_could_not_be_stored_fails_the_file(tmp_path, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr(os, "fsync", refuse)
    with pytest.raises(OSError, match="No space"):
        write(tmp_path / "file")
