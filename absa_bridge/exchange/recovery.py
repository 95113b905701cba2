"""Brings a ledger that was restored from a backup level with the archive. It sends nothing."""

import logging
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.adoption import adopt_copy
from absa_bridge.exchange.attention import RUN, in_flight_actions
from absa_bridge.exchange.bank_files import apply_copy, apply_file, identify_path, left_unapplied
from absa_bridge.exchange.file_kinds import KINDS
from absa_bridge.exchange.manifests import (
    gap_item,
    is_behind_archive,
    is_flight_in_doubt,
    missing_last_input,
    unknown_manifests,
)
from absa_bridge.exchange.outbox import set_state, void_unfinished
from absa_bridge.exchange.pgp_files import record_forgotten_wire_copies
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.exchange.reply_handler import find_transmission
from absa_bridge.exchange.restored import (
    DO_AGAIN,
    awaits_recovery,
    begin_recovery,
    end_recovery,
    halt_where_unsent,
    is_recovering,
)
from absa_bridge.exchange.transmissions import submit_planned
from absa_bridge.formats.common import WITHOUT_CLIENT, FormatError
from absa_bridge.formats.reply import Reply, read_reply
from absa_bridge.ledger.attention import open_item
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.profiles import halt, in_flight
from absa_bridge.ledger.statuses import FileState, TransmissionState
from absa_bridge.ledger.tables import files, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.text import plural

NO_PROFILE = ".unknown"
LEVEL = "Brought the ledger level with the archive"
FORGOTTEN = "The ledger was restored from a backup, and has forgotten any later hold or cancellation."

log = logging.getLogger(__name__)


def recover(bridge: Bridge, actor: Actor, name: str | None, reason: str) -> list[str]:
    """One profile, or all. Safe to run again. Returns the profiles that still keep anything from going."""
    if not bridge.settings.profiles:
        with bridge.ledger.write(actor) as tx:
            tx.record_action("recover", reason, LEVEL)
    if name:
        _halt_other_profiles(bridge, actor, name)
    for one in [name] if name else bridge.settings.profiles:
        _recover_profile(bridge, actor, one, reason)
    if not name:
        _apply_files_of_no_profile(bridge, actor)
    return end_recovery(bridge)


def _apply_files_of_no_profile(bridge: Bridge, actor: Actor) -> None:
    for path in _unapplied(bridge, NO_PROFILE, [kind.upper() for kind in WITHOUT_CLIENT]):
        log.info("%s: %s", path.name, apply_copy(bridge, actor, path, None).note)


def _unapplied(bridge: Bridge, folder: str, labels: list[str]) -> list[Path]:
    root = bridge.archive.root
    with bridge.ledger.read() as conn:
        applied = conn.scalars(select(files.c.path).where(files.c.state == FileState.APPLIED))
        done = {root / path for path in applied}
    return sorted(path for label in labels for path in root.glob(f"{folder}/*/{label}.*") if path not in done)


def _halt_other_profiles(bridge: Bridge, actor: Actor, name: str) -> None:
    """One that lost no file needs no recovery, but would send what was cancelled since the backup."""
    with bridge.ledger.write(actor) as tx:
        if awaits_recovery(bridge, tx.conn):
            halt_where_unsent(tx, set(bridge.settings.profiles) - {name})


def _recover_profile(bridge: Bridge, actor: Actor, name: str, reason: str) -> None:
    """It stays halted until an operator has looked at the result."""
    with profile_lock(bridge, name):
        with bridge.ledger.write(actor) as tx:
            begin_recovery(bridge, tx)
            halt(tx, name, DO_AGAIN)
            _report_gap(bridge, tx, name)
            tx.record_action("recover", reason, LEVEL, profile=name)
            unknown = unknown_manifests(bridge, tx.conn, name)
        recovery = _Recovery(bridge, actor, name)
        recovery.apply_replies()
        for index, manifest in enumerate(unknown):
            recovery.require_nothing_in_flight(len(unknown) - index)
            if not manifest.input_path.exists():
                raise Refused(
                    f"The archive lacks {manifest.input_path}, which may have been paid. Put it back, or "
                    f"get transmission {manifest.number} (reference {manifest.reference}) from the bank and "
                    "adopt it. Then recover again.",
                    code="input_missing",
                )
            adopted = adopt_copy(bridge, actor, name, manifest.input_path, unknown[index:])
            log.info(
                "%s: recovered transmission %d, %s", name, adopted.number, plural(adopted.payments, "payment")
            )
            recovery.apply_replies(manifest.reference)
        recovery.apply_the_rest()
        record_forgotten_wire_copies(bridge, actor, name)


