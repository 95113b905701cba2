"""All that needs a person."""

from datetime import datetime

from sqlalchemy import Connection

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.attention import STALLED, stalled_items
from absa_bridge.exchange import attention as overdue
from absa_bridge.exchange.restored import keep_answer
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.attention_kinds import APPROVAL_WAITING
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts import attention as overdue_payouts
from absa_bridge.verification.attention import OVERDUE, overdue_answers

# These come with time alone. Readers work them out, so that they show even if cron has stopped.
TIMED_KINDS = (*overdue.KINDS, *overdue_payouts.KINDS, STALLED, APPROVAL_WAITING, "shortfall", OVERDUE)


def needing_attention(bridge: Bridge, conn: Connection) -> list[Item]:
    stored = attention.folded(item for item in attention.open_items(conn) if item.kind not in TIMED_KINDS)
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
        *stalled_items(bridge.settings, conn, now),
        *overdue_answers(bridge.settings, conn, now),
        *_shortfalls(bridge, conn, now),
        *_approval_items(bridge, conn, now),
    ]


def _approval_items(bridge: Bridge, conn: Connection, now: datetime) -> list[Item]:
    if not bridge.settings.approvals:
        return []
    # Here, so that a ledger without rules does not load it.
    from absa_bridge.approvals import waiting_items

    return list(waiting_items(bridge, conn, now.date()))


def _shortfalls(bridge: Bridge, conn: Connection, now: datetime) -> list[Item]:
    if not bridge.settings.forecast.warn_of_shortfall:
        return []
    from absa_bridge.reports.forecast import shortfall_items

    return list(shortfall_items(bridge, conn, now))
