"""Checks all that has a keyed digest: what could still be sent, approvals, users and API keys."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from absa_bridge.access import api_keys, users
from absa_bridge.access import tables as access
from absa_bridge.envelopes.seal import altered
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import in_state, rows_where
from absa_bridge.envelopes.tables import WAITING, Envelope, envelopes
from absa_bridge.exchange.file_seal import is_sealed
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import Key, KeyFile, KeyUnusable, recorded_fingerprint
from absa_bridge.ledger.seals import stored_seal
from absa_bridge.ledger.tables import Request, Transmission, events, meta, requests, transmissions
from absa_bridge.ledger.trail_seal import Position, sealed_head
from absa_bridge.payments.approval import record
from absa_bridge.payments.seal import SealBroken, SealedRequest
from absa_bridge.payments.tables import approvals
from absa_bridge.payouts.seal import is_intact
from absa_bridge.payouts.store import differs_from_trail
from absa_bridge.payouts.tables import Payout, Status, payouts

_SEALED_TABLES = (requests, payouts, envelopes, access.users, access.api_keys)


def check_seals(conn: Connection, key_file: KeyFile) -> Iterator[str]:
    has_rows = any(conn.execute(select(table).limit(1)).first() for table in _SEALED_TABLES)
    if not (has_rows or recorded_fingerprint(conn)):
        return
    try:
        key = key_file.read(conn)
    except KeyUnusable as error:
        yield str(error)
        return
    if not sealed_head(conn, key, Position(*conn.execute(select(*meta.c["last_event", "last_hash"])).one())):
        yield "The audit trail does not match its seal, so it was rebuilt or added to."
    yield from _requests(conn, key)
    yield from _files_in_flight(conn, key_file)
    yield from _payouts(conn, key)
    yield from _disbursements(conn, key)
    yield from _approvals(conn, key_file)
    yield from _access(conn, key_file)


def _requests(conn: Connection, key: Key) -> Iterator[str]:
    for request in all_rows(conn, Request, select(requests).order_by(requests.c.pk)):
        try:
            SealedRequest(conn, key, request).check()
        except SealBroken:
            yield f"Request {request.name} does not match its seal."


def _files_in_flight(conn: Connection, key_file: KeyFile) -> Iterator[str]:
    ours = select(transmissions).filter_by(ended_at=None, adopted=False).order_by(transmissions.c.pk)
    for flight in all_rows(conn, Transmission, ours):
        if not is_sealed(key_file, conn, file_by_key(conn, flight.file_pk)):
            yield f"Transmission {flight.number} of profile {flight.profile} does not match its seal."


def _payouts(conn: Connection, key: Key) -> Iterator[str]:
    for payout in all_rows(conn, Payout, select(payouts).order_by(payouts.c.pk)):
        # One that was sent before the upgrade has no seal.
        has_seal = payout.status == Status.PENDING or stored_seal(conn, "payout", payout.id)
        if has_seal and not is_intact(conn, key, payout):
            yield f"Payout {payout.id} does not match its seal."
        elif why := differs_from_trail(conn, payout):
            yield f"Payout {payout.id}: {why}"


def _disbursements(conn: Connection, key: Key) -> Iterator[str]:
    for envelope in all_rows(conn, Envelope, select(envelopes).order_by(envelopes.c.pk)):
        for batch in range(1, envelope.batches + 1):
            rows = rows_where(conn, in_state(envelope.pk, [*WAITING, State.SENDING], batch))
            for id in sorted(altered(conn, key, envelope, rows)):
                yield f"Disbursement {id} of envelope {envelope.id} does not match its seal."


def _approvals(conn: Connection, key_file: KeyFile) -> Iterator[str]:
    judged = select(events.c.request_pk).where(events.c.kind.in_([record.WAITING, record.SIGNED]))
    for number in sorted({*conn.scalars(judged), *conn.scalars(select(approvals.c.number))}):
        found = record.read(conn, key_file, number)
        if found is None or found.event != record.last_judged(conn, number)[0]:
            yield f"The approval of request {number} was changed, removed or put back."


def _access(conn: Connection, key_file: KeyFile) -> Iterator[str]:
    for name, user in users.everyone(key_file, conn).items():
        if user is None:
            yield f"User {name} does not match their seal."
    for row in all_rows(conn, access.ApiKey, select(access.api_keys).where(api_keys.IS_LIVE)):
        if api_keys.opened(key_file, conn, row) is None:
            yield f"API key {row.name} does not match its seal."
