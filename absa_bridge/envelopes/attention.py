"""Attention items about an envelope as a whole, and the release of what it did not use."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

from sqlalchemy import ColumnElement, Connection, func, select

from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps.attempts import IS_OPEN
from absa_bridge.envelopes.store import (
    added_so_far,
    change_envelope,
    envelope_item,
    in_state,
    owed_cents,
    record,
    sum_where,
)
from absa_bridge.envelopes.tables import Disbursement, Envelope, disbursements, envelopes, steps
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.job_runs import last_run
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.settings.model import Settings
from absa_bridge.text import NAMED, first_few, plural

UNPAYABLE = "envelope_unpayable"
INCOMPLETE = "envelope_incomplete"
UNUSED_BLOCK = "envelope_unused_block"
STALLED = "envelope_stalled"
HEARTBEAT = "envelopes"
HEARTBEAT_EVERY = timedelta(minutes=10)
STALLED_AFTER = timedelta(hours=2)
# They are counted again after every answer of the mapper, which may know none of a million.
MOST_COUNTED = 10_000

IS_INCOMPLETE = envelopes.c.completed_at.is_(None) & envelopes.c.cancelled_at.is_(None)


def report_unpayable(tx: Transaction, envelope: Envelope, *, grown: bool = False) -> None:
    """One item for all of an envelope's. If it was resolved, only new ones open another."""
    unpayable = select(disbursements).where(in_state(envelope.pk, [State.UNPAYABLE]))
    counted = unpayable.with_only_columns(disbursements.c.amount_cents).limit(MOST_COUNTED + 1).subquery()
    count, cents = tx.execute(select(func.count(), total(counted.c.amount_cents))).one()
    id = tx.execute(select(envelopes.c.unpayable_item).filter_by(pk=envelope.pk)).scalar_one()
    if not count:
        if id:
            attention.close_item(tx, id)
        return
    if id is None or (grown and attention.is_resolved(tx.conn, id)):
        id = attention.item_id(UNPAYABLE, envelope.id, tx.last_event)
        change_envelope(tx, envelope.pk, unpayable_item=id)
    first = all_rows(tx.conn, Disbursement, unpayable.limit(NAMED + 1))
    figures = f"{plural(count, 'disbursement')} ({money(cents, envelope.currency)})"
    if count > MOST_COUNTED:
        figures = f"more than {MOST_COUNTED:,} disbursements"
    text = (
        f"Envelope {envelope.id}: {figures} cannot be paid: {first_few([row.id for row in first])}. "
        f"{_example(first)} Have the mapper put right and ask it again, or cancel them."
    )
    exact = (count, cents) if count <= MOST_COUNTED else (None, None)
    attention.open_item(tx, envelope_item(id, UNPAYABLE, text, envelope, *exact))


def _example(first: Sequence[Disbursement]) -> str:
    return f"{first[0].id}: {first[0].note}" if len(first) > 1 else str(first[0].note)


def newly_late(today: date) -> ColumnElement[bool]:
    """Envelopes whose day has passed while they are incomplete, and that have no item yet."""
    return IS_INCOMPLETE & (envelopes.c.date < today) & envelopes.c.incomplete_item.is_(None)


def report_incomplete(tx: Transaction, envelope: Envelope) -> None:
    """Needs attention once its day has passed, or at once if no further add could complete it."""
    count, cents = added_so_far(envelope)
    is_full = count == envelope.declared_count or cents == envelope.declared_cents
    id = envelope.incomplete_item
    if envelope.completed_at or envelope.cancelled_at or not (is_full or envelope.date < tx.now.date()):
        if id:
            attention.close_item(tx, id)
            change_envelope(tx, envelope.pk, incomplete_item=None)
        return
    if id is None:
        id = attention.item_id(INCOMPLETE, envelope.id, tx.last_event)
        change_envelope(tx, envelope.pk, incomplete_item=id)
    text = (
        f"Envelope {envelope.id} for {envelope.date} is not paid, because it has {count:,} of "
        f"{plural(envelope.declared_count, 'disbursement')} and {money(cents, envelope.currency)} of "
        f"{money(envelope.declared_cents, envelope.currency)}. Add the rest, "
        "cancel a wrong disbursement to make room for the right one, or cancel the envelope."
    )
    if not envelope.added_count and (later := _later_alike(tx.conn, envelope)):
        text += (
            f" Envelope {later} came later with the same programme, cycle, count and total. "
            "If that was a second try at this one, cancel this one."
        )
    attention.open_item(
        tx, envelope_item(id, INCOMPLETE, text, envelope, envelope.declared_count, envelope.declared_cents)
    )


