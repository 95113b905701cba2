"""Payouts that need a person: their time has run out, they are held or withheld, or nothing sends them."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime

from sqlalchemy import Connection, func, select

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.attention import Item, is_resolved, item_id
from absa_bridge.ledger.journal import idempotency_key, ledger_id
from absa_bridge.ledger.rows import all_rows, one_row
from absa_bridge.ledger.seal_key import KeyUnusable
from absa_bridge.payouts.queries import in_time, label, runs_out_at, stream
from absa_bridge.payouts.recovery import may_have_been_paid
from absa_bridge.payouts.tables import IS_OPEN, Payout, payouts

KIND = "payout_overdue"
STALLED = "payout_stalled"
HELD = "payout_held"
KINDS = (KIND, STALLED, HELD)
# Every pass stores these items, and a day's outage of this bank must not slow the exchange with Absa.
MOST_ITEMS = 500


def item_of(id: str) -> str:
    return item_id(KIND, id)


def overdue_items(bridge: Bridge, conn: Connection, now: datetime) -> Iterator[Item]:
    if not conn.execute(select(payouts.c.pk).where(IS_OPEN).limit(1)).first():
        return
    yield from _held(conn)
    # A held one gets another 24 hours at its release, but a doubt about it must not wait for that.
    is_running = payouts.c.held.is_(None) | (payouts.c.unanswered > 0)
    stopped = (is_running & ~in_time(now)) | payouts.c.withheld.is_not(None)
    if bridge.settings.payouts is None:
        waiting = (
            select(payouts).where(IS_OPEN, ~stopped, payouts.c.held.is_(None)).order_by(payouts.c.pk).limit(1)
        )
        yield from map(_stalled, all_rows(conn, Payout, waiting))
    query = select(payouts).where(IS_OPEN, stopped).order_by(payouts.c.pk)
    with closing(stream(conn, query)) as found:
        overdue = filter(_is_not_with_approvers(bridge, conn), found)
        unresolved = (payout for payout in overdue if not is_resolved(conn, item_of(payout.id)))
        for count, payout in enumerate(unresolved):
            if count == MOST_ITEMS:
                yield _the_rest(payout)
                return
            key = idempotency_key(ledger_id(conn), payout.id)
            doubt = may_have_been_paid(bridge.archive, key, payout)
            # No amount, because an item's amount is rand.
            yield Item(
                item_of(payout.id), KIND, _text(payout, key, doubt), subject={"payout": payout.id}, count=1
            )


def _is_not_with_approvers(bridge: Bridge, conn: Connection) -> Callable[[Payout], bool]:
    if not bridge.settings.approvals:
        return lambda _: True
    from absa_bridge.payouts.approval import Approvals

    approvals = Approvals(bridge, conn)

    def check(payout: Payout) -> bool:
        with suppress(KeyUnusable):
            return bool(payout.unanswered) or approvals.state(payout) != "waiting"
        return True

    return check


def _held(conn: Connection) -> Iterator[Item]:
    """One for each guard. A person's own hold needs no attention."""
    groups = select(payouts.c.guard, func.count(), func.max(payouts.c.pk)).where(
        IS_OPEN, payouts.c.guard != 0
    )
    for guard, count, key in conn.execute(groups.group_by(payouts.c.guard)).all():
        last = one_row(conn, Payout, select(payouts).filter_by(pk=key))
        others = f" So {'is' if count == 2 else 'are'} {count - 1:,} more." if count > 1 else ""
        text = f"{label(last)} is held. {last.held}{others}"
        yield Item(item_id(HELD, guard, last.id), HELD, text, subject={"payout": last.id}, count=count)


def _text(payout: Payout, key: str, doubt: bool) -> str:
    if payout.withheld:
        what = f"is withheld. {payout.withheld}"
    else:
        what = f"of {payout.created_at:%Y-%m-%d %H:%M} is still pending after 24 hours and is no longer sent."
    if doubt:
        cause = "An attempt went unanswered" if payout.unanswered else "The ledger may lack part of its past"
        risk = f"{cause}, so the bank may have paid it. Ask the bank first (Idempotency-Key {key})."
    elif payout.attempts:
        risk = "Every attempt was refused, so the bank has not paid it."
    else:
        risk = "It was never tried, so the bank has not paid it."
    error = f" Last error: {payout.last_error}" if payout.last_error else ""
    return f"{label(payout)} {what} {risk}{error} Record whether it was paid."


def _stalled(first: Payout) -> Item:
    text = (
        "Nothing sends the pending payouts, because the settings have no `payouts:`. Put it back before "
        f"{runs_out_at(first):%Y-%m-%d %H:%M}, when the time of {first.id} runs out, or "
        "record them as not paid."
    )
    return Item(item_id(STALLED, first.id), STALLED, text)


def _the_rest(first: Payout) -> Item:
    text = (
        f"More than {MOST_ITEMS} payouts are no longer sent. Those from {first.id} on get their items as you "
        "record the others' outcomes. The list of pending payouts has them all."
    )
    return Item(item_id(KIND, "from", first.id), KIND, text)
