"""The payout run. Safe to run twice, or twice at once: the second leaves the work to the first."""

from collections import Counter
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.restored import has_forgotten
from absa_bridge.ledger.job_runs import is_due, mark_run
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import events
from absa_bridge.payouts.queries import in_time
from absa_bridge.payouts.store import RUN_LOCK
from absa_bridge.payouts.tables import IS_OPEN, Payout, payouts
from absa_bridge.settings.payouts import Payouts

if TYPE_CHECKING:
    from absa_bridge.payouts.bank_calls import Result

JOB = "payouts"
EVERY = timedelta(hours=1)


def payout_settings(bridge: Bridge) -> Payouts:
    if bridge.settings.payouts is None:
        raise Refused(
            "The settings name no bank for payouts. Add `payouts: {base_url: …, api_key_env: …}`.",
            code="no_payout_bank",
        )
    return bridge.settings.payouts


def run_due(bridge: Bridge) -> None:
    """The hourly run. One that is stopped or killed does not count, so the next call carries on."""
    if not _is_due(bridge) or has_forgotten(bridge):
        return
    with bridge.ledger.lock(RUN_LOCK) as taken:
        if not taken or not _is_due(bridge):
            return
        started = bridge.clock()
        if ids := _waiting(bridge):
            _send_all(bridge, ids)
        if not bridge.stopping.is_set():
            with bridge.ledger.write(SYSTEM) as tx:
                # The hour counts from the start, or an hourly cron would skip the run after a slow one.
                mark_run(tx, JOB, started)


def run_now(bridge: Bridge) -> "Counter[Result] | None":
    """Outside the hourly timing, which it does not move. None if another run is at work."""
    if why := has_forgotten(bridge):
        raise Refused(why, code="ledger_restored")
    with bridge.ledger.lock(RUN_LOCK) as taken:
        return _send_all(bridge, _waiting(bridge)) if taken else None


def _is_due(bridge: Bridge) -> bool:
    with bridge.ledger.read() as conn:
        return is_due(conn, JOB, EVERY, bridge.clock())


def _waiting(bridge: Bridge) -> list[str]:
    """Those that may go now. Whatever is over a limit is held here, since the day's total spans them all."""
    fresh = (
        select(payouts).where(IS_OPEN, in_time(bridge.clock())).filter_by(held=None).order_by(payouts.c.pk)
    )
    with bridge.ledger.read() as conn:
        if not conn.execute(fresh.limit(1)).first():
            return []
    # Here, so that the many passes with nothing to send do not load them.
    from absa_bridge.payouts.approval import Approvals
    from absa_bridge.payouts.guards import within_limits

    with bridge.ledger.write(SYSTEM) as tx:
        approvals = Approvals(bridge, tx.conn)
        due = [one for one in all_rows(tx.conn, Payout, fresh) if approvals.state(one) != "waiting"]
        if due:
            # Once for the run: for each attempt, the time would grow with the square of their number.
            tx.require_sound_trail(_first_event(tx.conn, min(one.created_at for one in due)))
        return [one.id for one in within_limits(tx, bridge.settings, due)]


def _first_event(conn: Connection, created_at: datetime) -> int:
    return conn.scalar(select(func.min(events.c.pk)).filter_by(kind="payout.created", at=created_at)) or 0


def _send_all(bridge: Bridge, ids: list[str]) -> "Counter[Result]":
    # Here, so that the many passes with nothing to send do not load httpx.
    from absa_bridge.payouts.bank_calls import send
    from absa_bridge.payouts.bank_client import Bank

    bank = Bank(payout_settings(bridge), rehearsal=bridge.settings.rehearsal)
    results: Counter[Result] = Counter()
    for id in ids:
        if bridge.stopping.is_set():
            break
        results[send(bridge, bank, id)] += 1
    return results
