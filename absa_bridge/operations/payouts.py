"""Everything that can be asked of payouts. They belong to no profile, so a limited actor sees none."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from absa_bridge.actors import SYSTEM, Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.payouts import actions, intake, jobs, queries
from absa_bridge.payouts.tables import Payout
from absa_bridge.readers.table import ReadOptions
from absa_bridge.status import store_timed_items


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


def _require(actor: Actor, right: Right) -> None:
    actor.require(right)
    actor.require_profile(None)
