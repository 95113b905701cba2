"""What each upload is called at the bank, and clearing away those that will never be renamed."""

import logging
import re
from contextlib import suppress

from sqlalchemy import select

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.transport import Folders
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.statuses import TransmissionState
from absa_bridge.ledger.tables import Transmission, transmissions
from absa_bridge.settings.file_names import UploadNames, fill
from sftp.folder import FileInfo, Missing, NoSuchPath, ServerRefusal, TransferFolder

_REFERENCE = re.compile(r"(?=(?P<reference>\d{4}-[A-Z0-9]{9})(?:\.(?P<upload>\d+))?)")

log = logging.getLogger(__name__)


def upload_names(bridge: Bridge, flight: Transmission, upload: int) -> UploadNames:
    """Each upload has a name of its own, so that a job that lost its lock cannot disturb the next one's."""
    profile = bridge.settings.profiles[flight.profile]
    # Another system's reference may have any characters.
    reference = f"ADOPTED-{flight.pk}" if flight.adopted else flight.reference
    return fill(
        profile.transport.file_name,
        profile.transport.temporary_name,
        at=flight.built_at,
        number=flight.number,
        client_code=profile.client_code,
        reference=reference if upload == 1 else f"{reference}.{upload}",
    )


def listing_if_allowed(folder: TransferFolder) -> list[FileInfo] | None:
    """Sending needs no listing, and some banks allow none. A missing folder is still an error."""
    try:
        return folder.list()
    except NoSuchPath:
        raise
    except ServerRefusal:
        return None


def remove_stale_uploads(bridge: Bridge, name: str, folders: Folders) -> None:
    """Removes our temporary files that will never be renamed. Needs the profile's lock."""
    transport = bridge.settings.profiles[name].transport
    listing = listing_if_allowed(folders.outbox)
    if transport.delivery == "direct":
        return
    folder, _ = folders.locate(transport.temporary_name)
    if folder is not folders.outbox:
        listing = listing_if_allowed(folder)
    try:
        for info in listing or ():
            if _is_stale(bridge, name, folders, info.name):
                with suppress(Missing):
                    folder.remove(info.name)
    except ServerRefusal as refusal:
        log.debug("%s: temporary files stay: %s", name, refusal)


def _is_stale(bridge: Bridge, name: str, folders: Folders, file_name: str) -> bool:
    for found in _REFERENCE.finditer(file_name):
        ours = select(transmissions).filter_by(profile=name, reference=found["reference"])
        with bridge.ledger.read() as conn:
            sent = first_row(conn, Transmission, ours)
        # Digits after the reference may also be the template's own.
        for upload in {1, int(found["upload"] or 1)}:
            if sent and folders.locate(upload_names(bridge, sent, upload).temporary)[1] == file_name:
                unsent = sent.state in (TransmissionState.BUILT, TransmissionState.UPLOADED)
                return not (unsent and sent.temporary_name and sent.uploads == upload)
    return False
