"""Builds an INPUT of verification enquiries. From there on it is a transmission like any other."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.counters import clock_is_behind, read_counter
from absa_bridge.exchange.enquiry_hours import why_no_enquiries
from absa_bridge.exchange.input_builder import keep_input, next_header
from absa_bridge.exchange.restored import forgotten
from absa_bridge.exchange.transmissions import submit_enquiries
from absa_bridge.formats.common import LAST_ENQUIRY_GENERATION, VERIFICATION
from absa_bridge.formats.enquiries import EnquiryRecord, EnquirySet, write_enquiries
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.rows import all_rows
from absa_bridge.verification.rules import EnquiryStatus
from absa_bridge.verification.tables import Enquiry, enquiries

MOST_IN_A_FILE = 50_000


def due_enquiries(
    bridge: Bridge, conn: Connection, name: str, now: datetime, limit: int = MOST_IN_A_FILE
) -> Sequence[Enquiry]:
    """Those of the next file: all about Absa's accounts or all about other banks', as the oldest is."""
    profile = bridge.settings.profiles[name]
    pending = select(enquiries).filter_by(status=EnquiryStatus.PENDING, profile=name).order_by(enquiries.c.pk)
    oldest = all_rows(conn, Enquiry, pending.limit(1))
    if not oldest or profile.verification is None or why_no_enquiries(bridge, name, now):
        return []
    if profile_row(conn, name).halted or in_flight(conn, name):
        return []
    if clock_is_behind(conn, name, profile, now.date()) or forgotten(bridge, conn):
        return []
    branches = profile.verification.internal_branches
    internal = enquiries.c.branch_code.in_(branches)
    alike = pending.where(internal if oldest[0].branch_code in branches else ~internal)
    return all_rows(conn, Enquiry, alike.limit(limit))


def has_pending(conn: Connection, name: str) -> bool:
    pending = select(enquiries.c.pk).filter_by(status=EnquiryStatus.PENDING, profile=name)
    return conn.execute(pending.limit(1)).first() is not None


def is_any_enquiry_due(bridge: Bridge, name: str) -> bool:
    if bridge.settings.profiles[name].verification is None:
        return False
    with bridge.ledger.read() as conn:
        return bool(due_enquiries(bridge, conn, name, bridge.clock(), limit=1))


def build_enquiries(bridge: Bridge, name: str) -> None:
    """Needs the profile's lock. It builds nothing if nothing may go now."""
    profile = bridge.settings.profiles[name]
    with bridge.archive.scratch() as scratch, bridge.ledger.write(SYSTEM) as tx:
        due = due_enquiries(bridge, tx.conn, name, tx.now)
        service = profile.verification
        if not due or service is None:
            return
        internal = due[0].branch_code in service.internal_branches
        user_set = EnquirySet(
            service.internal_code if internal else service.external_code,
            read_counter(tx.conn, name, VERIFICATION).generation % LAST_ENQUIRY_GENERATION + 1,
            [_record(one, internal) for one in due],
        )
        header = next_header(bridge, tx, name)
        ld_code = service.ld_code or f"LD{profile.client_code}"
        with scratch.open("wb") as stream:
            records = write_enquiries(stream, header, user_set, ld_code, contacts=service.contact_records)
        file = keep_input(bridge, tx, name, scratch, header, records, sha256_of(scratch))
        submit_enquiries(tx, file, header, [(user_set, due)], adopted=False)


def _record(one: Enquiry, internal: bool) -> EnquiryRecord:
    branch = None if internal else one.branch_code
    return EnquiryRecord(
        one.reference, one.account_number, one.id_number, one.initials, one.account_name, branch
    )
