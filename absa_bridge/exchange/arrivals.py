"""A file as it came from the bank: whose it is, whether it is whole, and whether it may be believed.

One that may not is archived as it came, as `UNVERIFIED.*`. It has no type and a fingerprint of its own, so
neither `recover` nor a good copy of the same records takes it for the bank's.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.exchange.file_kinds import identify
from absa_bridge.exchange.other_statements import profile_with_account
from absa_bridge.exchange.pgp_files import keep_wire_copy, open_file, record_wire_copy, wire_copies
from absa_bridge.formats.common import WITHOUT_CLIENT
from absa_bridge.formats.identification import FileIdentity
from absa_bridge.formats.packing import advice_for, packing_of
from absa_bridge.ledger import attention
from absa_bridge.ledger.archive import sha256_of, sync
from absa_bridge.ledger.files import file_by_fingerprint, file_by_key, record_file, set_outcome
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File
from absa_bridge.settings.model import Settings
from absa_bridge.settings.pgp import Pgp
from absa_bridge.text import printable

# Two user codes at the bank's daily ceiling make 400 MB.
MAX_BYTES = 2**30
UNVERIFIED = "UNVERIFIED"

_NOTHING = FileIdentity(None, False, None, None, None, 0, "")


class Arrival(NamedTuple):
    wire: Path
    plain: Path
    """The same as `wire`, unless PGP opened it."""
    found: FileIdentity
    owner: str | None
    signer: str | None
    problem: InvalidInput | None
    """Why it must not be applied."""
    sha256: str | None = None
    """Of `plain`, if it could be read."""

    @property
    def is_unfinished(self) -> bool:
        if self.problem and self.problem.code != "pgp_plain":
            return self.problem.code == "pgp_unfinished"
        return not self.found.complete

    @property
    def may_be_unfinished(self) -> bool:
        """We cannot look inside it, so it is reported at once and also left where it is."""
        return self.problem is not None and self.problem.code == "packed_file"


def owner_of(settings: Settings, client_code: str | None, mode: str | None) -> str | None:
    """The profile that a file's header names. Failing that, one with its client code in the other mode."""
    same_client = [name for name, profile in settings.profiles.items() if profile.client_code == client_code]
    return min(same_client, key=lambda name: settings.profiles[name].mode != mode, default=None)


@contextmanager
def arrival_of(bridge: Bridge, wire: Path, profiles: Sequence[str]) -> Iterator[Arrival]:
    """`profiles` are those that it may be for. Its owner's keys judge it, or else those of the first."""
    keys = {name: bridge.settings.profiles[name].transport.pgp for name in profiles}
    with bridge.archive.scratch() as scratch:
        arrival, used = _look(bridge.settings, wire, scratch, list(keys.values()))
        # One that is nobody's in particular may be signed for any of them.
        anyones = used if arrival.found.type in WITHOUT_CLIENT else None
        required = keys.get(arrival.owner or "", anyones or next(iter(keys.values()), None))
        if required and used and used != required:
            arrival, used = _look(bridge.settings, wire, scratch, [required])
        if required and not used and not arrival.problem:
            text = "It is a plain file, and only files that the bank signed with PGP are applied."
            arrival = arrival._replace(problem=InvalidInput(text, code="pgp_plain"))
        yield arrival


def _look(
    settings: Settings, wire: Path, scratch: Path, keys: list[Pgp | None]
) -> tuple[Arrival, Pgp | None]:
    plain, signer, used, problem = open_file(wire, scratch, keys, MAX_BYTES)
    with plain.open("rb") as stream:
        if signer and (packing := packing_of(stream)):
            text = f"What the bank signed is {packing}. {advice_for(packing)}."
            problem = InvalidInput(text, code="packed_content")
    found, sha256 = (_NOTHING, None) if problem else _identify_and_hash(plain)
    owner = owner_of(settings, found.client_code, found.mode) or profile_with_account(settings, found.account)
    return Arrival(wire, plain, found, owner, signer, problem, sha256), used


def _identify_and_hash(path: Path) -> tuple[FileIdentity, str]:
    """A second thread hashes it and waits for the disk, which spares the write that archives it."""
    with ThreadPoolExecutor(1, "arrival") as beside, path.open("rb") as stream:
        hashing, syncing = beside.submit(sha256_of, path), beside.submit(sync, path)
        found = identify(stream)
        # The system reports a failed write only once, so the archive's own `sync` would miss it.
        syncing.result()
        return found, hashing.result()


def receive_unverified(bridge: Bridge, arrival: Arrival, name: str, profile: str | None) -> File:
    """It takes `arrival.wire`, which is a scratch file."""
    sha256 = sha256_of(arrival.wire)
    found = FileIdentity(None, True, None, None, None, 0, _fingerprint(sha256))
    with bridge.ledger.write(SYSTEM) as tx:
        file = file_by_fingerprint(tx.conn, found.fingerprint)
        if file is None:
            path = bridge.archive.keep(arrival.wire, profile, tx.now.date(), f"{UNVERIFIED}.{sha256[:16]}")
            where = {"name": printable(name), "path": path, "sha256": sha256}
            file = record_file(tx, found, profile=profile, state=FileState.RECEIVED, **where)
        if file.state != FileState.APPLIED and file.note != str(arrival.problem):
            set_outcome(tx, file, FileState.REFUSED, str(arrival.problem), profile)
            attention.open_item(tx, _item(file, str(arrival.problem), profile))
        return file_by_key(tx.conn, file.pk)


def _item(file: File, why: str, profile: str | None) -> attention.Item:
    text = f"The bank file {file.name} (file {file.pk}) was not applied. {why}"
    return attention.Item(
        attention.item_id("bank_file", file.fingerprint),
        "bank_file",
        text,
        profile,
        subject={"file": file.pk},
    )


def keep_signed(bridge: Bridge, arrival: Arrival, file: File) -> None:
    """Archives the signed message beside `file`, and closes the item that it had if it was once refused."""
    sha256 = sha256_of(arrival.wire)
    wire = keep_wire_copy(bridge, arrival.wire, file)
    with bridge.ledger.write(SYSTEM) as tx:
        record_wire_copy(bridge, tx, wire, sha256, file.profile, file=file.pk, signer=arrival.signer)
        refused = file_by_fingerprint(tx.conn, _fingerprint(sha256))
        if refused and refused.state != FileState.APPLIED:
            note = f"Its signature proved good later. What it holds is file {file.pk}."
            set_outcome(tx, refused, FileState.APPLIED, note, refused.profile)
            attention.close_item(tx, attention.item_id("bank_file", refused.fingerprint))


def is_unverified(file: File) -> bool:
    return Path(file.path).name.startswith(UNVERIFIED)


def require_signed(bridge: Bridge, file: File, profile: str | None) -> None:
    """A plain file may have come before the PGP settings did, or through another profile's inbox."""
    if not profile or not bridge.settings.profiles[profile].transport.pgp or file.state == FileState.APPLIED:
        return
    if not wire_copies(bridge.archive.root / file.path):
        raise InvalidInput(
            f"File {file.pk} came as a plain file, and profile {profile} applies only what the bank signed.",
            code="pgp_plain",
        )


def _fingerprint(sha256: str) -> str:
    return f"unverified:{sha256[:48]}"
