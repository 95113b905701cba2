"""Account verification: ask the bank who holds an account, and read its answers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, NotFound
from absa_bridge.exchange.verified_payments import review_unsent
from absa_bridge.intake.enquiries import Added, add_file, add_some
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows
from absa_bridge.operations.profiles import pick_profile, visible_profiles
from absa_bridge.readers.table import ReadOptions
from absa_bridge.text import first_few
from absa_bridge.verification.rules import UNANSWERED, EnquiryStatus
from absa_bridge.verification.store import NewEnquiry, by_id, counted, reject
from absa_bridge.verification.tables import Enquiry, enquiries

PAGE_SIZE = 1000


class Page(NamedTuple):
    enquiries: list[Enquiry]
    next: int | None
    """The `after` of the next page, if there is one."""


def verifying_profiles(bridge: Bridge, actor: Actor) -> list[str]:
    """Those that the actor sees and that have the service."""
    actor.require(Right.READ)
    return [name for name in visible_profiles(bridge, actor) if bridge.settings.profiles[name].verification]


def import_enquiries(
    bridge: Bridge,
    actor: Actor,
    path: Path,
    options: ReadOptions,
    profile: str | None = None,
    *,
    check_only: bool = False,
) -> Added:
    """All or none."""
    name = _profile(bridge, actor, profile or (options.layout.layout.profile if options.layout else None))
    return add_file(bridge, actor, name, path, options, check_only=check_only)


def add_enquiries(
    bridge: Bridge, actor: Actor, new: Sequence[NewEnquiry], profile: str | None = None
) -> Added:
    """All or none. The values have been through the functions of `intake.enquiries.COLUMNS`."""
    return add_some(bridge, actor, _profile(bridge, actor, profile), new)


def give_up(bridge: Bridge, actor: Actor, ids: Sequence[str] | None, reason: str) -> int:
    """Stops waiting for these enquiries, or with None for all that are unanswered. Returns how many.

    Their payments are held, so that an approver can release them. A late answer is still recorded.
    """
    actor.require(Right.CHANGE)
    with bridge.ledger.write(actor) as tx:
        named = enquiries.c.status.in_(UNANSWERED) if ids is None else among(tx.conn, enquiries.c.id, ids)
        found = [
            one
            for one in all_rows(tx.conn, Enquiry, select(enquiries).where(named))
            if actor.sees(one.profile)
        ]
        if others := sorted(set(ids or ()) - {one.id for one in found if one.status in UNANSWERED}):
            text = f"No unanswered enquiry has the id {first_few(others)}. Nothing was changed."
            raise NotFound(text, code="no_enquiry")
        if found:
            reject(tx, [one._replace(reason=f"Given up: {reason}") for one in found], {})
            tx.record_action("verify give-up", reason, f"Gave up {counted(len(found))}")
            review_unsent(tx, bridge.settings.guards)
    return len(found)


def get_enquiry(bridge: Bridge, actor: Actor, id: str) -> Enquiry:
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = by_id(conn, [id]).get(id)
    if found is None or not actor.sees(found.profile):
        raise NotFound(f"There is no enquiry {id!r}.", code="no_enquiry")
    return found


def list_enquiries(
    bridge: Bridge,
    actor: Actor,
    *,
    profile: str | None = None,
    status: EnquiryStatus | None = None,
    after: int | None = None,
    size: int = PAGE_SIZE,
    newest_first: bool = False,
) -> Page:
    actor.require(Right.READ)
    key = enquiries.c.pk
    listing = select(enquiries).order_by(key.desc() if newest_first else key).limit(size + 1)
    if profile or not actor.sees(None):
        listing = listing.where(enquiries.c.profile.in_(visible_profiles(bridge, actor, profile)))
    if status:
        listing = listing.where(enquiries.c.status == status)
    if after is not None:
        listing = listing.where(key < after if newest_first else key > after)
    with bridge.ledger.read() as conn:
        found = all_rows(conn, Enquiry, listing)
    return Page(found[:size], found[size - 1].pk if len(found) > size else None)


def every_enquiry(
    bridge: Bridge, actor: Actor, profile: str | None, status: EnquiryStatus | None
) -> Iterator[Enquiry]:
    """Oldest first, a page at a time."""
    after: int | None = 0
    while after is not None:
        found, after = list_enquiries(bridge, actor, profile=profile, status=status, after=after)
        yield from found


def _profile(bridge: Bridge, actor: Actor, name: str | None) -> str:
    actor.require(Right.SUBMIT)
    able = verifying_profiles(bridge, actor)
    if able or name:
        name = pick_profile(bridge, actor, name or (able[0] if len(able) == 1 else None))
    if name is None or name not in able:
        whose = f"Profile {name} has no" if name else "No profile has a"
        raise InvalidInput(
            f"{whose} verification service. Add services.verification to the settings.", code="no_service"
        )
    return name
