"""A profile's numbers and its halt: show the numbers, set them, and resume sending."""

from typing import NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, Refused
from absa_bridge.exchange.attention import in_flight_actions
from absa_bridge.exchange.counters import numbers_of, read_counter, write_counter, write_transmission
from absa_bridge.exchange.manifests import is_behind_archive
from absa_bridge.exchange.number_jumps import hold_possibly_paid
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.exchange.recovery import recover_before_setting_numbers
from absa_bridge.exchange.restored import RECOVER, UNFINISHED, is_recovering
from absa_bridge.formats.common import (
    LAST_ENQUIRY_GENERATION,
    LAST_NUMBER,
    LAST_SEQUENCE,
    VERIFICATION,
    ServiceName,
)
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.profiles import in_flight, lift_halt, profile_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.operations.profiles import pick_profile, visible_profiles


class NumbersSet(NamedTuple):
    profile: str
    held: int
    """Payments that the bank may have paid, given the new numbers."""
    warnings: list[str]


class Resumed(NamedTuple):
    profile: str
    was_halted: bool


def show_numbers(bridge: Bridge, actor: Actor, profile: str | None = None) -> dict[str, Json]:
    actor.require(Right.READ)
    names = visible_profiles(bridge, actor, profile)
    with bridge.ledger.read() as conn:
        return {name: numbers_of(conn, name, bridge.settings.profiles[name]) for name in names}


def resume(bridge: Bridge, actor: Actor, name: str | None, reason: str) -> Resumed:
    """Lifts a halt, and leaves the numbers as they are."""
    actor.require(Right.OPERATE)
    if name is None:
        with bridge.ledger.read() as conn:
            halted = [one for one in visible_profiles(bridge, actor) if profile_row(conn, one).halted]
        name = halted[0] if len(halted) == 1 else None
    name = pick_profile(bridge, actor, name)
    with profile_lock(bridge, name), bridge.ledger.write(actor) as tx:
        if not profile_row(tx.conn, name).halted:
            return Resumed(name, was_halted=False)
        _require_settled_numbers(bridge, tx, name)
        lift_halt(tx, name)
        tx.record_action("resume", reason, "Lifted the halt", profile=name)
    return Resumed(name, was_halted=True)


def set_numbers(
    bridge: Bridge,
    actor: Actor,
    name: str | None,
    reason: str,
    *,
    transmission: int | None = None,
    kind: ServiceName | None = None,
    generation: int | None = None,
    sequence: int | None = None,
) -> NumbersSet:
    """Sets those that are given, and lifts a halt."""
    actor.require(Right.OPERATE)
    name = pick_profile(bridge, actor, name)
    profile = bridge.settings.profiles[name]
    if kind == VERIFICATION and sequence is not None:
        raise InvalidInput("Verification has no sequence to set. Each set starts at 1.", code="no_sequence")
    if (kind is None) != (generation is None and sequence is None):
        raise InvalidInput("A service goes together with its generation or sequence.", code="service_needed")
    for what, number, last in (
        ("transmission", transmission, LAST_NUMBER),
        ("generation", generation, LAST_ENQUIRY_GENERATION if kind == VERIFICATION else LAST_NUMBER),
        ("sequence", sequence, LAST_SEQUENCE),
    ):
        if not 0 <= (number or 0) <= last:
            raise InvalidInput(f"The {what} number goes from 0 to {last}.", code="bad_number")
    if kind is not None and not (profile.verification if kind == VERIFICATION else kind in profile.services):
        raise InvalidInput(f"Profile {name} has no {kind} service.", code="no_service")
    warnings = []
    if transmission is not None or kind is not None:
        # With the bank's numbers, nothing else would stop a restored ledger from paying again.
        warnings = recover_before_setting_numbers(bridge, actor, name, reason)
    with profile_lock(bridge, name), bridge.ledger.write(actor) as tx:
        _require_settled_numbers(bridge, tx, name)
        before = numbers_of(tx.conn, name, profile)
        changes = []
        if transmission is not None:
            write_transmission(tx, name, transmission, None)
            changes.append(f"transmission from {before['transmission']} to {transmission}")
        if kind is not None:
            user_code = kind if kind == "verification" else profile.services[kind].user_code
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
            kind in profile.services and generation not in (None, before["services"][kind]["generation"])
        )
        held = hold_possibly_paid(tx, bridge.settings.guards, name) if moved else 0
    return NumbersSet(name, held, warnings)


def _require_settled_numbers(bridge: Bridge, tx: Transaction, name: str) -> None:
    if flight := in_flight(tx.conn, name):
        raise Refused(
            f"Transmission {flight.number} is in flight, and its REPLY will move the numbers. Wait "
            "for it, or ask the bank what became of it.",
            code="in_flight",
            actions=in_flight_actions(flight, "accepted", "lost"),
        )
    if is_recovering(bridge, tx.conn):
        raise Refused(UNFINISHED, code="recovery_unfinished", actions=[RECOVER])
    if is_behind_archive(bridge, tx.conn, name):
        raise Refused(
            "The archive holds files that this ledger does not know, so it could pay their payments again.",
            code="restored",
            actions=[RECOVER],
        )
