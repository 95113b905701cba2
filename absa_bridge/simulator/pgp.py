"""The simulated bank's side of PGP."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.gpg import private_gpg
from absa_bridge.formats.pgp import Keyring, open_keyring

MAX_BYTES = 2**30

log = logging.getLogger(__name__)


class BankPgp:
    def __init__(self, keyring: Keyring, *, armor: bool = False) -> None:
        self._keyring, self._armor = keyring, armor

    def unpacked(self, name: str, stream: IO[bytes]) -> Iterator[IO[bytes]]:
        """The INPUT, or nothing: a bank cannot answer a file that it cannot open."""
        with NamedTemporaryFile() as wire, TemporaryFile() as plain:
            shutil.copyfileobj(stream, wire)
            wire.flush()
            try:
                self._keyring.unpack(Path(wire.name), plain, MAX_BYTES)
            except InvalidInput:
                log.warning("The bank dropped %s: it is not signed by the client and encrypted to it.", name)
                return
            plain.seek(0)
            yield plain

    @contextmanager
    def packing(self, target: IO[bytes]) -> Iterator[IO[bytes]]:
        with NamedTemporaryFile() as plain:
            yield plain
            plain.flush()
            self._keyring.pack(Path(plain.name), target, armor=self._armor)


@contextmanager
def bank_pgp(folder: Path, client_keys: Sequence[Path], *, armor: bool = False) -> Iterator[BankPgp]:
    """The first time, it writes the bank's public key `bank.asc`, and `ours.asc` for a client with none."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "bank_secret.asc").exists():
        _make_key("Simulated bank", folder / "bank_secret.asc", folder / "bank.asc")
    if not (folder / "ours.asc").exists():
        _make_key("Rehearsal client", folder / "ours.asc", folder / "ours_public.asc")
    with open_keyring([folder / "bank_secret.asc"], client_keys, None) as keyring:
        yield BankPgp(keyring, armor=armor)


def _make_key(name: str, secret: Path, public: Path) -> None:
    with private_gpg() as gpg:
        curves = {
            "key_type": "EDDSA",
            "key_curve": "ed25519",
            "subkey_type": "ECDH",
            "subkey_curve": "cv25519",
        }
        wanted = gpg.gen_key_input(name_real=name, name_email="pgp@example.org", no_protection=True, **curves)
        key = gpg.gen_key(wanted).fingerprint
        public.write_text(gpg.export_keys(key))
        exported = gpg.export_keys(key, secret=True, expect_passphrase=False)
        secret.touch(0o600)
        secret.write_text(exported)
