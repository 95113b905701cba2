"""Archives a bank file and applies it, only once. The next pass finishes what a crash interrupts."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sqlalchemy import exists, or_, select

from absa_bridge.actors import SYSTEM, Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.exchange.arrivals import (
    MAX_BYTES,
    Arrival,
    is_unverified,
    keep_signed,
    receive_unverified,
)
from absa_bridge.exchange.file_kinds import KINDS, Applied, explain, identify
from absa_bridge.exchange.reply_handler import find_transmission
from absa_bridge.formats.common import WITHOUT_CLIENT, FormatError
from absa_bridge.formats.identification import FileIdentity
from absa_bridge.formats.reply import read_reply
from absa_bridge.ledger import attention
from absa_bridge.ledger.archive import Damaged, sha256_of
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.files import file_by_fingerprint, file_by_key, record_file, set_outcome, update_kind
from absa_bridge.ledger.profiles import in_flight
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File, files, sets
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.remedies import Action
from absa_bridge.text import printable

INSPECT = Action("See what it is", "inspect", "FILE")
_REPEATED = Applied(FileState.REPEATED, "It was applied before, so nothing changed.")


def require_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InvalidInput(
            f"{path} is larger than {MAX_BYTES // 2**20:,} MB, which no bank file is.", code="too_large"
        )


def identify_path(path: Path) -> FileIdentity:
    require_size(path)
    with path.open("rb") as stream:
        return identify(stream)


def receive(
    bridge: Bridge,
    scratch: Path,
    name: str,
    found: FileIdentity,
    profile: str | None,
    actor: Actor = SYSTEM,
    sha256: str | None = None,
) -> File:
    """Archives and records a complete file, unless one with the same records is there already."""
    sha256 = sha256 or sha256_of(scratch)
    with bridge.ledger.write(actor) as tx:
        known = file_by_fingerprint(tx.conn, found.fingerprint)
        if known:
            return update_kind(tx, known, found)
        label = f"{(found.type or 'unknown').upper()}.{sha256[:16]}"
        path = bridge.archive.keep(scratch, profile, found.date or tx.now.date(), label)
        return record_file(
            tx,
            found,
            profile=profile,
            name=printable(name),
            path=path,
            sha256=sha256,
            state=FileState.RECEIVED,
        )


def receive_arrival(
    bridge: Bridge, arrival: Arrival, name: str, profile: str | None, actor: Actor = SYSTEM
) -> File:
    """`arrival.wire` is a scratch file, which the archive takes."""
    if arrival.problem:
        return receive_unverified(bridge, arrival, name, profile)
    file = receive(bridge, arrival.plain, name, arrival.found, profile, actor, arrival.sha256)
    if arrival.signer:
        keep_signed(bridge, arrival, file)
    return file


def apply_copy(bridge: Bridge, actor: Actor, path: Path, profile: str | None) -> Applied:
    """For a plain file in the archive, which was believed when it came. Needs the profile's lock."""
    with bridge.archive.scratch() as scratch:
        shutil.copyfile(path, scratch)
        file = receive(bridge, scratch, path.name, identify_path(scratch), profile, actor)
    return apply_file(bridge, file, profile, actor)


def left_unapplied(bridge: Bridge, profile: str | None) -> list[File]:
    """Files that were recorded by a job that died before it applied them."""
    # A REPLY that is partly applied comes first, since another answer to its file would be refused.
    begun = exists().where(sets.c.reply_pk == files.c.pk)
    waiting = select(files).where(files.c.state == FileState.RECEIVED).order_by(begun.desc(), files.c.pk)
    with bridge.ledger.read() as conn:
        return all_rows(conn, File, waiting.where(or_(files.c.profile == profile, files.c.profile.is_(None))))


