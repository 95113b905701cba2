"""The state of things, and all that needs a person."""

from datetime import datetime

from sqlalchemy import Connection

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import stalled
from absa_bridge.exchange import attention as overdue
from absa_bridge.exchange.restored import keep_answer
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.payment_queries import Json, status_counts
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts import attention as overdue_payouts

# These come with time alone. Readers work them out, so that they show even if cron has stopped.
TIMED_KINDS = (*overdue.KINDS, *overdue_payouts.KINDS, stalled.KIND)


def needing_attention(bridge: Bridge, conn: Connection) -> list[Item]:
    stored = [item for item in attention.open_items(conn) if item.kind not in TIMED_KINDS]
    timed = _timed_items(bridge, conn, bridge.clock())
    return stored + [item for item in timed if not attention.is_resolved(conn, item.id)]


def store_timed_items(bridge: Bridge, tx: Transaction) -> None:
    """Puts them in the ledger, so that they are published and can be resolved."""
    keep_answer(bridge, tx)
    attention.sync(tx, TIMED_KINDS, _timed_items(bridge, tx.conn, tx.now))


def _timed_items(bridge: Bridge, conn: Connection, now: datetime) -> list[Item]:
    return [
        *overdue.overdue_items(bridge, conn, now),
        *overdue_payouts.overdue_items(bridge, conn, now),
        *stalled.stalled_items(bridge.settings, conn, now),
    ]


def status(bridge: Bridge) -> Json:
    with bridge.ledger.read() as conn:
        return {
            "payments": status_counts(conn),
            "attention": [item.as_json() for item in needing_attention(bridge, conn)],
            "profiles": {name: _profile(bridge, conn, name) for name in bridge.settings.profiles},
        }


def _profile(bridge: Bridge, conn: Connection, name: str) -> Json:
    flight = in_flight(conn, name)
    now = bridge.clock()
    services = {}
    for kind in bridge.settings.profiles[name].services:
        hours = bridge.hours(name, kind)
        closing = hours.next_closing(now)
        services[kind] = {"open": hours.is_open(now), "next_cut_off": closing and closing.isoformat()}
    return {
        "in_flight": flight and flight.number,
        "halted": profile_row(conn, name).halted,
        "services": services,
    }
