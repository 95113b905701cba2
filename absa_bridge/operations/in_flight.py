"""Settles a file that has no usable REPLY, on the word of an operator who has asked the bank."""

from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, Refused
from absa_bridge.exchange.attention import RUN, in_flight_actions
from absa_bridge.exchange.file_seal import is_sealed
from absa_bridge.exchange.outbox import publish, update_if_unchanged, why_not_send
from absa_bridge.exchange.pgp_files import bytes_to_send
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.exchange.restored import RECOVER, has_forgotten
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.transmissions import record_step
from absa_bridge.exchange.transport import open_folders
from absa_bridge.exchange.uploads import upload_names
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.statuses import TransmissionState
from absa_bridge.ledger.tables import Transmission, transmissions
from absa_bridge.ledger.user_sets import runs_of_set, sets_of
from absa_bridge.operations.profiles import pick_profile, visible_profiles
from absa_bridge.payments.approval.efts import needs_approval_again
from absa_bridge.payments.stop_list import has_stopped_debit_order
from absa_bridge.remedies import Action
from absa_bridge.text import plural


class Settled(NamedTuple):
    transmission: Transmission
    warnings: list[str]


def take_as_accepted(
    bridge: Bridge, actor: Actor, name: str | None, reason: str, reference: str | None = None
) -> Settled:
    name = _profile(bridge, actor, name)
    with profile_lock(bridge, name), bridge.ledger.write(actor) as tx:
        flight = _named_file(name, unsettled(tx.conn, name), reference)
        if flight.state in (TransmissionState.BUILT, TransmissionState.UPLOADED):
            raise Refused(
                f"Transmission {flight.number} is not known to have gone.", code="not_sent", actions=[RUN]
            )
        closer = TransmissionCloser(tx, flight)
        closer.accept(dict.fromkeys(sets_of(tx.conn, flight.pk)), f"Taken as accepted: {reason}")
        closer.close_accepted(bridge, f"An operator took it as accepted: {reason}")
        tx.record_action("in-flight accepted", reason, f"Transmission {flight.number} accepted", profile=name)
        return Settled(flight, [])


def give_up(
    bridge: Bridge, actor: Actor, name: str | None, reason: str, reference: str | None = None
) -> Settled:
    name = _profile(bridge, actor, name)
    with profile_lock(bridge, name), bridge.ledger.write(actor) as tx:
        flight = _named_file(name, in_flight(tx.conn, name), reference)
        why = f"An operator gave transmission {flight.number} up as lost: {reason}."
        TransmissionCloser(tx, flight).void_transmission(TransmissionState.LOST, why)
        tx.record_action("in-flight lost", reason, f"Transmission {flight.number} lost", profile=name)
        runs = (run for user_set in sets_of(tx.conn, flight.pk) for run in runs_of_set(tx.conn, user_set.pk))
        waiting = needs_approval_again(tx, bridge.settings, (run.span for run in runs))
    warnings = [f"That leaves {plural(waiting, 'payment')} waiting for approval."] if waiting else []
    return Settled(flight, warnings + _uncollected(bridge, flight))


def _uncollected(bridge: Bridge, flight: Transmission) -> list[str]:
    """A bank that has no file may only be slow to collect it."""
    if flight.adopted:
        return []
    names = {flight.final_name, *(upload_names(bridge, flight, n + 1).final for n in range(flight.uploads))}
    # Giving a file up must work while the bank's server is down.
    with suppress(BridgeError), open_folders(bridge, flight.profile) as folders:
        return [
            f"{info.name} is still in the outbox, and the bank may yet pay it. Remove it."
            for info in folders.outbox.list()
            if info.name in names
        ]
    return []


