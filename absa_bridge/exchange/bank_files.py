"""Archives a bank file and applies it: whole or not at all, and only once."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import or_, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, NotFound
from absa_bridge.exchange.arrivals import (
    MAX_BYTES,
    Arrival,
    arrival_of,
    is_unverified,
    keep_signed,
    owner_of,
    receive_unverified,
    require_signed,
)
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.exchange.reply_handler import accepts_anything, apply_reply, find_transmission
from absa_bridge.formats.common import FormatError
from absa_bridge.formats.identification import FileIdentity, identify
from absa_bridge.formats.inspection import explain
from absa_bridge.formats.reply import Reply, read_reply
from absa_bridge.ledger import attention
from absa_bridge.ledger.archive import Damaged, sha256_of
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.files import file_by_fingerprint, file_by_key, record_file, set_outcome
from absa_bridge.ledger.profiles import halt, in_flight
from absa_bridge.ledger.tables import File, files
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.reconciliation.output_handler import apply_output
from absa_bridge.reconciliation.statement_handler import apply_statement
from absa_bridge.text import printable


class Applied(NamedTuple):
    state: str
    """`applied`, `repeated`, `stray`, `refused` or `faulty`."""
    note: str


def _require_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise InvalidInput(f"{path} is larger than {MAX_BYTES // 2**20:,} MB, which no bank file is.")


def identify_path(path: Path) -> FileIdentity:
    _require_size(path)
    with path.open("rb") as stream:
        return identify(stream)


def receive(bridge: Bridge, scratch: Path, name: str, found: FileIdentity, profile: str | None) -> File:
    """Archives and records a complete file, unless one with the same records is there already."""
    sha256 = sha256_of(scratch)
    with bridge.ledger.write(SYSTEM) as tx:
        known = file_by_fingerprint(tx.conn, found.fingerprint)
        if known:
            return known
        label = f"{(found.type or 'unknown').upper()}.{sha256[:16]}"
        path = bridge.archive.keep(scratch, profile, found.date or tx.now.date(), label)
        return record_file(
            tx, found, profile=profile, name=printable(name), path=path, sha256=sha256, state="received"
        )


def receive_arrival(bridge: Bridge, arrival: Arrival, name: str, profile: str | None) -> File:
    """`arrival.wire` is a scratch file, which the archive takes."""
    if arrival.problem:
        return receive_unverified(bridge, arrival, name, profile)
    file = receive(bridge, arrival.plain, name, arrival.found, profile)
    if arrival.signer:
        keep_signed(bridge, arrival, file)
    return file


def apply_path(bridge: Bridge, path: Path, profile: str | None = None) -> Applied:
    """For a file that an operator names. It is left in place."""
    _require_size(path)
    with bridge.archive.scratch() as scratch:
        shutil.copyfile(path, scratch)
        with arrival_of(bridge, scratch, [profile] if profile else list(bridge.settings.profiles)) as arrival:
            _require_answer(path, arrival)
            owner = profile or arrival.owner
            with profile_lock(bridge, owner or ""):
                return apply_file(bridge, receive_arrival(bridge, arrival, path.name, owner), owner)


def _require_answer(path: Path, arrival: Arrival) -> None:
    if arrival.found.type == "input":
        raise InvalidInput(
            f"{path} is an INPUT, not one of the bank's answers. `absa-bridge adopt` takes those."
        )
    if arrival.problem:
        raise InvalidInput(f"{path} was not applied. {arrival.problem}", code=arrival.problem.code)
    if arrival.found.type is None or not arrival.found.complete:
        raise InvalidInput(
            f"{path} is not a whole bank file: it lacks a header or its trailer. If it is still arriving, "
            "wait. `absa-bridge inspect` says more."
        )


def apply_copy(bridge: Bridge, path: Path, profile: str | None) -> Applied:
    """For a plain file in the archive, which was believed when it came. Needs the profile's lock."""
    with bridge.archive.scratch() as scratch:
        shutil.copyfile(path, scratch)
        file = receive(bridge, scratch, path.name, identify_path(scratch), profile)
    return apply_file(bridge, file, profile)


def apply_again(bridge: Bridge, number: int) -> Applied:
    """For a file in the archive, by its number in `files`."""
    with bridge.ledger.read() as conn:
        file = conn.execute(select(files).where(files.c.pk == number)).one_or_none()
    if file is None:
        raise NotFound(f"There is no file {number}. `absa-bridge files` lists them.")
    if file.type == "input":
        raise InvalidInput(f"File {number} is an INPUT, and only the bank's answers can be applied.")
    if is_unverified(file):
        return apply_path(bridge, bridge.archive.checked(file.path, file.sha256))
    owner = owner_of(bridge.settings, file.client_code, file.mode)
    require_signed(bridge, file, owner)
    with profile_lock(bridge, owner or ""):
        return apply_file(bridge, file, owner)


