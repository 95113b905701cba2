"""Where things stand, and what a run would send. These change nothing."""

from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.today import Today, today
from absa_bridge.exchange.waiting import Waiting, all_waiting
from absa_bridge.formats.common import Kind
from absa_bridge.ledger.attention import Item, last_event
from absa_bridge.ledger.job_health import all_health, exchange_job, health_of, last_good_pass
from absa_bridge.ledger.job_runs import LAST_RUN, last_run
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.ledger.tables import JobHealth, Tally, Transmission, tallies
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.status import needing_attention

if TYPE_CHECKING:
    from absa_bridge.exchange.input_builder import Plan


class ServiceState(NamedTuple):
    is_open: bool
    next_cut_off: datetime | None
    today: Today


class ProfileState(NamedTuple):
    in_flight: Transmission | None
    halted: str | None
    services: dict[Kind, ServiceState]
    link: JobHealth
    """When the exchange with the bank last worked, and its last error."""


class Overview(NamedTuple):
    payments: dict[str, int]
    """How many have each status."""
    attention: list[Item]
    profiles: dict[str, ProfileState]
    jobs: list[JobHealth]
    last_run: datetime | None
    """The latest pass, whether or not it worked."""
    last_good_run: datetime | None
    cents: dict[str, int]
    """The total of each status."""


class Preview(NamedTuple):
    profile: str
    plan: "Plan"
    why_nothing_goes: str | None
    link: JobHealth


def overview(bridge: Bridge, actor: Actor) -> Overview:
    actor.require(Right.READ)
    names = visible_profiles(bridge, actor)
    exchanges = set(map(exchange_job, names))
    with bridge.ledger.read() as conn:
        waiting = all_waiting(bridge, conn, bridge.clock())
        seen = [one for one in all_rows(conn, Tally, select(tallies)) if actor.sees(one.profile)]
        return Overview(
            {status: sum(one.payments for one in seen if one.status == status) for status in STATUSES},
            [item for item in needing_attention(bridge, conn) if actor.sees(item.profile)],
            {name: _profile(bridge, conn, name, waiting) for name in names},
            [job for job in all_health(conn) if actor.sees(None) or job.name in exchanges],
            last_run(conn, LAST_RUN),
            last_good_pass(conn, names),
            {status: sum(one.cents for one in seen if one.status == status) for status in STATUSES},
        )


def _profile(bridge: Bridge, conn: Connection, name: str, waiting: list[Waiting]) -> ProfileState:
    now = bridge.clock()
    hours = {kind: bridge.hours(name, kind) for kind in bridge.settings.profiles[name].services}
    services = {
        kind: ServiceState(
            one.is_open(now), one.next_closing(now), today(bridge, conn, name, kind, waiting, now)
        )
        for kind, one in hours.items()
    }
    link = health_of(conn, exchange_job(name))
    return ProfileState(in_flight(conn, name), profile_row(conn, name).halted, services, link)


def check_ledger(bridge: Bridge) -> None:
    """Raises Unavailable if it cannot be read. That is all it tells, so anyone may ask."""
    with bridge.ledger.read() as conn:
        last_event(conn)


def preview_run(bridge: Bridge, actor: Actor, profile: str | None = None) -> list[Preview]:
    from absa_bridge.exchange.due_requests import why_nothing_goes
    from absa_bridge.exchange.input_builder import preview

    actor.require(Right.READ)
    plans = {name: preview(bridge, name) for name in visible_profiles(bridge, actor, profile)}
    with bridge.ledger.read() as conn:
        links = {name: health_of(conn, exchange_job(name)) for name in plans}
    return [
        Preview(name, plan, None if plan.sets else why_nothing_goes(bridge, name), links[name])
        for name, plan in plans.items()
    ]
