"""What an operator does to a profile after asking the bank: set its numbers, or settle the file in flight."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, InvalidInput, Refused
from absa_bridge.exchange.counters import numbers_of, read_counter, write_counter, write_transmission
from absa_bridge.exchange.manifests import is_behind_archive
from absa_bridge.exchange.number_jumps import hold_possibly_paid
from absa_bridge.exchange.outbox import temporary_name, update_if_unchanged, upload_name, why_not_send
from absa_bridge.exchange.pgp_files import bytes_to_send
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.exchange.recovery import recover_before_setting_numbers
from absa_bridge.exchange.restored import UNFINISHED, has_forgotten, is_recovering
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.transmissions import record_step
from absa_bridge.exchange.transport import open_folders
from absa_bridge.formats.common import Kind
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.profiles import in_flight, lift_halt, profile_row
from absa_bridge.ledger.tables import Transmission, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.user_sets import sets_of
from absa_bridge.payments.stop_list import has_stopped_debit_order

log = logging.getLogger(__name__)


@contextmanager
def _alone(bridge: Bridge, name: str) -> Iterator[Transaction]:
    with profile_lock(bridge, name), bridge.ledger.write() as tx:
        yield tx


def set_numbers(
    bridge: Bridge,
    name: str,
    reason: str,
    *,
    transmission: int | None = None,
    kind: Kind | None = None,
    generation: int | None = None,
    sequence: int | None = None,
) -> int:
    """Sets those that are given, and lifts a halt. Returns how many payments that made it hold."""
    profile = bridge.settings.profiles[name]
    if kind is not None and kind not in profile.services:
        raise InvalidInput(f"Profile {name} has no {kind} service.")
    if transmission is not None or kind is not None:
        # With the bank's numbers, nothing else would stop a restored ledger from paying again.
        recover_before_setting_numbers(bridge, name, reason)
    with _alone(bridge, name) as tx:
        if flight := in_flight(tx.conn, name):
            raise Refused(
                f"Transmission {flight.number} is in flight, and its REPLY will move the numbers. Wait "
                "for it, or settle it with `absa-bridge in-flight`."
            )
        if is_recovering(bridge, tx.conn):
            raise Refused(UNFINISHED)
        if is_behind_archive(bridge, tx.conn, name):
            raise Refused(
                "The archive holds files that this ledger does not know, so it could pay their payments "
                "again. Run `absa-bridge recover --reason TEXT` first."
            )
        before = numbers_of(tx.conn, name, profile)
        changes = []
        if transmission is not None:
            write_transmission(tx, name, transmission, None)
            changes.append(f"transmission from {before['transmission']} to {transmission}")
        if kind is not None:
            user_code = profile.services[kind].user_code
            counter = read_counter(tx.conn, name, user_code)
            if generation is not None:
                changes.append(f"{user_code} generation from {counter.generation} to {generation}")
                counter.generation, counter.generation_date = generation, None
            if sequence is not None:
                changes.append(
                    f"{user_code} sequence from {counter.chain(tx.now.date()).sequence} to {sequence}"
                )
                counter.sequence, counter.sequence_date = sequence, tx.now.date()
            write_counter(tx, name, user_code, counter)
        lift_halt(tx, name)
        after = numbers_of(tx.conn, name, profile)
        tx.record("numbers.set", {"before": before, "after": after}, profile=name)
        text = f"Set {', '.join(changes)}" if changes else "Confirmed the numbers"
        tx.record_action("numbers set", reason, text, profile=name)
        moved = transmission not in (None, before["transmission"]) or (
            kind is not None and generation not in (None, before["services"][kind]["generation"])
        )
        return hold_possibly_paid(tx, bridge.settings.guards, name) if moved else 0


def take_as_accepted(bridge: Bridge, name: str, reason: str, reference: str | None = None) -> Transmission:
    with _alone(bridge, name) as tx:
        flight = _meant(name, unsettled(tx.conn, name), reference)
        if flight.state in ("built", "uploaded"):
            raise Refused(f"Transmission {flight.number} is not known to have gone. `absa-bridge run` first.")
        closer = TransmissionCloser(tx, flight)
        for user_set in sets_of(tx.conn, flight.pk):
            closer.accept(user_set, f"Taken as accepted: {reason}")
        closer.close_accepted(bridge, f"An operator took it as accepted: {reason}")
        tx.record_action("in-flight accepted", reason, f"Transmission {flight.number} accepted", profile=name)
        return flight


def give_up(bridge: Bridge, name: str, reason: str, reference: str | None = None) -> Transmission:
    with _alone(bridge, name) as tx:
        flight = _meant(name, in_flight(tx.conn, name), reference)
        why = f"An operator gave transmission {flight.number} up as lost: {reason}."
        TransmissionCloser(tx, flight).void_transmission("lost", why)
        tx.record_action("in-flight lost", reason, f"Transmission {flight.number} lost", profile=name)
    _warn_if_uncollected(bridge, flight)
    return flight


def _warn_if_uncollected(bridge: Bridge, flight: Transmission) -> None:
    """A bank that has no file may only be slow to collect it."""
    if flight.adopted:
        return
    # Giving a file up must work while the bank's server is down.
    with suppress(BridgeError), open_folders(bridge.settings.profiles[flight.profile].transport) as folders:
        for info in folders.outbox.list():
            if info.name.startswith("INPUT.") and flight.reference in info.name:
                log.warning("%s is still in the outbox, and the bank may yet pay it. Remove it.", info.name)


def resend(bridge: Bridge, name: str, reason: str, reference: str | None = None) -> Transmission:
    """The same bytes under a new name. If the bank did take the first copy, the number refuses the second."""
    if why := has_forgotten(bridge):
        raise Refused(why)
    with profile_lock(bridge, name), open_folders(bridge.settings.profiles[name].transport) as folders:
        with bridge.ledger.write() as tx:
            flight = _meant(name, in_flight(tx.conn, name), reference)
            if flight.state != "sent":
                raise Refused(f"Transmission {flight.number} has not gone yet. `absa-bridge run` sends it.")
            if profile_row(tx.conn, name).halted:
                raise Refused(f"Profile {name} is halted, and sends nothing. Use `accepted` or `lost`.")
            if bridge.settings.guards.stopped_accounts and has_stopped_debit_order(tx.conn, flight.pk):
                raise Refused(
                    f"Transmission {flight.number} collects from an account that is on the stop list. "
                    "If the bank does not have it, use `lost`, and the rest go in a new file."
                )
            file = file_by_key(tx.conn, flight.file_pk)
        source = bytes_to_send(bridge, name, file)
        with bridge.ledger.write() as tx:
            # Recorded first: after a crash, a copy may be at the bank.
            flight = update_if_unchanged(tx, flight, uploads=flight.uploads + 1, resends=flight.resends + 1)
            tx.record_action("in-flight resend", reason, f"Transmission {flight.number} again", profile=name)
        # An adopted file has whatever name the other system gave it.
        adopted_name = f"INPUT.{tx.now:%Y%m%d%H%M%S}.{file.sha256[:12]}.{flight.uploads}"
        new_name = adopted_name if flight.adopted else upload_name(file, flight.uploads)
        folders.outbox.upload(source, temporary_name(new_name))
        folders.outbox.rename(temporary_name(new_name), new_name)
        with bridge.ledger.write() as tx:
            record_step(tx, update_if_unchanged(tx, flight, sent_at=tx.now), "resent", new_name)
    if why := why_not_send(bridge, flight):
        log.warning("The bank may reject it, because %s. Its payments then go in a new file.", why)
    return flight


def unsettled(conn: Connection, name: str) -> Transmission | None:
    """The file in flight. Or one rejected after `resend`: that may answer the copy, and not the first."""
    latest = select(transmissions).where(transmissions.c.profile == name).order_by(transmissions.c.pk.desc())
    last = conn.execute(latest.limit(1)).first()
    return last if last and (last.ended_at is None or (last.state == "rejected" and last.resends)) else None


def _meant(name: str, flight: Transmission | None, reference: str | None) -> Transmission:
    """While the operator spoke to the bank, the REPLY may have come and the next file gone."""
    if flight is None:
        raise Refused(f"Profile {name} has no file in flight.")
    if reference is not None and reference.strip().upper() != flight.reference.strip().upper():
        raise Refused(
            f"The file in flight is transmission {flight.number} with the reference {flight.reference}, "
            "and not the one that you name. Nothing was changed. Look at `absa-bridge status` again."
        )
    return flight
