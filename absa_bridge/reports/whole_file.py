"""Writes a file whole or not at all, readable by its owner only."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from absa_bridge.errors import BridgeError


@contextmanager
def whole_file(path: Path, noun: str) -> Iterator[Path]:
    """Gives a draft to write to, which then takes the path's place."""
    try:
        with tempfile.TemporaryDirectory(prefix=f".{noun}-", dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(mode=0o600)
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(path)
    except OSError as error:
        raise unwritable(path, noun, error) from error


def unwritable(path: Path, noun: str, error: OSError) -> BridgeError:
    return BridgeError(f"The {noun} cannot be written to {path}: {error.strerror}.", code="report_unwritable")
