"""Another date for an unsent request, another amount for an unsent payment, and writing one off."""

import datetime as dt
from typing import NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.departure import Departure, departure
from absa_bridge.ledger.payment_queries import find_payment
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments import amendments, fields
from absa_bridge.payments.actions import ActionResult, check_new_date
from absa_bridge.payments.approval.efts import needs_approval_again
from absa_bridge.payments.named_requests import requests_named
from absa_bridge.payments.write_offs import write_off_payment


class Rescheduled(NamedTuple):
    kind: str
    result: ActionResult
    departure: Departure | None
    """If nothing holds it back. None if its service never opens."""


def reschedule_request(
    bridge: Bridge,
    actor: Actor,
    name: str,
    day: dt.date,
    reason: str,
    *,
    received: dt.date | None = None,
    was: dt.date | None = None,
    number: int | None = None,
) -> list[Rescheduled]:
    """One for each request of that name that has anything unsent. `was` is the day on which they are due."""
    actor.require(Right.CHANGE)
    with bridge.ledger.write(actor) as tx:
        check_new_date(tx, day)
        named = requests_named(tx.conn, name, actor.profiles, received, unsent=True, number=number)
        due = {one.pk: one.date or one.received_at.date() for one in named}
        meant = [one for one in named if was in (None, due[one.pk])]
        if len({due[one.pk] for one in meant}) != 1:
            days = ", ".join(map(str, sorted(set(due.values()))))
            raise Refused(f"{name} has payments for {days}. Say which day's are meant.", code="several_dates")
        return [
            Rescheduled(
                one.kind,
                _with_approval(bridge, tx, amendments.reschedule(tx, bridge.settings, one, day, reason)),
                departure(bridge, one.profile, one.kind, day),
            )
            for one in meant
        ]


def correct_amount(bridge: Bridge, actor: Actor, id: str, amount: str, reason: str) -> ActionResult:
    """`amount` is in rand, as a person typed it."""
    actor.require(Right.CHANGE)
    cents = fields.typed(fields.cents, "amount", amount)
    with bridge.ledger.write(actor) as tx:
        key = find_payment(tx.conn, id, actor.profiles).pk
        result = amendments.correct_amount(tx, bridge.settings, key, cents, reason)
        return _with_approval(bridge, tx, result)


def write_off(bridge: Bridge, actor: Actor, id: str, reason: str) -> ActionResult:
    """Records that a rejected payment will not go again. It takes the same right as closing its item."""
    actor.require(Right.OPERATE)
    with bridge.ledger.write(actor) as tx:
        return ActionResult(1, write_off_payment(tx, find_payment(tx.conn, id, actor.profiles), reason))


def _with_approval(bridge: Bridge, tx: Transaction, result: ActionResult) -> ActionResult:
    return result._replace(waiting=needs_approval_again(tx, bridge.settings, result.spans))
