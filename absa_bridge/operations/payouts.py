"""Everything that can be asked of payouts. They belong to no profile, so a limited actor sees none."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from absa_bridge.actors import SYSTEM, Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.exchange.restored import remember
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.payouts import actions, holds, intake, jobs, queries
from absa_bridge.payouts.approval import Approvals
from absa_bridge.payouts.tables import Payout
from absa_bridge.readers.table import ReadOptions
from absa_bridge.status import store_timed_items
from absa_bridge.text import first_few, plural

Change = Literal["hold", "release", "cancel"]


class Run(NamedTuple):
    sent: int
    failed: int


def create(bridge: Bridge, actor: Actor, new: intake.NewPayout) -> tuple[Payout, bool]:
    """The payout, and whether it is new."""
    _require(actor, Right.SUBMIT)
    return intake.create(bridge, new, actor)


def import_file(
    bridge: Bridge,
    actor: Actor,
    path: Path,
    options: ReadOptions,
    *,
    expect_count: int | None = None,
    expect_total: str | None = None,
    check_only: bool = False,
) -> intake.Imported:
    """All or none."""
    _require(actor, Right.SUBMIT)
    return intake.import_file(
        bridge, actor, path, options, intake.Expected(expect_count, expect_total), check_only=check_only
    )


def run(bridge: Bridge, actor: Actor) -> Run | None:
    """Sends the pending payouts now. None if another run is at work."""
    _require(actor, Right.OPERATE)
    results = jobs.run_now(bridge)
    if results is None:
        return None
    with bridge.ledger.write(SYSTEM) as tx:
        store_timed_items(bridge, tx)
    return Run(results["sent"], results["failed"])


def get_payout(bridge: Bridge, actor: Actor, id: str) -> Payout:
    actor.require(Right.READ)
    if not actor.sees(None):
        raise queries.no_such_payout(id)
    with bridge.ledger.read() as conn:
        return queries.find(conn, id)


@contextmanager
def list_payouts(bridge: Bridge, actor: Actor, status: str | None = None) -> Iterator[Iterator[Payout]]:
    """In the order received."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn, closing(queries.list_payouts(conn, status)) as found:
        yield found if actor.sees(None) else iter(())


def newest_payouts(
    bridge: Bridge,
    actor: Actor,
    *,
    only_open: bool = False,
    request: int | None = None,
    before: int | None = None,
    limit: int,
) -> list[Payout]:
    """The next page is `before` the last one's key."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        return queries.newest(conn, only_open, request, before, limit) if actor.sees(None) else []


def due_payouts(bridge: Bridge, actor: Actor) -> dict[str, tuple[int, int]]:
    """What a run would send now, if all of it is approved: the count and total by currency."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        return queries.due_totals(conn, bridge.clock()) if actor.sees(None) else {}


def described(bridge: Bridge, actor: Actor, found: Iterable[Payout]) -> Iterator[tuple[Payout, Json]]:
    """Each with its JSON, which has its `approval`."""
    actor.require(Right.READ)
    if not bridge.settings.approvals:
        yield from ((payout, queries.as_json(payout) | {"approval": None}) for payout in found)
        return
    with bridge.ledger.read() as conn:
        approvals = Approvals(bridge, conn)
        for payout in found:
            yield payout, queries.as_json(payout) | {"approval": approvals.state(payout)}


def payouts_to_change(
    bridge: Bridge, actor: Actor, action: Change, ids: Sequence[str], *, request: int | None = None
) -> list[Payout]:
    """Those that `change_payouts` would take."""
    _require_change(actor, action, ids, request)
    with bridge.ledger.read() as conn:
        return holds.chosen(bridge, conn, bridge.clock(), action, ids, request)


def rights_to_release(
    bridge: Bridge, actor: Actor, ids: Sequence[str], request: int | None = None
) -> list[Right]:
    """Empty if none of them is held."""
    _require(actor, Right.READ)
    with bridge.ledger.read() as conn:
        return holds.rights_to_release(conn, ids, request)


def change_payouts(
    bridge: Bridge,
    actor: Actor,
    action: Change,
    ids: Sequence[str],
    reason: str,
    *,
    request: int | None = None,
) -> list[Payout]:
    """All or none: those named, or those of a request that the action can take. Gives them as they were."""
    _require_change(actor, action, ids, request)
    with bridge.ledger.write(actor) as tx:
        found = holds.chosen(bridge, tx.conn, tx.now, action, ids, request)
        if action == "hold":
            for payout in found:
                holds.put_on_hold(tx, payout, reason)
        elif action == "release":
            holds.release(tx, found, reason)
        else:
            holds.cancel(bridge.archive, tx, found, reason)
        if found:
            named = first_few([one.id for one in found])
            text = f"{action.capitalize()}: {plural(len(found), 'payout')} ({named})"
            tx.record_action(f"payouts {action}", reason, text)
    if action == "cancel":
        remember(bridge)
    return found


def cancel_payout(bridge: Bridge, actor: Actor, id: str, reason: str) -> Payout:
    """Cancelling it again changes nothing, so a program may repeat the call."""
    _require(actor, Right.CHANGE)
    payout = get_payout(bridge, actor, id)
    if not (payout.cancelled and payout.status == "pending"):
        change_payouts(bridge, actor, "cancel", [id], reason)
    return get_payout(bridge, actor, id)


def record_paid(bridge: Bridge, actor: Actor, id: str, bank_ref: str, reason: str) -> str:
    """Returns the audit trail's sentence."""
    _require(actor, Right.OPERATE)
    if not queries.is_bank_ref(bank_ref):
        text = f"The bank's id must have 1 to {queries.BANK_REF_LENGTH} printable characters."
        raise InvalidInput(text, code="bad_bank_ref")
    return actions.record_paid(bridge, actor, id, bank_ref, reason)


def record_not_paid(bridge: Bridge, actor: Actor, ids: Sequence[str], reason: str) -> list[str]:
    """All or none. Returns the ids of those that only the bank can know to be unpaid."""
    _require(actor, Right.OPERATE)
    return actions.record_not_paid(bridge, actor, ids, reason)


def _require_change(actor: Actor, action: Change, ids: Sequence[str], request: int | None) -> None:
    overrules = action == "release" and actor.may(Right.OVERRULE)
    _require(actor, Right.OVERRULE if overrules else Right.CHANGE)
    if bool(ids) == (request is not None):
        raise InvalidInput("Name either some payouts or a request.", code="nothing_selected")


def _require(actor: Actor, right: Right) -> None:
    actor.require(right)
    actor.require_profile(None)