def _later_alike(conn: Connection, envelope: Envelope) -> str | None:
    """PBMS tries again under a new id when it loses our answer, and leaves the first envelope empty."""
    same = {
        name: getattr(envelope, name) for name in ("program", "cycle", "declared_count", "declared_cents")
    }
    later = select(envelopes.c.id).filter_by(**same).where(envelopes.c.pk > envelope.pk)
    id: str | None = conn.scalar(later.order_by(envelopes.c.pk.desc()).limit(1))
    return id


def has_batches_to_pay(tx: Transaction, envelope: Envelope) -> bool:
    waiting = select(steps.c.pk).where(IS_OPEN, steps.c.job == "disburse", steps.c.envelope_pk == envelope.pk)
    return tx.execute(waiting.limit(1)).first() is not None


def release_unused(tx: Transaction, envelope: Envelope) -> None:
    """Gives back the part of a reservation that is not needed. A bank's block is for a person to release."""
    if envelope.block_reference is None:
        return
    owed = owed_cents(tx.conn, envelope.pk)
    if envelope.connector == "absa":
        kept = min(envelope.reserved_cents, owed) if has_batches_to_pay(tx, envelope) else 0
        if released := envelope.reserved_cents - kept:
            change_envelope(tx, envelope.pk, reserved_cents=kept)
            text = f"Envelope {envelope.id}: released {money(released, envelope.currency)}"
            record(tx, envelope, "released", text, cents=released)
    elif not owed:
        _report_unused_block(tx, envelope)


def _report_unused_block(tx: Transaction, envelope: Envelope) -> None:
    unused = envelope.block_cents - sum_where(tx.conn, in_state(envelope.pk, [State.DISBURSED])).cents
    id = attention.item_id(UNUSED_BLOCK, envelope.id)
    if unused <= 0:
        attention.close_item(tx, id)
    else:
        text = (
            f"Envelope {envelope.id} will not use {money(unused, envelope.currency)} of block "
            f"{envelope.block_reference}, and no call can release it. Ask the bank to, then close this item."
        )
        attention.open_item(tx, envelope_item(id, UNUSED_BLOCK, text, envelope, None, unused))


def stalled_items(settings: Settings, conn: Connection, now: datetime) -> Iterator[Item]:
    if settings.envelopes and not settings.celery:
        return
    with_work = select(steps.c.envelope_pk).where(steps.c.ended_at.is_(None))
    due = select(envelopes).where(envelopes.c.pk.in_(with_work), envelopes.c.date <= now.date())
    waiting = all_rows(conn, Envelope, due.order_by(envelopes.c.pk).limit(NAMED + 1))
    if not waiting:
        return
    due_since = min(max(one.created_at, datetime.combine(one.date, time(), now.tzinfo)) for one in waiting)
    since = max(due_since, last_run(conn, HEARTBEAT) or due_since)
    if not settings.envelopes:
        why = "The settings have no `envelopes:`. Put it back, or cancel each envelope."
    elif now - since >= STALLED_AFTER:
        why = (
            f"The settings leave them to Celery, and no worker has looked since {since:%Y-%m-%d %H:%M}. "
            "Start Celery's beat and a worker, or remove `celery:`."
        )
    else:
        return
    text = f"Nothing is paying the envelopes that are due: {first_few([one.id for one in waiting])}. {why}"
    yield Item(attention.item_id(STALLED, since), STALLED, text)
