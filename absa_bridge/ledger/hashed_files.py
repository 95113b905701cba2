"""Writes a large file, and has its hash and most of it on disk by the time that it is closed."""

import hashlib
import os
from concurrent.futures import Future, ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from typing import Self

PART_BYTES = 8_000_000


class HashedFile:
    """A thread hashes and stores each part while the next is written. `sha256` is whole after the `with`."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._digest = hashlib.sha256()
        self._part = BytesIO()
        self._thread = ThreadPoolExecutor(1)
        self._storing: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._file, self._thread:
            if error is None:
                self._wait()
                self._store(self._part)

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    def write(self, data: bytes) -> None:
        self._part.write(data)
        if self._part.tell() >= PART_BYTES:
            self._wait()
            self._storing = self._thread.submit(self._store_on_disk, self._part)
            self._part = BytesIO()

    def _wait(self) -> None:
        if self._storing:
            self._storing.result()

    def _store(self, part: BytesIO) -> None:
        self._digest.update(part.getbuffer())
        self._file.write(part.getbuffer())

    def _store_on_disk(self, part: BytesIO) -> None:
        self._store(part)
        os.fsync(self._file.fileno())
