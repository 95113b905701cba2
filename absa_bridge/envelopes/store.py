"""Reading and changing the rows of envelopes and disbursements."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, update

from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.tables import (
    IN_DOUBT,
    WAITING,
    Disbursement,
    Envelope,
    disbursements,
    envelopes,
)
from absa_bridge.errors import NotFound
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.rows import all_rows, first_row, one_row
from absa_bridge.ledger.seals import remove_seals
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.remedies import Action
from absa_bridge.text import first_few

_CHANGE_ONE = update(disbursements).where(disbursements.c.pk == bindparam("key"))


class Sum(NamedTuple):
    number: int = 0
    cents: int = 0


def find_envelope(conn: Connection, id: str) -> Envelope:
    # A database refuses some characters, which no id has.
    found = first_row(conn, Envelope, select(envelopes).filter_by(id=id)) if id.isprintable() else None
    if found is None:
        raise no_such_envelope(id)
    return found


def no_such_envelope(id: str) -> NotFound:
    listing = Action("See the envelopes", "envelopes list")
    return NotFound(f"There is no envelope {id!r}.", code="no_such_envelope", actions=[listing])


def envelope_by_key(conn: Connection, key: int) -> Envelope:
    return one_row(conn, Envelope, select(envelopes).where(envelopes.c.pk == key))


def change_envelope(tx: Transaction, key: int, **values: object) -> Envelope:
    changing = update(envelopes).where(envelopes.c.pk == key).values(values)
    return one_row(tx.conn, Envelope, changing.returning(envelopes))


def in_state(envelope_pk: int, states: Collection[State], batch: int | None = None) -> ColumnElement[bool]:
    """Disbursements of one envelope, and perhaps of one batch."""
    condition = (disbursements.c.envelope_pk == envelope_pk) & disbursements.c.state.in_(states)
    return condition if batch is None else condition & (disbursements.c.batch == batch)


def rows_where(conn: Connection, condition: ColumnElement[bool]) -> list[Disbursement]:
    # Sorted here, so that the query keeps to the index of its condition.
    return sorted(
        all_rows(conn, Disbursement, select(disbursements).where(condition)), key=lambda row: row.pk
    )


def sum_where(conn: Connection, condition: ColumnElement[bool]) -> Sum:
    return Sum(
        *conn.execute(select(func.count(), total(disbursements.c.amount_cents)).where(condition)).one()
    )


def added_so_far(envelope: Envelope) -> Sum:
    """What it has towards its declared count and total."""
    return Sum(envelope.added_count - envelope.freed_count, envelope.added_cents - envelope.freed_cents)


def owed_cents(conn: Connection, envelope_pk: int) -> int:
    """What may still have to be paid."""
    return sum_where(conn, in_state(envelope_pk, WAITING + IN_DOUBT)).cents


def change_where(tx: Transaction, condition: ColumnElement[bool], **values: object) -> None:
    changing = update(disbursements).where(condition).values(values)
    if values.get("state") in (State.DISBURSED, State.CANCELLED):
        remove_seals(tx.conn, "disbursement", tx.conn.scalars(changing.returning(disbursements.c.id)).all())
    else:
        tx.execute(changing)


def change_each(tx: Transaction, changes: Sequence[Mapping[str, object]]) -> None:
    """Each has the disbursement's `key`, and values for the same columns."""
    if changes:
        tx.execute(_CHANGE_ONE, changes)


def record(tx: Transaction, envelope: Envelope, event: str, text: str, **data: object) -> None:
    tx.record(f"envelope.{event}", {"envelope": envelope.id, **data, "text": text})


def envelope_item(
    id: str, kind: str, text: str, envelope: Envelope, count: int | None, cents: int | None, **subject: object
) -> Item:
    """An item's amount is rand, so an envelope in another currency gives none."""
    cents = cents if envelope.currency == "ZAR" else None
    subject = {"envelope": envelope.id, **subject}
    return Item(id, kind, text, envelope.profile, amount_cents=cents, count=count, subject=subject)


def named_in(conn: Connection, envelope: Envelope, ids: Sequence[str]) -> ColumnElement[bool]:
    """These disbursements, all of which must be the envelope's."""
    named = among(conn, disbursements.c.id, [id for id in ids if id.isprintable()])
    found = {row.id for row in rows_where(conn, named) if row.envelope_pk == envelope.pk}
    if missing := [repr(id) for id in ids if id not in found]:
        raise NotFound(
            f"Envelope {envelope.id} has no disbursement {first_few(missing)}. Nothing was changed.",
            code="no_such_disbursement",
        )
    return named
