"""What an operator does to a profile after asking the bank: set its numbers, or settle the file in flight."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from sqlalchemy import select

from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, Refused
from absa_bridge.exchange.endings import Ending
from absa_bridge.exchange.manifests import is_behind_archive
from absa_bridge.exchange.numbers import numbers_of, read_counter, write_counter, write_transmission
from absa_bridge.exchange.sending import claim, temporary_name, upload_name
from absa_bridge.exchange.submission import record_step
from absa_bridge.exchange.transport import open_folders
from absa_bridge.exchange.turns import operators_turn
from absa_bridge.formats.common import Kind
from absa_bridge.intake.guards import Screen
from absa_bridge.ledger.files import Record, file_by_key
from absa_bridge.ledger.profiles import in_flight, lift_halt
from absa_bridge.ledger.sets import runs_of_set, sets_of
from absa_bridge.ledger.tables import transmissions
from absa_bridge.ledger.transaction import Transaction


@contextmanager
def _alone(bridge: Bridge, name: str) -> Iterator[Transaction]:
    with operators_turn(bridge, name), bridge.ledger.write() as tx:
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
    with _alone(bridge, name) as tx:
        if flight := in_flight(tx.conn, name):
            raise Refused(
                f"Transmission {flight.number} is in flight, and its REPLY will move the numbers. Wait "
                "for it, or settle it with `absa-bridge in-flight`."
            )
        if is_behind_archive(bridge, tx.conn, name):
            raise Refused(
                "The archive holds files that this ledger does not know, so it could pay their payments "
                "again. Run `absa-bridge recover --reason TEXT` first."
            )
        before = numbers_of(tx.conn, name, profile)
        changes = []
        held = _hold_doubtful(tx, bridge, name) if transmission not in (None, before["transmission"]) else 0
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
        tx.record(
            "numbers.set", {"before": before, "after": numbers_of(tx.conn, name, profile)}, profile=name
        )
        text = f"Set {', '.join(changes)}" if changes else "Confirmed the numbers"
        tx.record_action("numbers set", reason, text, profile=name)
        return held


def _hold_doubtful(tx: Transaction, bridge: Bridge, name: str) -> int:
    """The bank took a file that we do not know to be accepted. It may be one that we rolled back."""
    screen = Screen(tx, bridge.settings.guards, name)
    latest = select(transmissions).filter_by(profile=name).order_by(transmissions.c.pk.desc())
    with tx.execute(latest) as newest_first:
        since_last_accepted = list(takewhile(lambda sent: sent.state != "accepted", newest_first))
    for sent in since_last_accepted:
        if sent.state in ("lost", "void") or sent.resends:
            why = (
                f"The bank's numbers were not ours, so it may have paid transmission {sent.number} "
                f"(reference {sent.reference}), which we had rolled back. Ask it."
            )
            for user_set in sets_of(tx.conn, sent.pk):
                screen.hold([run.span for run in runs_of_set(tx.conn, user_set.pk)], why)
    return screen.held


def take_as_accepted(bridge: Bridge, name: str, reason: str) -> Record:
    with _alone(bridge, name) as tx:
        flight = _rejected_second_copy(tx, name) or _flight(tx, name)
        if flight.state in ("built", "uploaded"):
            raise Refused(f"Transmission {flight.number} is not known to have gone. `absa-bridge run` first.")
        ending = Ending(tx, flight)
        for user_set in sets_of(tx.conn, flight.pk):
            ending.accept(user_set, f"Taken as accepted: {reason}")
        ending.close_accepted(bridge, f"An operator took it as accepted: {reason}")
        tx.record_action("in-flight accepted", reason, f"Transmission {flight.number} accepted", profile=name)
        return flight


def give_up(bridge: Bridge, name: str, reason: str) -> Record:
    with _alone(bridge, name) as tx:
        flight = _flight(tx, name)
        Ending(tx, flight).fall(
            "lost", f"An operator gave transmission {flight.number} up as lost: {reason}."
        )
        tx.record_action("in-flight lost", reason, f"Transmission {flight.number} lost", profile=name)
        return flight


def resend(bridge: Bridge, name: str, reason: str) -> Record:
    """The same bytes under a new name. If the bank did take the first copy, the number refuses the second."""
    with operators_turn(bridge, name), open_folders(bridge.settings.profiles[name].transport) as folders:
        with bridge.ledger.write() as tx:
            flight = _flight(tx, name)
            if flight.state != "sent":
                raise Refused(f"Transmission {flight.number} has not gone yet. `absa-bridge run` sends it.")
            file = file_by_key(tx.conn, flight.file_pk)
            source = bridge.archive.checked(file.path, file.sha256)
            # Recorded first: after a crash, a copy may be at the bank.
            flight = claim(tx, flight, uploads=flight.uploads + 1, resends=flight.resends + 1, sent_at=tx.now)
            tx.record_action("in-flight resend", reason, f"Transmission {flight.number} again", profile=name)
        # An adopted file has whatever name the other system gave it.
        adopted_name = f"INPUT.{tx.now:%Y%m%d%H%M%S}.{file.sha256[:12]}.{flight.uploads}"
        new_name = adopted_name if flight.adopted else upload_name(file, flight.uploads)
        folders.outbox.upload(source, temporary_name(new_name))
        folders.outbox.rename(temporary_name(new_name), new_name)
        with bridge.ledger.write() as tx:
            record_step(tx, flight, "resent", new_name)
    return flight


def _flight(tx: Transaction, name: str) -> Record:
    flight = in_flight(tx.conn, name)
    if flight is None:
        raise Refused(f"Profile {name} has no file in flight.")
    return flight


def _rejected_second_copy(tx: Transaction, name: str) -> Record | None:
    """After `resend`, the rejection may answer the copy, while the first was paid and its REPLY lost."""
    latest = select(transmissions).where(transmissions.c.profile == name).order_by(transmissions.c.pk.desc())
    last = tx.execute(latest.limit(1)).first()
    return last if last and last.state == "rejected" and last.resends else None
