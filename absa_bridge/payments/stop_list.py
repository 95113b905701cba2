"""The stop list: accounts from which no debit order is collected until a person lifts the stop."""

import datetime as dt
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from absa_bridge.formats.codes import NO_FUNDS, unpaid_meaning
from absa_bridge.ledger.columns import among, insert_many
from absa_bridge.ledger.in_spans import IN_SPAN
from absa_bridge.ledger.key_ranges import pieces
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import contras, members, payments, sets, stopped_accounts, transmissions
from absa_bridge.ledger.transaction import Transaction

ANY_BRANCH = ""
IN_FORCE = stopped_accounts.c.lifted_at.is_(None)


class Stop(NamedTuple):
    account_number: str
    """Without leading zeros."""
    branch_code: str
    date: dt.date | None
    code: str | None = None
    """Of the unpaid that caused it, unless a person did."""
    payment: str | None = None
    actor: str | None = None
    note: str | None = None

    @property
    def reason(self) -> str:
        if self.code == NO_FUNDS:
            return "two unpaids running for insufficient funds"
        return unpaid_meaning(self.code, "") if self.code else self.note or "returned by the bank"


def is_stopped() -> ColumnElement[bool]:
    """A condition on payments."""
    return exists().where(
        stopped_accounts.c.account_number == func.ltrim(payments.c.account_number, "0"),
        (stopped_accounts.c.branch_code == payments.c.branch_code)
        | (stopped_accounts.c.branch_code == ANY_BRANCH),
        IN_FORCE,
    )


class SentDebitOrder(NamedTuple):
    pk: int
    id: str
    account_number: str
    branch_code: str


def debit_orders_sent(
    conn: Connection, which_sets: ColumnElement[bool], which_payments: ColumnElement[bool]
) -> Iterator[tuple[dt.date, int, SentDebitOrder]]:
    """Each with its day and contra. In two steps, because in one join SQLite reads every payment."""
    runs = select(transmissions.c.date, contras.c.pk, members.c.first_payment, members.c.last_payment)
    runs = runs.select_from(transmissions.join(sets).join(contras).join(members))
    rows = select(payments.c.pk, payments.c.id, payments.c.account_number, payments.c.branch_code)
    rows = rows.where(IN_SPAN, which_payments)
    for day, contra_pk, *span in conn.execute(runs.where(sets.c.kind == "debit_order", which_sets)).all():
        for first, last in pieces((span[0], span[1])):
            for row in all_rows(conn, SentDebitOrder, rows, {"first": first, "last": last}):
                yield day, contra_pk, row


def has_stopped_debit_order(conn: Connection, transmission_pk: int) -> bool:
    if not conn.execute(select(stopped_accounts).where(IN_FORCE).limit(1)).first():
        return False
    return any(debit_orders_sent(conn, transmissions.c.pk == transmission_pk, is_stopped()))


def stops_in_force(conn: Connection, account_numbers: Sequence[str] | None = None) -> list[Stop]:
    found = select(*(stopped_accounts.c[name] for name in Stop._fields)).where(IN_FORCE)
    if account_numbers is not None:
        found = found.where(among(conn, stopped_accounts.c.account_number, account_numbers))
    return [Stop(*row) for row in conn.execute(found.order_by(*stopped_accounts.primary_key))]


def put_stops(tx: Transaction, stops: Sequence[Stop]) -> list[Stop]:
    """Returns those that are new. A stop that is in force keeps its first cause."""
    known = {stop[:2] for stop in stops_in_force(tx.conn, [stop.account_number for stop in stops])}
    new = list({stop[:2]: stop for stop in reversed(stops) if stop[:2] not in known}.values())
    if new:
        key = stopped_accounts.c.account_number + " " + stopped_accounts.c.branch_code
        tx.execute(
            delete(stopped_accounts).where(
                among(tx.conn, stopped_accounts.c.account_number, [stop.account_number for stop in new]),
                among(tx.conn, key, [" ".join(stop[:2]) for stop in new]),
            )
        )
        rows = [(*stop[:2], stop.date and stop.date.isoformat(), *stop[3:]) for stop in new]
        insert_many(tx.conn, stopped_accounts, Stop._fields, rows)
    return new


def lift_stop(tx: Transaction, stop: Stop) -> None:
    """The row stays, so that unpaids under the old mandate do not count against the new one."""
    row = update(stopped_accounts).filter_by(account_number=stop.account_number, branch_code=stop.branch_code)
    tx.execute(row.values(lifted_at=tx.now))
