"""What payees are still owed. A period can agree with the bank to the cent while somebody is unpaid."""

from typing import NamedTuple

from sqlalchemy import func, select

from absa_bridge.ledger.attention import IS_OPEN
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.tables import contras, items, members, payments, sets, transmissions
from absa_bridge.ledger.transitions import Moved
from absa_bridge.reports.period import Period


class Owed(NamedTuple):
    open: Moved
    """EFTs dated up to the period's end that wait under an open item."""
    untracked: Moved
    """The period's own that no item covers: a program sent them, or an earlier release did."""


def still_owed(period: Period) -> Owed:
    rejected = select(func.count(), total(payments.c.amount_cents)).where(
        payments.c.status == "rejected", sets.c.kind == "eft", period.of_profile(transmissions.c.profile)
    )
    sent = contras.join(sets).join(transmissions)
    under_contra = payments.c.contra_pk == contras.c.pk
    opened = rejected.select_from(sent.join(payments, under_contra)).where(
        payments.c.item.in_(select(items.c.id).where(IS_OPEN)),
        payments.c.item.is_not(None),
        contras.c.action_date <= period.last,
    )
    in_run = payments.c.pk.between(members.c.first_payment, members.c.last_payment)
    untracked = rejected.select_from(sent.join(members).join(payments, in_run & under_contra)).where(
        payments.c.item.is_(None), period.has(contras.c.action_date)
    )
    return Owed(*(Moved(*period.conn.execute(query).one()) for query in (opened, untracked)))
