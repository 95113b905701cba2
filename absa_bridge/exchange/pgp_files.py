"""PGP on the way to and from the bank.

The ledger's files are the plain ones. The bytes on the wire are kept beside each as `PGP.<its name>.*`, and
the audit trail has their SHA-256.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import select

from absa_bridge.actors import SYSTEM, Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.formats.packing import PGP, advice_for, packing_of
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.tables import File, events
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.pgp import Pgp
from absa_bridge.settings.types import secret

if TYPE_CHECKING:
    from absa_bridge.formats.pgp import Keyring

WIRE_EVENT = "file.wire"


def keyring_of(pgp: Pgp) -> AbstractContextManager["Keyring"]:
    from absa_bridge.formats.pgp import KeysUnusable, open_keyring

    passphrase = secret(pgp.passphrase_env, KeysUnusable.code) if pgp.passphrase_env else None
    return open_keyring(pgp.key_file, pgp.bank_key_file, passphrase)


def bytes_to_send(bridge: Bridge, profile: str, file: File) -> Path:
    """The archived INPUT or, with PGP, its signed and encrypted copy. Call it outside a transaction."""
    plain = bridge.archive.checked(file.path, file.sha256)
    pgp = bridge.settings.profiles[profile].transport.pgp
    if pgp is None:
        return plain
    with keyring_of(pgp) as keyring:
        # One copy serves every try, until the keys change: a bank may have dropped it for its keys.
        keys = repr((keyring.ours, keyring.theirs, pgp.armor))
        tag = f"{hashlib.sha256(keys.encode()).hexdigest()[:8]}."
        wire = next((path for path in wire_copies(plain, tag) if _is_intact(path)), None)
        if wire is None:
            with bridge.archive.scratch() as scratch:
                with scratch.open("wb") as target:
                    keyring.pack(plain, target, armor=pgp.armor)
                wire = keep_wire_copy(bridge, scratch, file, tag)
    sha256 = sha256_of(wire)
    with bridge.ledger.write(SYSTEM) as tx:
        record_wire_copy(bridge, tx, wire, sha256, profile, file=file.pk)
    return wire


def wire_copies(plain: Path, tag: str = "") -> list[Path]:
    return sorted(path for path in plain.parent.glob("PGP.*") if path.name.startswith(_stem(plain, tag)))


def keep_wire_copy(bridge: Bridge, scratch: Path, file: File, tag: str = "") -> Path:
    plain = Path(file.path)
    name = f"{_stem(plain, tag)}{sha256_of(scratch)[:16]}"
    folder, day = plain.parts[:2]
    return bridge.archive.root / bridge.archive.keep(scratch, folder, date.fromisoformat(day), name)


def record_wire_copy(
    bridge: Bridge, tx: Transaction, wire: Path, sha256: str, profile: str | None, **more: object
) -> None:
    path = wire.relative_to(bridge.archive.root).as_posix()
    data = {"path": path, "sha256": sha256, "text": f"Archived {wire.name}", **more}
    tx.record(WIRE_EVENT, data, profile=profile)


def record_forgotten_wire_copies(bridge: Bridge, actor: Actor, profile: str) -> None:
    """So that `audit verify` covers those that are newer than a restored ledger."""
    root = bridge.archive.root
    copies = set(root.glob(f"{profile}/*/PGP.*"))
    if not copies:
        return
    with bridge.ledger.read() as conn:
        recorded = conn.scalars(select(events.c.data).where(events.c.kind == WIRE_EVENT))
        known = {root / json.loads(data)["path"] for data in recorded}
    for wire in sorted(copies - known):
        sha256 = sha256_of(wire)
        with bridge.ledger.write(actor) as tx:
            record_wire_copy(bridge, tx, wire, sha256, profile)


def _stem(plain: Path, tag: str) -> str:
    return f"PGP.{plain.name}.{tag}"


def _is_intact(wire: Path) -> bool:
    return wire.name.endswith(sha256_of(wire)[:16])


class Opened(NamedTuple):
    plain: Path
    """The file itself, unless it was a PGP message that the bank signed."""
    signer: str | None = None
    keys: Pgp | None = None
    """The settings with which it was opened."""
    problem: InvalidInput | None = None
    """Why it cannot be read, if it is encrypted or compressed."""


def open_file(path: Path, scratch: Path, choices: Iterable[Pgp | None], limit: int) -> Opened:
    """Unpacks into `scratch` with the first keys that fit. If none do, the problem is that of the first."""
    with path.open("rb") as stream:
        packing = packing_of(stream)
    if packing is None:
        return Opened(path)
    problems: list[InvalidInput] = []
    for pgp in dict.fromkeys(filter(None, choices)) if packing == PGP else ():
        with keyring_of(pgp) as keyring:
            try:
                return Opened(scratch, _unpack(keyring, path, scratch, limit), pgp)
            except InvalidInput as problem:
                problems.append(problem)
    unread = InvalidInput(f"It is {packing}. {advice_for(packing)}.", code="packed_file")
    return Opened(path, problem=problems[0] if problems else unread)


def _unpack(keyring: "Keyring", path: Path, scratch: Path, limit: int) -> str:
    """A bank may sign and encrypt in two steps, in either order. One of them must have its signature."""
    signer = _unpack_once(keyring, path, scratch, limit)
    with scratch.open("rb") as stream:
        has_another = packing_of(stream) == PGP
    if has_another:
        with NamedTemporaryFile(dir=scratch.parent) as inner:
            shutil.copyfile(scratch, inner.name)
            signer = _unpack_once(keyring, Path(inner.name), scratch, limit) or signer
    if signer is None:
        raise InvalidInput("It is encrypted but not signed.", code="pgp_unsigned")
    return signer


def _unpack_once(keyring: "Keyring", source: Path, scratch: Path, limit: int) -> str | None:
    """None if it was decrypted whole and has no signature."""
    with scratch.open("wb") as target:
        try:
            return keyring.unpack(source, target, limit)
        except InvalidInput as problem:
            if problem.code != "pgp_unsigned":
                raise
    return None
