"""Gets the file in flight to the bank, at most once: upload under a temporary name, then rename."""

import logging
from contextlib import suppress

from sqlalchemy import select, update

from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.endings import Ending
from absa_bridge.exchange.manifests import write_manifest
from absa_bridge.exchange.submission import record_step
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.files import Record, file_by_key
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.tables import contras, sets, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import plural, rand
from sftp.folder import Folder, Missing

log = logging.getLogger(__name__)


def temporary_name(name: str) -> str:
    return f".{name}.part"


def deliver(bridge: Bridge, name: str, outbox: Folder) -> None:
    """Call it in the profile's turn. It goes on from wherever an earlier run stopped."""
    with bridge.ledger.read() as conn:
        flight = in_flight(conn, name)
        if flight is None or flight.state == "sent":
            return
        file = file_by_key(conn, flight.file_pk)
    temporary = temporary_name(file.name)

    if flight.state == "built":
        # No rename is tried before `uploaded` is recorded, so the bank has nothing of this file.
        if why := _too_late(bridge, flight):
            with suppress(Missing):
                outbox.remove(temporary)
            _void(bridge, flight, "built", why)
            return
        source = bridge.archive.checked(file.path, file.sha256)
        write_manifest(bridge, flight)
        outbox.upload(source, temporary)
        with bridge.ledger.write() as tx:
            step(tx, flight, "built", "uploaded")

    # A temporary file that is gone was renamed by a run that died before it could say so.
    with suppress(Missing):
        if why := _too_late(bridge, flight):
            outbox.remove(temporary)
            _void(bridge, flight, "uploaded", why)
            return
        outbox.rename(temporary, file.name)
    with bridge.ledger.write() as tx:
        step(tx, flight, "uploaded", "sent")
        figures = select(total(contras.c.payments), total(contras.c.amount_cents)).join_from(contras, sets)
        count, cents = tx.execute(figures.where(sets.c.transmission_pk == flight.pk)).one()
    what = f"{plural(count, 'payment')} ({rand(cents)})"
    log.info("%s: sent transmission %d, %s, as %s", name, flight.number, what, file.name)


def step(tx: Transaction, flight: Record, before: str, after: str) -> None:
    _claim(tx, flight, before, {"state": after, "sent_at": tx.now if after == "sent" else None})
    record_step(tx, flight, after)


def _claim(tx: Transaction, flight: Record, before: str, values: dict[str, object]) -> None:
    """A host that lost its connection, and its turn with it, must not go on."""
    mine = update(transmissions).where(transmissions.c.pk == flight.pk, transmissions.c.state == before)
    if not tx.execute(mine, values).rowcount:
        raise Refused(f"Another job has taken over transmission {flight.number}.")


def _too_late(bridge: Bridge, flight: Record) -> str | None:
    now = bridge.clock()
    with bridge.ledger.read() as conn:
        halted = profile_row(conn, flight.profile).halted
        kinds = conn.scalars(select(sets.c.kind).where(sets.c.transmission_pk == flight.pk).distinct()).all()
    if halted:
        return "the profile was halted"
    if now.date() != flight.date:
        return "its day had passed"
    services = bridge.settings.profiles[flight.profile].services
    if not all(kind in services and bridge.hours(flight.profile, kind).is_open(now) for kind in kinds):
        return "the hours of its service had passed"
    return None


def _void(bridge: Bridge, flight: Record, state: str, why: str) -> None:
    why = f"Transmission {flight.number} never reached the bank, and {why}."
    with bridge.ledger.write() as tx:
        _claim(tx, flight, state, {"state": "void"})
        Ending(tx, flight).fall("void", why)
    log.info("%s: %s Its payments are pending again.", flight.profile, why)
