"""A service's day in figures: what is due, what has gone, and what is late."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.departure import departure
from absa_bridge.exchange.waiting import Waiting, sum_of
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.statuses import SetState
from absa_bridge.ledger.tables import contras, sets, transmissions
from absa_bridge.ledger.transitions import Moved


class Today(NamedTuple):
    """No payment is in two of these. Operators' own holds and stopped debit orders are in none."""

    due: Moved
    """Unsent, and can go today."""
    sent: Moved
    """At the bank in today's files, and accepted or not yet answered."""
    late: Moved
    """Unsent, and past their cut-off."""


def today(
    bridge: Bridge, conn: Connection, profile: str, kind: str, waiting: Sequence[Waiting], now: datetime
) -> Today:
    due, late = [], []
    for one in waiting:
        if (one.profile, one.kind) != (profile, kind):
            continue
        if one.is_late(now):
            late.append(one)
        elif (chance := departure(bridge, profile, kind, one.asked, now)) and chance.day == now.date():
            due.append(one)
    sent = (
        select(total(contras.c.payments), total(contras.c.amount_cents))
        .select_from(transmissions.join(sets).join(contras))
        .where(transmissions.c.date == now.date(), transmissions.c.profile == profile, sets.c.kind == kind)
        .where(
            (sets.c.state == SetState.ACCEPTED)
            | (sets.c.state == SetState.SUBMITTED) & transmissions.c.sent_at.is_not(None)
        )
    )
    return Today(sum_of(due), Moved(*conn.execute(sent).one()), sum_of(late))
