"""Gets the file in flight to the bank, at most once: upload under a temporary name, then rename."""

import logging
import re
from contextlib import suppress

from sqlalchemy import select, update

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.manifests import is_flight_in_doubt, write_manifest
from absa_bridge.exchange.pgp_files import bytes_to_send
from absa_bridge.exchange.restored import before_sending, forgotten, has_forgotten, remember
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.transmissions import record_step
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.statuses import TransmissionState
from absa_bridge.ledger.tables import (
    File,
    Transmission,
    contras,
    sets,
    transmissions,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.payments.stop_list import has_stopped_debit_order
from absa_bridge.text import plural
from sftp.folder import Folder, Missing

_TEMPORARY = re.compile(r"\.INPUT\.\d+\.(?P<reference>[A-Z0-9-]+)(?:\.(?P<upload>\d+))?\.part")

log = logging.getLogger(__name__)


def upload_name(file: File, upload: int) -> str:
    """Each upload has a name of its own, so that a job that lost its lock cannot disturb the next one's."""
    return file.name if upload == 1 else f"{file.name}.{upload}"


def temporary_name(name: str) -> str:
    return f".{name}.part"


def remove_stale_uploads(bridge: Bridge, name: str, outbox: Folder) -> None:
    """Removes our temporary files that will never be renamed. Needs the profile's lock."""
    for info in outbox.list():
        if found := _TEMPORARY.fullmatch(info.name):
            ours = select(transmissions).filter_by(profile=name, reference=found["reference"])
            with bridge.ledger.read() as conn:
                sent = first_row(conn, Transmission, ours)
            if sent and not (
                sent.state == TransmissionState.UPLOADED and sent.uploads == int(found["upload"] or 1)
            ):
                with suppress(Missing):
                    outbox.remove(info.name)


def deliver(bridge: Bridge, name: str, outbox: Folder) -> None:
    """Needs the profile's lock. It goes on from wherever an earlier run stopped."""
    with bridge.ledger.read() as conn:
        flight = in_flight(conn, name)
        if flight is None or flight.state == TransmissionState.SENT:
            return
        if is_flight_in_doubt(bridge, conn, name) and forgotten(bridge, conn):
            return
        file = file_by_key(conn, flight.file_pk)
    if flight.state == TransmissionState.BUILT:
        # No rename is tried before `uploaded` is recorded, so the bank has nothing of this file.
        if why := why_not_send(bridge, flight):
            _void(bridge, flight, why)
            return
        flight = _upload(bridge, flight, file, outbox)
    _rename(bridge, flight, upload_name(file, flight.uploads), outbox)


def _upload(bridge: Bridge, flight: Transmission, file: File, outbox: Folder) -> Transmission:
    source = bytes_to_send(bridge, flight.profile, file)
    before_sending(bridge)
    write_manifest(bridge, flight)
    with bridge.ledger.write(SYSTEM) as tx:
        flight = update_if_unchanged(tx, flight, uploads=flight.uploads + 1)
    outbox.upload(source, temporary_name(upload_name(file, flight.uploads)))
    with bridge.ledger.write(SYSTEM) as tx:
        return set_state(tx, flight, TransmissionState.UPLOADED)


def _rename(bridge: Bridge, flight: Transmission, name: str, outbox: Folder) -> None:
    done = "sent"
    # Again, because a backup that has the file as only built would send it a second time.
    remember(bridge)
    try:
        if why := why_not_send(bridge, flight):
            outbox.remove(temporary_name(name))
            _void(bridge, flight, why)
            return
        outbox.rename(temporary_name(name), name)
    except Missing:
        # A run renamed it, or removed it, and died before it could say so. Only the bank knows which.
        done = "an earlier run may have sent"
    with bridge.ledger.write(SYSTEM) as tx:
        set_state(tx, flight, TransmissionState.SENT)
        figures = select(total(contras.c.payments), total(contras.c.amount_cents)).join_from(contras, sets)
        count, cents = tx.execute(figures.where(sets.c.transmission_pk == flight.pk)).one()
    what = f"{plural(count, 'payment')} ({rand(cents)})"
    log.info("%s: %s transmission %d, %s, as %s", flight.profile, done, flight.number, what, name)


def set_state(tx: Transaction, flight: Transmission, state: TransmissionState) -> Transmission:
    flight = update_if_unchanged(
        tx, flight, state=state, sent_at=tx.now if state == TransmissionState.SENT else None
    )
    record_step(tx, flight, state)
    return flight


def update_if_unchanged(tx: Transaction, flight: Transmission, **values: object) -> Transmission:
    """Changes the row only if it is as we read it. A host that lost its lock must not go on."""
    unchanged = update(transmissions).filter_by(pk=flight.pk, state=flight.state, uploads=flight.uploads)
    changed = first_row(tx.conn, Transmission, unchanged.returning(transmissions), values)
    if changed is None:
        raise Refused(f"Another job has taken over transmission {flight.number}.", code="taken_over")
    return changed


def why_not_send(bridge: Bridge, flight: Transmission) -> str | None:
    now = bridge.clock()
    with bridge.ledger.read() as conn:
        halted = profile_row(conn, flight.profile).halted
        kinds = conn.scalars(select(sets.c.kind).where(sets.c.transmission_pk == flight.pk).distinct()).all()
        stopped = bridge.settings.guards.stopped_accounts and has_stopped_debit_order(conn, flight.pk)
    if halted:
        return "the profile was halted"
    if has_forgotten(bridge):
        return "the ledger was restored from a backup"
    if stopped:
        return "an account in it was put on the stop list"
    if now.date() != flight.date:
        return "its day had passed" if now.date() > flight.date else "the clock had gone back"
    services = bridge.settings.profiles[flight.profile].services
    if not all(kind in services and bridge.hours(flight.profile, kind).is_open(now) for kind in kinds):
        return "the hours of its service had passed"
    return None


def _void(bridge: Bridge, flight: Transmission, why: str) -> None:
    why = f"Transmission {flight.number} never reached the bank, and {why}."
    with bridge.ledger.write(SYSTEM) as tx:
        update_if_unchanged(tx, flight, state=TransmissionState.VOID)
        TransmissionCloser(tx, flight).void_transmission(TransmissionState.VOID, why)
    log.info("%s: %s Its payments are pending again.", flight.profile, why)
