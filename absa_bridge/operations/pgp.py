"""`doctor`'s look at a profile's PGP keys."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import TYPE_CHECKING, Literal

from absa_bridge.errors import BridgeError
from absa_bridge.exchange.pgp_files import keyring_of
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
