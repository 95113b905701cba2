"""Holding, releasing and cancelling payouts. They stay `pending`, and each change is all or none."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, func, select

from absa_bridge.actors import Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import NotFound, Refused
from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.journal import idempotency_key, ledger_id
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts import call_journal, recovery
from absa_bridge.payouts.approval import Approvals
from absa_bridge.payouts.queries import find, will_go
from absa_bridge.payouts.store import change
from absa_bridge.payouts.tables import IS_OPEN, Payout, Recorded, Status, payouts
from absa_bridge.remedies import Action

_RECORD = Action("Record what the bank says", "payouts not-paid", "--reason TEXT -- {payout}")


def put_on_hold(tx: Transaction, payout: Payout, why: str, guard: int = 0) -> None:
    change(tx, payout, {"held": why, "guard": guard}, "payout.held", f"is held. {why}")


def chosen(
    bridge: Bridge, conn: Connection, now: datetime, action: str, ids: Sequence[str], request: int | None
) -> list[Payout]:
    approvals = Approvals(bridge, conn)

    def can_be_held(payout: Payout) -> bool:
        # Not once its time has run out: it may have been paid in another way, and a release would revive it.
        return will_go(payout, now) or (not payout.held and approvals.state(payout) == "waiting")

    if request is None:
        found = list(dict.fromkeys(find(conn, id) for id in ids))
        for payout in found:
            if action == "hold" and not can_be_held(payout):
                text = f"Payout {payout.id} is sent, held or no longer sent. Nothing was changed."
                raise Refused(text, code="wrong_status")
        return found
    found = all_rows(conn, Payout, select(payouts).filter_by(request_number=request).order_by(payouts.c.pk))
    if not found:
        raise NotFound(f"There is no request of payouts with the number {request}.", code="no_request")
    found = list(filter(is_open, found))
    if action == "release":
        held = [payout for payout in found if payout.held]
        # Whoever undoes their own hold does not mean to overrule a guard.
        return [payout for payout in held if not payout.guard] or held
    return list(filter(can_be_held, found)) if action == "hold" else found


def rights_to_release(conn: Connection, ids: Sequence[str], request: int | None) -> list[Right]:
    """Of one payout or a request, whose release lifts only a person's holds if there are any."""
    named = payouts.c.id.in_(ids) if ids else payouts.c.request_number == request
    guard = conn.scalar(select(func.min(payouts.c.guard)).where(named, IS_OPEN, payouts.c.held.is_not(None)))
    return [] if guard is None else [Right.OVERRULE if guard else Right.CHANGE]


def release(tx: Transaction, found: Sequence[Payout], reason: str) -> None:
    for payout in found:
        if not (payout.held and is_open(payout)):
            raise Refused(f"Payout {payout.id} is not held. Nothing was changed.", code="wrong_status")
        tx.actor.require(Right.OVERRULE if payout.guard else Right.CHANGE)
        values = {"held": None, "guard": 0, "cleared": payout.cleared | payout.guard, "released_at": tx.now}
        change(tx, payout, values, "payout.released", f"is released: {reason}")


def cancel(archive: Archive, tx: Transaction, found: Sequence[Payout], reason: str) -> None:
    """A cancelled payout is also recorded as not paid, so that nothing sends it, not even after a restore."""
    ledger = ledger_id(tx.conn)
    for payout in found:
        if not is_open(payout):
            ended = "was sent" if payout.status == Status.SENT else "is cancelled, or recorded as not paid"
            raise Refused(f"Payout {payout.id} {ended}. Nothing was changed.", code="wrong_status")
        if recovery.may_have_been_paid(archive, idempotency_key(ledger, payout.id), payout):
            raise Refused(
                f"The bank may have paid payout {payout.id}, so it cannot be cancelled. Ask the bank. "
                "Nothing was changed.",
                code="outcome_unknown",
                actions=[_RECORD._replace(arguments={"payout": payout.id})],
            )
    values = {"cancelled": reason, "recorded": Recorded.NOT_PAID, "held": None, "guard": 0}
    for payout in found:
        change(tx, payout, values, "payout.cancelled", f"is cancelled: {reason}")
        call_journal.note_recorded(
            archive, idempotency_key(ledger, payout.id), payout, Recorded.NOT_PAID, tx.now
        )


def is_open(payout: Payout) -> bool:
    return payout.status == Status.PENDING and not payout.recorded
