"""Attention items about an envelope as a whole, and the release of what it did not use."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import ColumnElement, func, select

from absa_bridge.envelopes.steps.attempts import IS_OPEN
from absa_bridge.envelopes.store import change_envelope, held_by, in_state, owed_cents, record, sum_where
from absa_bridge.envelopes.tables import disbursements, envelopes, steps
from absa_bridge.envelopes.wording import NAMED, command, money, some
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.text import plural

UNPAYABLE = "envelope_unpayable"
INCOMPLETE = "envelope_incomplete"
UNUSED_BLOCK = "envelope_unused_block"
# They are counted again after every answer of the mapper, which may know none of a million.
MOST_COUNTED = 10_000

IS_INCOMPLETE = envelopes.c.completed_at.is_(None) & envelopes.c.cancelled_at.is_(None)


def report_unpayable(tx: Transaction, envelope: Record, *, grown: bool = False) -> None:
    """One item for all of an envelope's. If it was resolved, only new ones open another."""
    unpayable = select(disbursements).where(in_state(envelope.pk, ["unpayable"]))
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
    first = tx.execute(unpayable.limit(NAMED + 1)).all()
    figures = f"{plural(count, 'disbursement')} ({money(cents, envelope.currency)})"
    if count > MOST_COUNTED:
        figures = f"more than {MOST_COUNTED:,} disbursements"
    text = (
        f"Envelope {envelope.id}: {figures} cannot be paid: {some([row.id for row in first])}. "
        f"{_example(first)} See them with {command('show', envelope.id, '--status unpayable')}. "
        f"Once the mapper is put right, run {command('resolve-again', envelope.id, '--reason TEXT')}, "
        f"or give one up with {command('cancel', envelope.id, '--disbursement ID --reason TEXT')}."
    )
    attention.open_item(tx, Item(id, UNPAYABLE, text))


def _example(first: Sequence[Record]) -> str:
    return f"{first[0].id}: {first[0].note}" if len(first) > 1 else str(first[0].note)


def newly_late(today: date) -> ColumnElement[bool]:
    """Envelopes whose day has passed while they are incomplete, and that have no item yet."""
    return IS_INCOMPLETE & (envelopes.c.date < today) & envelopes.c.incomplete_item.is_(None)


def report_incomplete(tx: Transaction, envelope: Record) -> None:
    """Needs attention once its day has passed, or at once if no further add could complete it."""
    count, cents = held_by(envelope)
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
        f"{money(envelope.declared_cents, envelope.currency)}. Add the rest with "
        f"{command('add', envelope.id, 'FILE')}, make room for the right one with "
        f"{command('cancel', envelope.id, '--disbursement ID --reason TEXT')}, or cancel the envelope."
    )
    attention.open_item(tx, Item(id, INCOMPLETE, text))


def has_batches_to_pay(tx: Transaction, envelope: Record) -> bool:
    waiting = select(steps.c.pk).where(IS_OPEN, steps.c.job == "disburse", steps.c.envelope_pk == envelope.pk)
    return tx.execute(waiting.limit(1)).first() is not None


def release_unused(tx: Transaction, envelope: Record) -> None:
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


def _report_unused_block(tx: Transaction, envelope: Record) -> None:
    unused = envelope.block_cents - sum_where(tx.conn, in_state(envelope.pk, ["disbursed"])).cents
    id = attention.item_id(UNUSED_BLOCK, envelope.id)
    if unused <= 0:
        attention.close_item(tx, id)
    else:
        text = (
            f"Envelope {envelope.id} will not use {money(unused, envelope.currency)} of block "
            f"{envelope.block_reference}, and no call can release it. Ask the bank to, then run "
            f"`absa-bridge resolve {id} --reason TEXT`."
        )
        attention.open_item(tx, Item(id, UNUSED_BLOCK, text))