def _report_gap(bridge: Bridge, tx: Transaction, name: str) -> None:
    """Level with an archive that lacks a part is not level with the bank."""
    if path := missing_last_input(bridge, tx.conn, name):
        text = (
            f"The archive lacks {path}, so it may lack later files too, whose payments would be paid again. "
            "Before you resume, bring its parts together and recover again, or ask the bank for the last "
            "transmission that it accepted and adopt what is missing."
        )
        log.warning("%s: %s", name, text)
        open_item(tx, gap_item(name, path, text))


def recover_before_setting_numbers(bridge: Bridge, actor: Actor, name: str, reason: str) -> list[str]:
    """An operator who sets a restored ledger's numbers will not look before it sends. Returns warnings."""
    with profile_lock(bridge, name), bridge.ledger.write(actor) as tx:
        if in_flight(tx.conn, name) or not (
            is_behind_archive(bridge, tx.conn, name) or is_recovering(bridge, tx.conn)
        ):
            return []
        built = [datetime.fromisoformat(one.built_at) for one in unknown_manifests(bridge, tx.conn, name)]
        # What came after the last of the lost files is not from the backup.
        from_backup = select(requests).where(
            requests.c.profile == name,
            has_any("pending"),
            requests.c.received_at < max(built, default=tx.now),
        )
        spans = [request_span(request.pk, request.size) for request in tx.execute(from_backup)]
        GuardCheck(tx, bridge.settings.guards, name).hold(spans, FORGOTTEN)
    recover(bridge, actor, name, reason)
    return [f"{name}: {DO_AGAIN} Unsent payments from the backup are held."]


class _Recovery:
    def __init__(self, bridge: Bridge, actor: Actor, name: str) -> None:
        self.bridge, self.actor, self.name = bridge, actor, name
        self.replies: list[tuple[Path, Reply]] = []
        self.unreadable: list[Path] = []
        for file in left_unapplied(bridge, name):
            apply_file(bridge, file, name, actor)
        self._treat_built_file_as_sent()
        void_unfinished(bridge, name)
        # Returns come first, because a payment that came back may have been sent again in a lost file.
        labels = ["UNKNOWN", *(label.upper() for label, kind in KINDS.items() if kind.apply)]
        for path in _unapplied(bridge, name, labels):
            if identify_path(path).type == "reply":
                self._read_reply(path)
            else:
                self._apply(path)
        # Of two answers to one file, the acceptance is the true one.
        self.replies.sort(key=lambda found: not found[1].accepted)

    def apply_replies(self, reference: str | None = None) -> None:
        """Those whose file the ledger knows by now."""
        waiting = [found for found in self.replies if reference in (None, found[1].reference)]
        with self.bridge.ledger.read() as conn:
            ready = [found for found in waiting if find_transmission(conn, self.name, found[1])]
        for found in ready:
            self._apply(found[0])
            self.replies.remove(found)

    def apply_the_rest(self) -> None:
        for path in [path for path, _ in self.replies] + self.unreadable:
            self._apply(path)

    def require_nothing_in_flight(self, remaining: int) -> None:
        with self.bridge.ledger.read() as conn:
            flight = in_flight(conn, self.name)
        if flight:
            raise Refused(
                f"The archive has no REPLY to transmission {flight.number} (reference {flight.reference}), "
                f"and {plural(remaining, 'more file')} to recover. Fetch it, or ask the bank what became "
                "of that file. Then recover again.",
                code="reply_missing",
                actions=[RUN, *in_flight_actions(flight, "accepted", "lost")],
            )

    def _treat_built_file_as_sent(self) -> None:
        with self.bridge.ledger.write(self.actor) as tx:
            flight = in_flight(tx.conn, self.name)
            if flight and is_flight_in_doubt(self.bridge, tx.conn, self.name):
                submit_planned(tx, flight)
                set_state(tx, flight, TransmissionState.SENT)

    def _read_reply(self, path: Path) -> None:
        with path.open("rb") as stream:
            try:
                self.replies.append((path, read_reply(stream)))
            except FormatError:
                self.unreadable.append(path)

    def _apply(self, path: Path) -> None:
        log.info(
            "%s: %s: %s", self.name, path.name, apply_copy(self.bridge, self.actor, path, self.name).note
        )
