"""Gets the file in flight to the bank, at most once.

A server may take a file under any name, and may rename by copying. So once a file of ours exists there, it
is uploaded again or voided only after we have removed that file ourselves. Otherwise it may have been sent.
"""

import logging
from pathlib import Path

from sqlalchemy import select, update

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.enquiry_hours import why_no_enquiries
from absa_bridge.exchange.file_seal import is_sealed
from absa_bridge.exchange.manifests import is_flight_in_doubt, write_manifest
from absa_bridge.exchange.pgp_files import bytes_to_send
from absa_bridge.exchange.restored import before_sending, forgotten, has_forgotten, remember
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.transmissions import contents, has_set_in, record_step
from absa_bridge.exchange.transport import Folders
from absa_bridge.exchange.unfinished_inputs import UNFINISHED, unfinished_file
from absa_bridge.exchange.uploads import upload_names
from absa_bridge.formats.common import VERIFICATION
from absa_bridge.ledger.attention import Item, item_id, open_item
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.statuses import SetState, TransmissionState
from absa_bridge.ledger.tables import (
    Transmission,
    sets,
    transmissions,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.gate import DATABASE_EDITED
from absa_bridge.payments.stop_list import has_stopped_debit_order
from absa_bridge.settings.file_names import UploadNames
from sftp.folder import FolderError, Missing, NameTaken, NotAllowed, ServerRefusal

BROKEN_UPLOAD = "Its upload broke off, so the bank may have all of it, a part or nothing."

log = logging.getLogger(__name__)


class RenameRefused(FolderError):
    """And we have removed the upload, so it is sure never to reach the bank."""


def deliver(bridge: Bridge, name: str, folders: Folders) -> None:
    """Needs the profile's lock. It goes on from wherever an earlier run stopped."""
    with bridge.ledger.read() as conn:
        flight = in_flight(conn, name)
        if flight is None or flight.state == TransmissionState.SENT:
            return
        if is_flight_in_doubt(bridge, conn, name) and forgotten(bridge, conn):
            return
        file = file_by_key(conn, flight.file_pk)
        sealed = is_sealed(bridge.ledger.key_file, conn, file)
    if not sealed:
        _leave_to_a_person(bridge, flight)
        return
    why = why_not_send(bridge, flight)
    if flight.temporary_name and not _withdraw(flight, folders):
        remember(bridge)
        _record_sent(bridge, flight, "an earlier run may have sent")
        return
    if why:
        _void(bridge, flight, why)
        return
    if flight.temporary_name:
        flight = _record_withdrawn(bridge, flight)
    source = bytes_to_send(bridge, flight.profile, file)
    before_sending(bridge)
    write_manifest(bridge, flight)
    if bridge.settings.profiles[name].transport.delivery == "direct":
        _write_directly(bridge, flight, source, folders)
    else:
        _rename(bridge, _upload(bridge, flight, source, folders), folders)


def _leave_to_a_person(bridge: Bridge, flight: Transmission) -> None:
    """Only an edit leaves an unsent file without its seal. It is not voided, because the bank may have it."""
    text = (
        f"Transmission {flight.number} was changed in the database, and is not sent. Find out who changed "
        "it. Give it up as lost if the bank does not have it."
    )
    with bridge.ledger.write(SYSTEM) as tx:
        set_state(tx, flight, TransmissionState.SENT)
        open_item(tx, Item(item_id(DATABASE_EDITED, tx.last_event), DATABASE_EDITED, text, flight.profile))


def _upload(bridge: Bridge, flight: Transmission, source: Path, folders: Folders) -> Transmission:
    with bridge.ledger.write(SYSTEM) as tx:
        flight = update_if_unchanged(tx, flight, uploads=flight.uploads + 1)
    names = upload_names(bridge, flight, flight.uploads)

    def record_names() -> None:
        # Before the first byte: a server closes the file, and may take it, when we die or the line drops.
        with bridge.ledger.write(SYSTEM) as tx:
            update_if_unchanged(tx, flight, final_name=names.final, temporary_name=names.temporary)
        remember(bridge)

    folder, name = folders.locate(names.temporary)
    folder.upload(source, name, opened=record_names)
    # This also records that the rename is tried.
    with bridge.ledger.write(SYSTEM) as tx:
        return set_state(tx, flight, TransmissionState.UPLOADED)


def _rename(bridge: Bridge, flight: Transmission, folders: Folders) -> None:
    assert flight.temporary_name
    assert flight.final_name
    # Again, because a backup that has the file as only built would send it a second time.
    remember(bridge)
    done = "may have sent"
    names = UploadNames(flight.final_name, flight.temporary_name)
    if why := why_not_send(bridge, flight):
        if _remove_temporary(names.temporary, folders):
            _void(bridge, flight, why)
            return
    else:
        try:
            if publish(flight.profile, names, folders):
                done = "sent"
        except RenameRefused:
            _record_withdrawn(bridge, flight)
            raise
    _record_sent(bridge, flight, done)


def publish(profile: str, names: UploadNames, folders: Folders) -> bool:
    """Renames an upload. False if the server said no and the bank may have the file all the same."""
    try:
        folders.publish(names.temporary, names.final)
    except Missing:
        log.warning("%s: the upload was gone before its rename. The bank may have taken it.", profile)
        return False
    except (NameTaken, ServerRefusal) as refusal:
        # A server that copied it and then could not delete it also says that it is not allowed.
        no_copy = isinstance(refusal, NameTaken) or (
            isinstance(refusal, NotAllowed) and not folders.outbox.has(names.final)
        )
        if no_copy and _remove_temporary(names.temporary, folders):
            raise RenameRefused(str(refusal)) from refusal
        log.warning("%s: %s", profile, refusal)
        return False
    return True


def _write_directly(bridge: Bridge, flight: Transmission, source: Path, folders: Folders) -> None:
    name = upload_names(bridge, flight, flight.uploads + 1).final
    if folders.outbox.has(name):
        raise NameTaken(f"{folders.outbox} has a file {name} already. Find out where it came from.")
    with bridge.ledger.write(SYSTEM) as tx:
        values = {"uploads": flight.uploads + 1, "final_name": name, "sent_at": tx.now}
        flight = update_if_unchanged(tx, flight, state=TransmissionState.SENT, **values)
        record_step(tx, flight, "sending", f"as {name}. From here on it may have been sent")
    remember(bridge)
    opened: list[bool] = []
    try:
        folders.outbox.upload(source, name, overwrite=False, opened=lambda: opened.append(True))
    except FolderError as error:
        if isinstance(error, NameTaken | ServerRefusal) and not opened:
            _record_withdrawn(bridge, flight, "The server did not let us create the file")
        else:
            with bridge.ledger.write(SYSTEM) as tx:
                update_if_unchanged(tx, flight, note=BROKEN_UPLOAD)
        raise
    _record_sent(bridge, flight, "sent")


def _withdraw(flight: Transmission, folders: Folders) -> bool:
    """Whether the upload that an earlier run left is sure never to reach the bank."""
    renamed = flight.state == TransmissionState.UPLOADED and folders.outbox.has(flight.final_name or "")
    return not renamed and _remove_temporary(flight.temporary_name or "", folders)


def _remove_temporary(temporary_name: str, folders: Folders) -> bool:
    folder, name = folders.locate(temporary_name)
    try:
        folder.remove(name)
    except (Missing, ServerRefusal):
        # It was renamed, taken or copied, or removed by a run that died. Only the bank knows which.
        return False
    return True


def _record_withdrawn(
    bridge: Bridge, flight: Transmission, why: str = "We removed its temporary file"
) -> Transmission:
    unsent = {"state": TransmissionState.BUILT, "final_name": None, "temporary_name": None, "sent_at": None}
    with bridge.ledger.write(SYSTEM) as tx:
        flight = update_if_unchanged(tx, flight, **unsent)
        record_step(tx, flight, "withdrawn", why)
    return flight


def _record_sent(bridge: Bridge, flight: Transmission, done: str) -> None:
    name = flight.final_name
    with bridge.ledger.write(SYSTEM) as tx:
        set_state(tx, flight, TransmissionState.SENT)
        what, _, _ = contents(tx.conn, flight)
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
        unfinished = has_set_in(conn, flight, SetState.PLANNED)
    if unfinished:
        return UNFINISHED
    if halted:
        return "the profile was halted"
    if has_forgotten(bridge):
        return "the ledger was restored from a backup"
    if stopped:
        return "an account in it was put on the stop list"
    if now.date() != flight.date:
        return "its day had passed" if now.date() > flight.date else "the clock had gone back"
    if VERIFICATION in kinds:
        return why_no_enquiries(bridge, flight.profile, now)
    services = bridge.settings.profiles[flight.profile].services
    if not all(kind in services and bridge.hours(flight.profile, kind).is_open(now) for kind in kinds):
        return "the hours of its service had passed"
    return None


def void_unfinished(bridge: Bridge, name: str) -> None:
    """After a build that stopped halfway."""
    with bridge.ledger.read() as conn:
        flight = unfinished_file(bridge, conn, name)
    if flight:
        _void(bridge, flight, UNFINISHED)


def _void(bridge: Bridge, flight: Transmission, because: str) -> None:
    with bridge.ledger.write(SYSTEM) as tx:
        update_if_unchanged(tx, flight, state=TransmissionState.VOID)
        why = TransmissionCloser(tx, flight).void_unsent(because)
    log.info("%s: %s What was in it is pending again.", flight.profile, why)
