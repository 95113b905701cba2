"""The files that were sent and received: list them, explain one, and apply one of the bank's."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from sqlalchemy import select

from absa_bridge.actors import KEY_PREFIX, Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, NotFound
from absa_bridge.exchange.arrivals import (
    MAX_BYTES,
    Arrival,
    arrival_of,
    is_unverified,
    owner_of,
    require_signed,
)
from absa_bridge.exchange.bank_files import INSPECT, apply_file, identify_path, receive_arrival, require_size
from absa_bridge.exchange.file_kinds import KINDS, Applied, explain
from absa_bridge.exchange.pgp_files import open_file
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.formats.common import WITHOUT_CLIENT, Problem
from absa_bridge.formats.inspection import Explanation
from absa_bridge.formats.mt940_file import is_mt940
from absa_bridge.formats.packing import PGP, packing_of
from absa_bridge.ledger import files as file_records
from absa_bridge.ledger.archive import Damaged
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File, files
from absa_bridge.operations.profiles import pick_profile
from absa_bridge.remedies import Action
from absa_bridge.settings.model import Settings
from absa_bridge.text import printable


def list_files(bridge: Bridge, actor: Actor, *, last: int | None = None) -> list[dict[str, Any]]:
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        return file_records.list_files(conn, actor.profiles, last=last)


def inspect(actor: Actor, path: Path, settings: Callable[[], Settings] | None = None) -> Explanation:
    """It needs no ledger, and asks for the settings only to open a PGP file."""
    actor.require(Right.READ)
    with path.open("rb") as stream:
        if settings is None or packing_of(stream) != PGP:
            return explain(stream)
    try:
        profiles = settings().profiles
    except InvalidInput as error:
        return Explanation(
            None, 0, [Problem(1, f"the file is {PGP}, and its keys are in the settings. {error}")]
        )
    keys = [profile.transport.pgp for name, profile in profiles.items() if actor.sees(name)]
    with NamedTemporaryFile() as scratch:
        opened = open_file(path, Path(scratch.name), keys, MAX_BYTES)
        if opened.problem:
            return Explanation(None, 0, [Problem(1, str(opened.problem))])
        with opened.plain.open("rb") as stream:
            explanation = explain(stream)
    explanation.fact("Signed with the PGP key", opened.signer)
    return explanation


def apply_path(bridge: Bridge, actor: Actor, path: Path, profile: str | None = None) -> Applied:
    """The file is left in place."""
    actor.require(Right.OPERATE)
    profile = profile and pick_profile(bridge, actor, profile)
    require_size(path)
    # It is another bank's, so Absa's signature is not asked of it.
    is_foreign = not profile and _is_only_mt940(path)
    profiles = [profile] if profile else [] if is_foreign else list(bridge.settings.profiles)
    return _apply(bridge, actor, path, path.name, profiles, profile)[1]


class Uploaded(NamedTuple):
    file: int
    """Its number in the list of files. The same statement gets the same number again."""
    state: FileState
    note: str


def upload_mt940(bridge: Bridge, actor: Actor, path: Path, name: str) -> Uploaded:
    """A partner's key has no role above clerk, and it may send the statements of what it submitted."""
    actor.require(Right.SUBMIT if actor.name.startswith(KEY_PREFIX) else Right.OPERATE)
    actor.require_profile(None)
    require_size(path)
    if not _is_only_mt940(path):
        raise InvalidInput("The file is not an MT940 statement, which opens with :20:.", code="not_mt940")
    file, applied = _apply(bridge, actor, path, name, [], None, shown=printable(name))
    if applied.state == FileState.FAULTY:
        raise InvalidInput(f"The statement was not applied. {applied.note}", code="faulty_file")
    return Uploaded(file.pk, *applied)


def _is_only_mt940(path: Path) -> bool:
    """The header of a REPLY can be made to look like its opening, and would be applied as a REPLY."""
    with path.open("rb") as stream:
        return is_mt940(stream) and identify_path(path).type == "mt940"


def _apply(
    bridge: Bridge,
    actor: Actor,
    path: Path,
    name: str,
    profiles: list[str],
    profile: str | None,
    shown: str = "",
) -> tuple[File, Applied]:
    with bridge.archive.scratch() as scratch:
        shutil.copyfile(path, scratch)
        with arrival_of(bridge, scratch, profiles) as arrival:
            _require_applicable(shown or str(path), arrival)
            actor.require_profile(arrival.owner)
            owner = profile or arrival.owner
            with profile_lock(bridge, owner or ""):
                file = receive_arrival(bridge, arrival, name, owner, actor)
                return file, apply_file(bridge, file, owner, actor)


def _require_applicable(path: str, arrival: Arrival) -> None:
    found = arrival.found
    _require_answer(path, found.type)
    if arrival.problem:
        raise InvalidInput(f"{path} was not applied. {arrival.problem}", code=arrival.problem.code)
    if not (found.complete and (found.type or found.client_code)):
        raise InvalidInput(
            f"{path} is not a whole bank file: it lacks a header or its trailer. If it is still arriving, "
            "wait.",
            code="incomplete_file",
            actions=[INSPECT],
        )


def apply_again(bridge: Bridge, actor: Actor, number: int) -> Applied:
    """For a file in the archive, by its number in the list of files."""
    actor.require(Right.OPERATE)
    with bridge.ledger.read() as conn:
        file = first_row(conn, File, select(files).where(files.c.pk == number))
    if file is None or not actor.sees(file.profile):
        raise NotFound(f"There is no file {number}.", code="no_file", actions=[Action("List them", "files")])
    _require_answer(f"File {number}", file.type)
    if is_unverified(file):
        return apply_path(bridge, actor, bridge.archive.checked(file.path, file.sha256))
    # Applying it reports the damage.
    with suppress(Damaged):
        found = identify_path(bridge.archive.checked(file.path, file.sha256))
        with bridge.ledger.write(actor) as tx:
            file = file_records.update_kind(tx, file_records.file_by_key(tx.conn, number), found)
    owner = owner_of(bridge.settings, file.client_code, file.mode)
    if file.type in WITHOUT_CLIENT and file.profile in bridge.settings.profiles:
        owner = file.profile
    actor.require_profile(None if file.type == "mt940" else owner)
    require_signed(bridge, file, owner)
    with profile_lock(bridge, owner or ""):
        return apply_file(bridge, file, owner, actor)


def _require_answer(name: str, kind: str | None) -> None:
    if kind and KINDS[kind].apply is None:
        raise InvalidInput(
            f"{name} is an {kind.upper()}, and only the bank's answers can be applied.",
            code="not_an_answer",
            actions=[Action("If another system sent it", "adopt", "INPUT")],
        )
