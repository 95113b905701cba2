"""`doctor`'s look at a profile's PGP keys, and opening a PGP file to inspect it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import TYPE_CHECKING, Literal

from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.exchange.arrivals import MAX_BYTES
from absa_bridge.exchange.pgp_files import Opened, keyring_of, open_file
from absa_bridge.settings.model import Settings
from absa_bridge.settings.pgp import Pgp

if TYPE_CHECKING:
    from absa_bridge.formats.pgp import Key

WARN_BEFORE = timedelta(days=30)

Check = tuple[Literal["ok", "warning", "FAILED"], str]


def check_keys(pgp: Pgp, now: datetime) -> Iterator[Check]:
    try:
        with keyring_of(pgp) as keyring, NamedTemporaryFile() as empty, TemporaryFile() as target:
            yield from (_check("our", key, now) for key in keyring.ours)
            yield from (_check("the bank's", key, now) for key in keyring.theirs)
            keyring.pack(Path(empty.name), target)
    except BridgeError as error:
        yield "FAILED", str(error)
    else:
        yield "ok", "a file can be signed and encrypted"


def _check(whose: str, key: "Key", now: datetime) -> Check:
    name = f"{whose} key {key.fingerprint}"
    if not (key.can_sign or key.can_encrypt):
        return "warning", f"{name} has expired or is revoked"
    if key.expires is None:
        return "ok", f"{name} does not expire"
    if key.expires <= now + WARN_BEFORE:
        return "warning", f"{name} expires on {key.expires:%Y-%m-%d}. Agree on the next one with the bank"
    return "ok", f"{name} expires on {key.expires:%Y-%m-%d}"


@contextmanager
def decrypted(settings: Settings, path: Path) -> Iterator[Opened]:
    """With the keys of any profile. The plain copy is removed at the end."""
    keys = [profile.transport.pgp for profile in settings.profiles.values()]
    with NamedTemporaryFile() as scratch:
        opened = open_file(path, Path(scratch.name), keys, MAX_BYTES)
        if opened.problem and any(keys):
            raise InvalidInput(f"{path}: {opened.problem}", code=opened.problem.code)
        yield opened