def left_unapplied(bridge: Bridge, profile: str) -> list[File]:
    """Files that were recorded by a job that died before it applied them."""
    waiting = select(files).where(files.c.state == "received").order_by(files.c.pk)
    with bridge.ledger.read() as conn:
        return list(conn.execute(waiting.where(or_(files.c.profile == profile, files.c.profile.is_(None)))))


def early_replies(bridge: Bridge, profile: str) -> list[File]:
    """Those that fitted nothing when they came, and answer the file that has been adopted since."""
    with bridge.ledger.read() as conn:
        flight = in_flight(conn, profile)
        if flight is None or not flight.adopted:
            return []
        strays = select(files).filter_by(profile=profile, type="reply", state="stray").order_by(files.c.pk)
        early = []
        for file in conn.execute(strays).all():
            with suppress(Damaged), bridge.archive.checked(file.path, file.sha256).open("rb") as stream:
                answered = find_transmission(conn, profile, read_reply(stream))
                if answered and answered.pk == flight.pk:
                    early.append(file)
        return early


def apply_file(bridge: Bridge, file: File, profile: str | None) -> Applied:
    """Needs the profile's lock."""
    if is_unverified(file):
        return Applied("refused", file.note or "")
    try:
        with bridge.ledger.write(SYSTEM) as tx:
            file = file_by_key(tx.conn, file.pk)
            if file.state == "applied":
                return Applied("repeated", "It was applied before, so nothing changed.")
            return _record_outcome(tx, file, profile, _apply(tx, bridge, file, profile))
    except (InvalidInput, Damaged) as error:
        with bridge.ledger.write(SYSTEM) as tx:
            return _record_outcome(
                tx, file, profile, Applied("faulty", f"It is faulty: {str(error).rstrip('.')}.")
            )


def _apply(tx: Transaction, bridge: Bridge, file: File, name: str | None) -> Applied:
    if file.type is None:
        return Applied("faulty", "It is none of the bank's files.")
    if file.type == "input":
        return Applied("stray", "It is an INPUT, not one of the bank's answers.")
    with bridge.archive.checked(file.path, file.sha256).open("rb") as stream:
        if file.client_code is None:
            raise FormatError(explain(stream).problems)
        profile = bridge.settings.profiles.get(name or "")
        if name is None or profile is None or profile.client_code != file.client_code:
            owner = f"profile {name} is not" if profile else "no profile is"
            return Applied("refused", f"It is for client {file.client_code}, which {owner}.")
        if file.mode != profile.mode:
            return Applied(
                "refused", f"It is a {file.mode} file, and profile {name} is in {profile.mode} mode."
            )
        if file.type == "reply":
            return _apply_reply(tx, bridge, file, name, read_reply(stream))
        apply = apply_output if file.type == "output" else apply_statement
        return Applied("applied", apply(tx, bridge, name, file, stream))


def _apply_reply(tx: Transaction, bridge: Bridge, file: File, name: str, reply: Reply) -> Applied:
    transmission = find_transmission(tx.conn, name, reply)
    if transmission:
        return Applied("applied", apply_reply(tx, bridge, transmission, file, reply))
    note = (
        f"It answers transmission {reply.transmission} with the reference {reply.reference!r}, which this "
        "ledger did not send. If another system did, `absa-bridge adopt` its INPUT."
    )
    if accepts_anything(reply) and file.state != "stray":
        halt(
            tx, name, f"The bank accepted transmission {reply.transmission}, which this ledger did not send."
        )
    return Applied("stray", note)


def _record_outcome(tx: Transaction, file: File, profile: str | None, outcome: Applied) -> Applied:
    if (file.state, file.note) != outcome:
        set_outcome(tx, file, *outcome, profile)
    id = attention.item_id("bank_file", file.fingerprint)
    if outcome.state == "applied":
        attention.close_item(tx, id)
    else:
        advice = f"Try it again with `absa-bridge files apply {file.pk}`, or"
        if outcome.state == "faulty":
            advice = "Ask the bank for a good copy and `absa-bridge apply` that. Then"
        text = (
            f"The bank file {file.name} was not applied. {outcome.note} {advice} "
            f"use `absa-bridge resolve {id} --reason TEXT`."
        )
        attention.open_item(tx, Item(id, "bank_file", text, profile))
    return outcome
