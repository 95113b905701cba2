"""Checks that a run could work, without giving the bank anything to take."""

import os
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import signatures
from absa_bridge.errors import BridgeError
from absa_bridge.exchange.counters import clock_is_behind
from absa_bridge.exchange.manifests import has_unrecorded_reply, missing_last_input
from absa_bridge.exchange.restored import forgotten
from absa_bridge.exchange.transport import open_folders
from absa_bridge.ledger.seal_key import KeyUnusable, recorded_fingerprint
from absa_bridge.operations.folder_checks import check_inbox, check_outbox
from absa_bridge.operations.pgp import check_keys
from absa_bridge.settings.envelopes import Envelopes
from absa_bridge.settings.model import SQLITE
from absa_bridge.settings.profiles import SftpTransport
from absa_bridge.text import plural

SHOWN_HOLIDAYS = 5


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "FAILED"]
    subject: str
    text: str


def examine(bridge: Bridge, actor: Actor) -> Iterator[Finding]:
    actor.require(Right.OPERATE)
    # The ledger and the archive are every profile's.
    actor.require_profile(None)
    settings = bridge.settings
    yield Finding("ok", "settings", plural(len(settings.profiles), "profile"))
    if settings.rehearsal:
        yield Finding("warning", "settings", "`rehearsal` is on, so ABSA_BRIDGE_NOW can set the clock")
    with bridge.ledger.write(actor) as tx:
        events = tx.last_event
        risks = list(bridge.ledger.database.risks(tx.conn))
        restored = forgotten(bridge, tx.conn, thorough=True)
    yield Finding(
        "ok", "ledger", f"{bridge.ledger.database.name}, {plural(events, 'event')} in its audit trail"
    )
    if restored:
        yield Finding("FAILED", "ledger", restored)
    yield from (Finding("warning", "ledger", risk) for risk in risks)
    if settings.database.startswith(SQLITE):
        yield from _private("ledger", Path(bridge.ledger.database.name))
    yield from _seal_key(bridge)
    yield _holidays(bridge)
    with bridge.archive.scratch() as empty:
        yield Finding("ok", "archive", f"{bridge.archive.root} can be written to")
        yield from _private("archive", bridge.archive.root)
        for name in settings.profiles:
            yield from _profile(bridge, name, empty)
    if settings.envelopes:
        yield from _openg2p_keys(settings.envelopes)
    drop = settings.importing.folder
    if drop and not os.access(drop, os.W_OK):
        yield Finding("FAILED", "import folder", f"{drop} is missing, or cannot be written to")


def _openg2p_keys(settings: Envelopes) -> Iterator[Finding]:
    def tried(subject: str, path: Path, load: Callable[[Path], object]) -> Finding:
        try:
            load(path)
        except BridgeError as error:
            return Finding("FAILED", subject, str(error))
        return Finding("ok", subject, f"{path} holds a usable key")

    if ours := settings.mapper.signing_key_file:
        yield tried("mapper key", ours, signatures.private_key)
        if ours.exists():
            yield from _private("mapper key", ours)
    for name, partner in settings.partners.items():
        yield tried(f"partner {name}", partner.key_file, signatures.public_key)


def _seal_key(bridge: Bridge) -> Iterator[Finding]:
    key_file = bridge.ledger.key_file
    try:
        with bridge.ledger.read() as conn:
            key = key_file.read(conn) if key_file.in_use or recorded_fingerprint(conn) else None
    except KeyUnusable as error:
        yield Finding("FAILED", "seal key", str(error))
        return
    if key is None:
        yield Finding("ok", "seal key", f"{key_file.path} will be made when it is first needed")
    else:
        yield Finding("ok", "seal key", f"{key_file.path} is this ledger's. Back it up")
        yield from _private("seal key", key_file.path)


def _holidays(bridge: Bridge) -> Finding:
    """For a person to compare, since one that was declared at short notice may be missing."""
    today = bridge.clock().date()
    year = (today + timedelta(days=ahead) for ahead in range(366))
    days = [day for day in year if day.isoweekday() < 7 and bridge.calendar.day_type(day) == "sunday_holiday"]
    listed = ", ".join(map(str, days[:SHOWN_HOLIDAYS]))
    return Finding("ok", "holidays", f"the next are {listed}. Add any that is missing to `extra_holidays`")


def _profile(bridge: Bridge, name: str, empty: Path) -> Iterator[Finding]:
    with bridge.ledger.read() as conn:
        unrecorded = has_unrecorded_reply(bridge, conn, name)
        clock = clock_is_behind(conn, name, bridge.settings.profiles[name], bridge.clock().date())
        missing = missing_last_input(bridge, conn, name)
    if missing:
        yield Finding("FAILED", name, f"the archive lacks {missing}. Is it mounted?")
    if clock:
        yield Finding("FAILED", name, clock)
    if unrecorded:
        text = (
            "the archive has a REPLY that the ledger lacks. If `run` leaves it so, run `absa-bridge recover`"
        )
        yield Finding("warning", name, text)
    transport = bridge.settings.profiles[name].transport
    if transport.pgp:
        for verdict, text in check_keys(transport.pgp, bridge.clock()):
            yield Finding(verdict, f"{name} PGP", text)
        for path in filter(Path.exists, transport.pgp.key_file):
            yield from _private(f"{name} PGP", path)
    try:
        with open_folders(bridge, name, despite_refusal=True) as folders:
            if isinstance(transport, SftpTransport):
                yield Finding("ok", f"{name} host key", f"{transport.host} is known")
                yield Finding("ok", f"{name} login", f"as {transport.user}")
                if transport.key_file:
                    yield from _private(f"{name} key", transport.key_file)
            for verdict, text in check_inbox(bridge, name, folders.inbox):
                yield Finding(verdict, f"{name} inbox", text)
            for verdict, text in check_outbox(bridge, name, folders, empty):
                yield Finding(verdict, f"{name} outbox", text)
    except BridgeError as error:
        yield Finding("FAILED", f"{name} connection", str(error))


def _private(subject: str, path: Path) -> Iterator[Finding]:
    if path.stat().st_mode & 0o077:
        yield Finding("warning", subject, f"others can read {path}. Run `chmod go= {path}`")
