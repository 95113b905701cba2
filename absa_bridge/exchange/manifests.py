"""Beside each INPUT that may have reached the bank, the archive keeps the ids of its payments.

The INPUT has no place for them, and a ledger restored from a backup needs them to tell what was paid. A
manifest is JSON Lines: a heading, then the ids in the file's order, by request.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.formats.common import VERIFICATION
from absa_bridge.formats.identification import outline_of
from absa_bridge.formats.input import InputHeader
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.files import file_by_fingerprint, file_by_key
from absa_bridge.ledger.groups import in_groups
from absa_bridge.ledger.in_spans import InSpans, parts
from absa_bridge.ledger.key_ranges import Span, by_request, request_of
from absa_bridge.ledger.profiles import in_flight
from absa_bridge.ledger.tables import (
    File,
    Transmission,
    files,
    payments,
    requests,
)
from absa_bridge.ledger.user_sets import runs_of_sets, sequences_in, sets_of
from absa_bridge.verification.store import of_set

SUFFIX = ".ids"

_IDS = InSpans(select(payments.c.id).order_by(payments.c.pk))
_NAMES = select(requests.c.pk, requests.c.name)


class Manifest(NamedTuple):
    """Sorts in the order in which the files were built."""

    built_at: str
    serial: int
    path: Path
    client_code: str
    mode: str
    number: int
    reference: str
    sha256: str
    adopted: bool

    @property
    def input_path(self) -> Path:
        return self.path.with_name(self.path.name.removesuffix(SUFFIX))

    def ids(self) -> Iterator[tuple[str, str]]:
        """Each payment's request and id."""
        with self.path.open(encoding="utf-8") as stream:
            next(stream)
            for line in stream:
                part = json.loads(line)
                for id in part["ids"]:
                    yield part["request"], id


def manifest_path(bridge: Bridge, file: File) -> Path:
    return bridge.archive.root / f"{file.path}{SUFFIX}"


def write_manifest(bridge: Bridge, transmission: Transmission) -> None:
    profile = bridge.settings.profiles[transmission.profile]
    with bridge.archive.scratch() as scratch, bridge.ledger.read() as conn:
        file = file_by_key(conn, transmission.file_pk)
        heading = {
            "built_at": transmission.built_at.isoformat(timespec="microseconds"),
            "serial": transmission.pk,
            "client_code": profile.client_code,
            "mode": profile.mode,
            "number": transmission.number,
            "reference": transmission.reference,
            "sha256": file.sha256,
            "adopted": transmission.adopted,
        }
        with scratch.open("w", encoding="utf-8") as stream:
            print(json.dumps(heading), file=stream)
            for part in _parts(conn, transmission):
                print(json.dumps(part), file=stream)
        bridge.archive.keep(
            scratch, transmission.profile, transmission.date, manifest_path(bridge, file).name
        )
    record_manifest(bridge, transmission, file)


def record_manifest(bridge: Bridge, transmission: Transmission, file: File) -> None:
    """So that `audit verify` can tell if it is changed or removed."""
    data = {"path": f"{file.path}{SUFFIX}", "sha256": sha256_of(manifest_path(bridge, file))}
    with bridge.ledger.write(SYSTEM) as tx:
        tx.record("file.manifest", data, profile=transmission.profile)


def _parts(conn: Connection, transmission: Transmission) -> Iterator[dict[str, object]]:
    for group in in_groups(sets_of(conn, transmission.pk), sequences_in):
        runs = runs_of_sets(conn, [user_set.pk for user_set in group])
        keys = list({request_of(run.span[0]) for its in runs.values() for run in its})
        names = {row.pk: row.name for row in conn.execute(_NAMES.where(among(conn, requests.c.pk, keys)))}
        for user_set in group:
            if user_set.kind == VERIFICATION:
                yield {"request": "", "ids": [one.id for one in of_set(conn, user_set.pk).values()]}
            for spans in by_request(run.span for run in runs[user_set.pk]):
                for part in parts(spans):
                    yield {"request": names[request_of(part[0][0])], "ids": _ids(conn, part)}


def _ids(conn: Connection, part: list[Span]) -> list[str]:
    with _IDS.execute(conn, part) as result:
        # The driver's own tuples: this runs for every row of a full day.
        return [id for (id,) in result.cursor.fetchall()]


def unknown_manifests(bridge: Bridge, conn: Connection, name: str) -> list[Manifest]:
    """Files that the archive says were sent for this profile and that the ledger has never heard of."""
    profile = bridge.settings.profiles[name]
    known = {
        bridge.archive.root / f"{path}{SUFFIX}"
        for path in conn.scalars(select(files.c.path).where(files.c.profile == name, files.c.type == "input"))
    }
    found = (
        read_manifest(path) for path in bridge.archive.root.glob(f"{name}/*/*{SUFFIX}") if path not in known
    )
    return sorted(one for one in found if (one.client_code, one.mode) == (profile.client_code, profile.mode))


def is_flight_in_doubt(bridge: Bridge, conn: Connection, name: str) -> bool:
    """In a restored ledger: the backup may have been made between building a file and sending it."""
    flight = in_flight(conn, name)
    if flight is None or flight.state != "built":
        return False
    return manifest_path(bridge, file_by_key(conn, flight.file_pk)).exists()


def is_behind_archive(bridge: Bridge, conn: Connection, name: str) -> bool:
    """Whether the profile's numbers cannot be trusted, for lack of a sent file or a REPLY."""
    return has_unrecorded_reply(bridge, conn, name) or bool(unknown_manifests(bridge, conn, name))


def has_unrecorded_reply(bridge: Bridge, conn: Connection, name: str) -> bool:
    """It proves no restore: a crash leaves one too, until the next pass."""
    root = bridge.archive.root
    known = {root / path for path in conn.scalars(select(files.c.path).where(files.c.type == "reply"))}
    for path in set(root.glob(f"{name}/*/REPLY.*")) - known:
        # The ledger may have the same records from another copy.
        with path.open("rb") as stream:
            if not file_by_fingerprint(conn, outline_of(stream).fingerprint):
                return True
    return False


def missing_last_input(bridge: Bridge, conn: Connection, name: str) -> Path | None:
    """The profile's latest INPUT, if the archive does not have it."""
    latest = select(files.c.path).filter_by(profile=name, type="input").order_by(files.c.pk.desc()).limit(1)
    path = conn.scalar(latest)
    return bridge.archive.root / path if path and not (bridge.archive.root / path).exists() else None


def gap_item(name: str, path: Path, text: str) -> Item:
    """For the file that `missing_last_input` gives."""
    return Item(item_id("archive_gap", path), "archive_gap", text, name, subject={"path": str(path)})


def manifest_for(unknown: list[Manifest], header: InputHeader, sha256: str) -> Manifest | None:
    """Our own references are unique, so any copy of one of our files is known by its header."""
    for manifest in unknown:
        same_header = (manifest.reference, manifest.number) == (header.reference, header.transmission)
        if manifest.sha256 == sha256 or (same_header and not manifest.adopted):
            return manifest
    return None


def read_manifest(path: Path) -> Manifest:
    with path.open(encoding="utf-8") as stream:
        try:
            return Manifest(path=path, **json.loads(stream.readline()))
        except (ValueError, TypeError):
            raise InvalidInput(
                f"{path} in the archive is damaged. Restore it from a backup.", code="archive_damaged"
            ) from None