def early_replies(bridge: Bridge, profile: str) -> list[File]:
    """Those that fitted nothing when they came, and answer the file that has been adopted since."""
    with bridge.ledger.read() as conn:
        flight = in_flight(conn, profile)
        if flight is None or not flight.adopted:
            return []
        strays = (
            select(files).filter_by(profile=profile, type="reply", state=FileState.STRAY).order_by(files.c.pk)
        )
        early = []
        for file in all_rows(conn, File, strays):
            with suppress(Damaged), bridge.archive.checked(file.path, file.sha256).open("rb") as stream:
                answered = find_transmission(conn, profile, read_reply(stream))
                if answered and answered.pk == flight.pk:
                    early.append(file)
        return early


def apply_file(bridge: Bridge, file: File, profile: str | None, actor: Actor = SYSTEM) -> Applied:
    """Needs the profile's lock."""
    if is_unverified(file):
        return Applied(FileState.REFUSED, file.note or "")
    with bridge.ledger.read() as conn:
        file = file_by_key(conn, file.pk)
    if file.state == FileState.APPLIED:
        return _REPEATED
    try:
        with _prepared(bridge, file, profile) as apply, bridge.ledger.write(actor) as tx:
            file = file_by_key(tx.conn, file.pk)
            if file.state == FileState.APPLIED:
                return _REPEATED
            return _record_outcome(tx, file, profile, apply(tx, file))
    except (InvalidInput, Damaged) as error:
        with bridge.ledger.write(actor) as tx:
            return _record_outcome(
                tx, file, profile, Applied(FileState.FAULTY, f"It is faulty: {str(error).rstrip('.')}.")
            )


@contextmanager
def _prepared(
    bridge: Bridge, file: File, name: str | None
) -> Iterator[Callable[[Transaction, File], Applied]]:
    """Does what needs no transaction, for which other writers would wait."""
    if useless := _of_no_use(file):
        yield lambda *_: useless
        return
    kind = KINDS[file.type or ""]
    apply = kind.apply
    assert apply
    with bridge.archive.checked(file.path, file.sha256).open("rb") as stream:
        if refusal := _of_another_client(bridge, file, name, stream):
            yield lambda *_: refusal
        else:
            content = kind.read(stream)
            yield lambda tx, file: apply(tx, bridge, name or "", file, content)


def _of_no_use(file: File) -> Applied | None:
    if file.type is None and file.client_code is None:
        return Applied(FileState.FAULTY, "It is none of the bank's files.")
    if file.type is None:
        return Applied(FileState.STRAY, "It is from a service of the bank's that this version cannot read.")
    if KINDS[file.type].apply is None:
        return Applied(FileState.STRAY, f"It is an {file.type.upper()}, not one of the bank's answers.")
    return None


def _of_another_client(bridge: Bridge, file: File, name: str | None, stream: IO[bytes]) -> Applied | None:
    if file.type in WITHOUT_CLIENT:
        return None
    if file.client_code is None:
        raise FormatError(explain(stream).problems)
    profile = bridge.settings.profiles.get(name or "")
    if name is None or profile is None or profile.client_code != file.client_code:
        owner = f"profile {name} is not" if profile else "no profile is"
        return Applied(FileState.REFUSED, f"It is for client {file.client_code}, which {owner}.")
    if file.mode != profile.mode:
        return Applied(
            FileState.REFUSED, f"It is a {file.mode} file, and profile {name} is in {profile.mode} mode."
        )
    return None


def _record_outcome(tx: Transaction, file: File, profile: str | None, outcome: Applied) -> Applied:
    if (file.state, file.note) != outcome:
        set_outcome(tx, file, *outcome, profile)
    id = attention.item_id("bank_file", file.fingerprint)
    if outcome.state == FileState.APPLIED:
        attention.close_item(tx, id)
    else:
        advice = "Ask the bank for a good copy, and apply that."
        if outcome.state != FileState.FAULTY:
            advice = "It is kept in the archive, and can be applied again."
        text = f"The bank file {file.name} was not applied. {outcome.note} {advice}"
        attention.open_item(tx, Item(id, "bank_file", text, profile, subject={"file": file.pk}))
    return outcome