def resend(
    bridge: Bridge, actor: Actor, name: str | None, reason: str, reference: str | None = None
) -> Settled:
    """The same bytes under a new name. If the bank did take the first copy, the number refuses the second."""
    name = _profile(bridge, actor, name)
    if why := has_forgotten(bridge):
        raise Refused(why, code="restored", actions=[RECOVER])
    with profile_lock(bridge, name), open_folders(bridge, name) as folders:
        with bridge.ledger.write(actor) as tx:
            flight = _named_file(name, in_flight(tx.conn, name), reference)
            if flight.state != TransmissionState.SENT:
                raise Refused(
                    f"Transmission {flight.number} has not gone yet.", code="not_sent", actions=[RUN]
                )
            if profile_row(tx.conn, name).halted:
                raise Refused(
                    f"Profile {name} is halted, and sends nothing.",
                    code="halted",
                    actions=in_flight_actions(flight, "accepted", "lost"),
                )
            if bridge.settings.guards.stopped_accounts and has_stopped_debit_order(tx.conn, flight.pk):
                raise Refused(
                    f"Transmission {flight.number} collects from an account that is on the stop list. "
                    "If the bank does not have it, give it up as lost, and the rest go in a new file.",
                    code="stopped_account",
                    actions=in_flight_actions(flight, "lost"),
                )
            file = file_by_key(tx.conn, flight.file_pk)
            # Or an operator alone could adopt any file, and send it past the guards and the approvers.
            is_excused = flight.adopted and actor.has_shell and not bridge.settings.approvals
            if not (is_excused or is_sealed(tx.key_file, tx.conn, file)):
                raise Refused(
                    f"Transmission {flight.number} was adopted or changed, so no guard or approver here has "
                    "seen it. If the bank does not have it, give it up as lost, and release its payments.",
                    code="not_our_file",
                    actions=in_flight_actions(flight, "lost"),
                )
        source = bytes_to_send(bridge, name, file)
        with bridge.ledger.write(actor) as tx:
            # Recorded first: after a crash, a copy may be at the bank.
            flight = update_if_unchanged(tx, flight, uploads=flight.uploads + 1, resends=flight.resends + 1)
            tx.record_action("in-flight resend", reason, f"Transmission {flight.number} again", profile=name)
        names, warnings = upload_names(bridge, flight, flight.uploads), []
        if bridge.settings.profiles[name].transport.delivery == "direct":
            folders.outbox.upload(source, names.final, overwrite=False)
        else:
            folder, temporary_name = folders.locate(names.temporary)
            folder.upload(source, temporary_name)
            if not publish(name, names, folders):
                warnings.append(
                    "The server did not confirm the copy's rename, but the bank may have it. "
                    "Wait for the REPLY, or ask the bank, before you send another."
                )
        with bridge.ledger.write(actor) as tx:
            record_step(tx, update_if_unchanged(tx, flight, sent_at=tx.now, note=None), "resent", names.final)
    if why := why_not_send(bridge, flight):
        warnings.append(f"The bank may reject it, because {why}. Its payments then go in a new file.")
    return Settled(flight, warnings)


def _profile(bridge: Bridge, actor: Actor, name: str | None) -> str:
    """Checks the actor's rights. No name is needed if only one profile has a file to settle."""
    actor.require(Right.OPERATE)
    with bridge.ledger.read() as conn:
        waiting = [one for one in visible_profiles(bridge, actor) if unsettled(conn, one)]
    return pick_profile(bridge, actor, waiting[0] if name is None and len(waiting) == 1 else name)


def unsettled(conn: Connection, name: str) -> Transmission | None:
    """The file in flight. Or one rejected after `resend`: that may answer the copy, and not the first."""
    latest = select(transmissions).where(transmissions.c.profile == name).order_by(transmissions.c.pk.desc())
    last = first_row(conn, Transmission, latest.limit(1))
    return (
        last
        if last and (last.ended_at is None or (last.state == TransmissionState.REJECTED and last.resends))
        else None
    )


def _named_file(name: str, flight: Transmission | None, reference: str | None) -> Transmission:
    """While the operator spoke to the bank, the REPLY may have come and the next file gone."""
    if flight is None:
        raise Refused(f"Profile {name} has no file in flight.", code="nothing_in_flight")
    if reference is not None and reference.strip().upper() != flight.reference.strip().upper():
        raise Refused(
            f"The file in flight is transmission {flight.number} with the reference {flight.reference}, "
            "and not the one that you name. Nothing was changed.",
            code="other_reference",
            actions=[Action("Look again", "status")],
        )
    return flight
