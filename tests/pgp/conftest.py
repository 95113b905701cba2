from tempfile import TemporaryDirectory

import pytest

from tests.support.gpg import IN_2020, Gpg


@pytest.fixture(scope="session")
def gpg():
    # Not under tmp_path, which can be too long for the agent's socket.
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        gpg = Gpg(home)
        for name in ("us", "bank", "next", "stranger"):
            gpg.make(name, *IN_2020)
        gpg.make("expired", *IN_2020, expires="1y")
        yield gpg


@pytest.fixture
def secured(office, gpg):
    """An office with PGP settings."""
    (office.folder / "bank.asc").write_bytes(gpg.public("bank"))
    (office.folder / "ours.asc").write_bytes(gpg.secret("us"))
    office.profile["transport"]["pgp"] = {"bank_key_file": "bank.asc", "key_file": "ours.asc"}
    return office
