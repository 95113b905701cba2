"""The duplicate guard and the limits, for payouts. Releasing a payout overrules that guard for good."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta

from sqlalchemy import and_, func, or_, select

from absa_bridge.ledger.columns import total
from absa_bridge.ledger.journal import idempotency_key, ledger_id, payout_path
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import decimals_of, rand
from absa_bridge.payments.guards import Guard
from absa_bridge.payouts.holds import put_on_hold
from absa_bridge.payouts.queries import VALUES
from absa_bridge.payouts.tables import IS_OPEN, Payout, Recorded, payouts
from absa_bridge.settings.model import Settings

_TWIN = payouts.alias("twin")


def on_receipt(tx: Transaction, settings: Settings, number: int) -> int:
    """For a request's new payouts. Returns how many are held."""
    held = _hold_duplicates(tx, settings.guards.duplicate_days, number)
    if settings.guards.payment_limit is not None:
        rest = select(payouts).filter_by(request_number=number, held=None).order_by(payouts.c.pk)
        held += sum(_hold_if_large(tx, settings, payout) for payout in all_rows(tx.conn, Payout, rest))
    return held


def within_limits(tx: Transaction, settings: Settings, due: Sequence[Payout]) -> list[Payout]:
    """Those that a run may send, in their order. It holds the others."""
    limit = settings.guards.daily_limit
    day_cents = 0 if limit is None else _gone_today(tx, settings)
    allowed = []
    for payout in due:
        # Another attempt under the same key pays nothing more, and is how we learn what happened.
        if not (payout.unanswered and _was_tried(tx, payout)):
            if _hold_if_large(tx, settings, payout):
                continue
            cents = _cents(settings, payout.amount_cents, payout.currency)
            if limit is not None and day_cents + cents > limit and not payout.cleared & Guard.DAILY_LIMIT:
                put_on_hold(tx, payout, f"Over the limit of {rand(limit)} a day.", Guard.DAILY_LIMIT.value)
                continue
            day_cents += cents
        allowed.append(payout)
    return allowed


def _was_tried(tx: Transaction, payout: Payout) -> bool:
    """By the archive, since its row may have been edited."""
    return payout_path(tx.key_file.archive, idempotency_key(ledger_id(tx.conn), payout.id)).exists()


def _hold_duplicates(tx: Transaction, days: int, number: int) -> int:
    if not days:
        return 0
    twin = (
        select(_TWIN.c.id)
        .where(*(_TWIN.c[name] == payouts.c[name] for name in VALUES), _TWIN.c.pk < payouts.c.pk)
        .where(_TWIN.c.recorded.is_distinct_from(Recorded.NOT_PAID))
        .where(_TWIN.c.sent_at.is_(None) | (_TWIN.c.sent_at >= tx.now - timedelta(days)))
        .order_by(_TWIN.c.pk.desc())
        .limit(1)
        .correlate(payouts)
        .scalar_subquery()
    )
    pairs = select(payouts, twin).where(payouts.c.request_number == number, twin.is_not(None))
    found = tx.execute(pairs.order_by(payouts.c.pk)).all()
    for *row, other in found:
        why = f"A possible duplicate: {other} has the same IBAN, amount, currency and reference."
        put_on_hold(tx, Payout(*row), why, Guard.DUPLICATE.value)
    return len(found)


def _hold_if_large(tx: Transaction, settings: Settings, payout: Payout) -> bool:
    limit = settings.guards.payment_limit
    if limit is None or payout.cleared & Guard.PAYMENT_LIMIT:
        return False
    if is_large := _cents(settings, payout.amount_cents, payout.currency) > limit:
        put_on_hold(tx, payout, f"Over the limit of {rand(limit)} a payment.", Guard.PAYMENT_LIMIT.value)
    return is_large


def _gone_today(tx: Transaction, settings: Settings) -> int:
    """What was sent today, and what the bank may have paid without saying so."""
    midnight = datetime.combine(tx.now.date(), time.min, tx.now.tzinfo)
    recent = func.coalesce(payouts.c.released_at, payouts.c.created_at) >= midnight - timedelta(days=1)
    gone = or_(payouts.c.sent_at >= midnight, and_(IS_OPEN, payouts.c.unanswered > 0, recent))
    sums = select(total(payouts.c.amount_cents), payouts.c.currency).where(gone).group_by(payouts.c.currency)
    return sum(_cents(settings, amount, currency) for amount, currency in tx.execute(sums))


def _cents(settings: Settings, minor_units: int, currency: str) -> int:
    """Without a rate, a unit counts as a rand, so that setting a limit does not stop all foreign payouts."""
    decimals = decimals_of(currency)
    cents = settings.in_rand(minor_units, currency, decimals)
    return cents if cents is not None else -(-minor_units * 100 // int(10**decimals))
