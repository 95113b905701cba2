"""The files that wait for a REPLY, with all that the bank needs to find one."""

import datetime as dt
from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Transmission, contras, sets
from absa_bridge.operations.in_flight import unsettled
from absa_bridge.operations.profiles import visible_profiles


class Batch(NamedTuple):
    kind: str
    user_code: str
    generation: int
    action_date: dt.date
    payments: int
    amount_cents: int


class Unanswered(NamedTuple):
    transmission: Transmission
    client_code: str
    file_name: str
    batches: list[Batch]
    reply_due: dt.datetime

    @property
    def payments(self) -> int:
        return sum(one.payments for one in self.batches)

    @property
    def cents(self) -> int:
        return sum(one.amount_cents for one in self.batches)


def unanswered_file(bridge: Bridge, actor: Actor, profile: str) -> Unanswered | None:
    """The one that `in-flight` would settle."""
    actor.require(Right.READ)
    (name,) = visible_profiles(bridge, actor, profile)
    with bridge.ledger.read() as conn:
        flight = unsettled(conn, name)
        return flight and _described(bridge, conn, flight)


def _described(bridge: Bridge, conn: Connection, flight: Transmission) -> Unanswered:
    profile = bridge.settings.profiles[flight.profile]
    batches = (
        select(sets.c.kind, sets.c.user_code, sets.c.generation)
        .add_columns(contras.c.action_date, contras.c.payments, contras.c.amount_cents)
        .select_from(sets.join(contras))
        .where(sets.c.transmission_pk == flight.pk)
    )
    return Unanswered(
        flight,
        profile.client_code,
        flight.final_name or file_by_key(conn, flight.file_pk).name,
        all_rows(conn, Batch, batches.order_by(contras.c.pk)),
        (flight.sent_at or flight.built_at) + profile.reply_within,
    )
