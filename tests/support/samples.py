"""Real bank files, which are kept outside the repository."""

from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "samples"


def sample(name: str) -> Path:
    """The path of a sample such as "cascade/INPUT". Skips the test where there are no samples."""
    if not FOLDER.is_dir():
        pytest.skip("the bank's sample files are not part of the repository, and ../shared/samples is absent")
    return FOLDER / name
