"""Attention that comes with time alone, and so is worked out whenever someone looks."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.exchange import delays, inbox_memory
from absa_bridge.exchange.counters import clock_is_behind
from absa_bridge.exchange.restored import restored_items
from absa_bridge.exchange.transmissions import contents
from absa_bridge.exchange.waiting import all_waiting
from absa_bridge.ledger.attention import CLOCK_BEHIND, RESTORED, Item, item_id
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import TransmissionState
from absa_bridge.ledger.tables import Arriving, Transmission, arriving, transmissions
from absa_bridge.remedies import Action

KINDS = ("reply_overdue", "unfinished_file", RESTORED, CLOCK_BEHIND, *delays.KINDS, *inbox_memory.KINDS)
STALLED_AFTER = timedelta(minutes=10)
RUN = Action("Fetch and send now", "run")


def in_flight_actions(flight: Transmission, *verbs: str) -> list[Action]:
    """Some of the ways to settle an unanswered file, for a refusal to offer."""
    subject = {"profile": flight.profile, "reference": flight.reference}
    offered = Item("", "reply_overdue", "", subject=subject).actions
    return [action for action in offered if action.operation.removeprefix("in-flight ") in verbs]


def overdue_items(bridge: Bridge, conn: Connection, now: datetime) -> Iterator[Item]:
    yield from restored_items(bridge, conn)
    for name, profile in bridge.settings.profiles.items():
        if why := clock_is_behind(conn, name, profile, now.date()):
            yield Item(item_id(CLOCK_BEHIND, name), CLOCK_BEHIND, why, name)
    delayed = delays.delay_items(bridge, conn, now, all_waiting(bridge, conn, now))
    yield from delayed
    unreachable = {item.profile for item in delayed if item.kind in delays.EXCHANGE_FAILING}
    yield from _replies(bridge, conn, now, unreachable)
    yield from _unfinished_files(conn, now)
    yield from inbox_memory.inbox_items(bridge, conn)


def _replies(bridge: Bridge, conn: Connection, now: datetime, unreachable: set[str | None]) -> Iterator[Item]:
    for flight in all_rows(
        conn, Transmission, select(transmissions).where(transmissions.c.ended_at.is_(None))
    ):
        name, since = flight.profile, flight.sent_at or flight.built_at
        profile = bridge.settings.profiles.get(name)
        subject = {}
        if profile is None:
            advice = f"is in flight, but profile {name} is no longer in the settings. Put it back."
        elif flight.state == TransmissionState.SENT and flight.note:
            subject = {"reference": flight.reference}
            advice = f"may have been sent. {flight.note} Nothing else can go. Ask the bank what it has."
        elif now - since < profile.reply_within:
            continue
        elif flight.state == TransmissionState.SENT:
            subject = {"reference": flight.reference}
            advice = "has had no REPLY, and nothing else can go. Ask the bank what it has."
        elif name in unreachable:
            continue
        else:
            advice = "is not delivered yet. Check the link to the bank. Every run tries again."
        what, count, cents = contents(conn, flight)
        text = f"Transmission {flight.number} of {since:%Y-%m-%d %H:%M}, with {what}, {advice}"
        # With the day in its id, resolving it quiets it only until tomorrow: the profile is still blocked.
        id = item_id("reply_overdue", name, flight.pk, since, now.date())
        yield Item(id, "reply_overdue", text, name, cents, subject=subject, count=count)


def _unfinished_files(conn: Connection, now: datetime) -> Iterator[Item]:
    for file in all_rows(conn, Arriving, select(arriving).where(arriving.c.since <= now - STALLED_AFTER)):
        text = (
            f"{file.name} in the inbox is not a whole bank file, and has not grown since "
            f"{file.since:%Y-%m-%d %H:%M}. Have the bank send it again, and remove it from the inbox."
        )
        id = item_id("unfinished_file", file.profile, file.name, file.since)
        yield Item(id, "unfinished_file", text, file.profile, subject={"name": file.name})
