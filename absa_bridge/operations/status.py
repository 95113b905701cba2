"""Where things stand, and what a run would send. These change nothing."""

from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.formats.common import Kind
from absa_bridge.ledger.attention import Item, last_event
from absa_bridge.ledger.job_health import all_health, exchange_job
from absa_bridge.ledger.job_runs import LAST_RUN, last_run
from absa_bridge.ledger.payment_queries import status_counts
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.tables import JobHealth, Transmission
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.status import needing_attention

if TYPE_CHECKING:
    from absa_bridge.exchange.input_builder import Plan


class ServiceState(NamedTuple):
    is_open: bool
    next_cut_off: datetime | None


class ProfileState(NamedTuple):
    in_flight: Transmission | None
    halted: str | None
    services: dict[Kind, ServiceState]


class Overview(NamedTuple):
    payments: dict[str, int]
    """How many have each status."""
    attention: list[Item]
    profiles: dict[str, ProfileState]
    jobs: list[JobHealth]
    last_run: datetime | None


class Preview(NamedTuple):
    profile: str
    plan: "Plan"
    why_nothing_goes: str | None


def overview(bridge: Bridge, actor: Actor) -> Overview:
    actor.require(Right.READ)
    names = visible_profiles(bridge, actor)
    exchanges = set(map(exchange_job, names))
    with bridge.ledger.read() as conn:
        return Overview(
            status_counts(conn, actor.profiles),
            [item for item in needing_attention(bridge, conn) if actor.sees(item.profile)],
            {name: _profile(bridge, conn, name) for name in names},
            [job for job in all_health(conn) if actor.sees(None) or job.name in exchanges],
            last_run(conn, LAST_RUN),
        )


def _profile(bridge: Bridge, conn: Connection, name: str) -> ProfileState:
    now = bridge.clock()
    hours = {kind: bridge.hours(name, kind) for kind in bridge.settings.profiles[name].services}
    services = {kind: ServiceState(one.is_open(now), one.next_closing(now)) for kind, one in hours.items()}
    return ProfileState(in_flight(conn, name), profile_row(conn, name).halted, services)


def check_ledger(bridge: Bridge) -> None:
    """Raises Unavailable if it cannot be read. That is all it tells, so anyone may ask."""
    with bridge.ledger.read() as conn:
        last_event(conn)


def preview_run(bridge: Bridge, actor: Actor, profile: str | None = None) -> list[Preview]:
    from absa_bridge.exchange.due_requests import why_nothing_goes
    from absa_bridge.exchange.input_builder import preview

    actor.require(Right.READ)
    plans = {name: preview(bridge, name) for name in visible_profiles(bridge, actor, profile)}
    return [
        Preview(name, plan, None if plan.sets else why_nothing_goes(bridge, name))
        for name, plan in plans.items()
    ]
