"""Puts accounts on the stop list as their unpaids are matched."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select, text, true

from absa_bridge.formats.codes import NO_FUNDS, STOPPED_ACCOUNT_CODES, STOPPED_DEBIT_ORDER_CODES
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.tables import payments, sets, stopped_accounts, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.stop_list import Stop, debit_orders_sent, put_stops
from absa_bridge.reconciliation.bulk_rows import BATCH
from absa_bridge.reconciliation.corrections import Corrections
from absa_bridge.reconciliation.tables import ReturnOutcome, returns
from absa_bridge.text import mask, plural

NAMED_IN_THE_TRAIL = 10

Account = tuple[str, str]
Turn = tuple[dt.date, int, int]
"""Puts an account's debit orders in order: the day sent, the contra and the payment."""

_ACCOUNT = (func.ltrim(payments.c.account_number, "0"), payments.c.branch_code)
_IS_DEBIT_ORDER = returns.c.kind == "debit_order"
# Spelt out, so that SQLite uses the partial index.
_LACKED_FUNDS = text(f"reason = '{NO_FUNDS}'")


class _Unpaid(NamedTuple):
    turn: Turn
    pk: int
    stop: Stop


def stop_after(tx: Transaction, profile: str, keys: Sequence[int]) -> None:
    """`keys` are of returns that were just judged. One that is judged once stops its account once."""
    stops: list[Stop] = []
    unfunded: dict[Account, dict[Turn, _Unpaid]] = defaultdict(dict)
    ending = returns.c.reason.in_(STOPPED_ACCOUNT_CODES) | (
        _IS_DEBIT_ORDER & returns.c.reason.in_(STOPPED_DEBIT_ORDER_CODES)
    )
    for start in range(0, len(keys), BATCH):
        these = among(tx.conn, returns.c.pk, keys[start : start + BATCH])
        stops += [unpaid.stop for unpaid in _unpaids(tx, these & ending)]
        short = select(returns.c.account_number).where(these, _IS_DEBIT_ORDER, returns.c.reason == NO_FUNDS)
        if numbers := tx.execute(short).scalars().all():
            for unpaid in _unfunded_under_the_mandate(tx, numbers):
                unfunded[unpaid.stop[:2]][unpaid.turn] = unpaid
    if new := put_stops(tx, [*stops, *_twice_running(tx, unfunded, set(keys))]):
        named = ", ".join(f"{mask(one.account_number)} ({one.code})" for one in new[:NAMED_IN_THE_TRAIL])
        data = {
            "stops": [[one.branch_code, mask(one.account_number), one.code, one.payment] for one in new],
            "text": f"Unpaids put {plural(len(new), 'account')} on the stop list, such as {named}",
        }
        tx.record("stops.added", data, profile=profile)


def _unpaids(tx: Transaction, condition: ColumnElement[bool]) -> list[_Unpaid]:
    turn = (returns.c.transmission_date, returns.c.contra_pk, returns.c.payment_pk)
    found = select(*turn, returns.c.pk, *_ACCOUNT, returns.c.date, returns.c.reason, payments.c.id)
    found = found.join_from(returns, payments, payments.c.pk == returns.c.payment_pk)
    rows = tx.execute(
        found.where(condition, returns.c.outcome.in_([ReturnOutcome.MATCHED, ReturnOutcome.SECOND]))
    ).all()
    if not rows:
        return []
    # `retry` may have corrected the account since, and the new one is not at fault.
    corrections = Corrections(tx.conn, [row.payment_pk for row in rows])
    unpaids = []
    for day, contra_pk, key, pk, number, branch, *cause in rows:
        then = corrections.as_sent(key, contra_pk)
        account = then.get("account_number", number).lstrip("0"), then.get("branch_code", branch)
        unpaids.append(_Unpaid((day, contra_pk, key), pk, Stop(account[0], account[1], *cause)))
    return sorted(unpaids)


def _unfunded_under_the_mandate(tx: Transaction, numbers: Sequence[str]) -> Iterator[_Unpaid]:
    """`numbers` are as the bank spells them. Debit orders from before a stop was lifted are left out."""
    unpaids = _unpaids(
        tx, among(tx.conn, returns.c.account_number, numbers) & _IS_DEBIT_ORDER & _LACKED_FUNDS
    )
    lifts = select(stopped_accounts).where(
        among(tx.conn, stopped_accounts.c.account_number, [one.stop.account_number for one in unpaids]),
        stopped_accounts.c.lifted_at.is_not(None),
    )
    lifted = {(row.account_number, row.branch_code): row.lifted_at.date() for row in tx.execute(lifts)}
    return (one for one in unpaids if one.turn[0] >= lifted.get(one.stop[:2], dt.date.min))


def _twice_running(
    tx: Transaction, unfunded: dict[Account, dict[Turn, _Unpaid]], new: set[int]
) -> list[Stop]:
    """Either of the two may be the one that came back last."""
    pairs = [
        (one, other)
        for unpaids in unfunded.values()
        for one, other in pairwise(sorted(unpaids.values()))
        if one.pk in new or other.pk in new
    ]
    if not pairs:
        return []
    days = min(one.turn[0] for one, _ in pairs), max(other.turn[0] for _, other in pairs)
    accepted = transmissions.c.date.between(*days) & (sets.c.state == "accepted")
    turns = {one.stop[:2]: set(unfunded[one.stop[:2]]) for one, _ in pairs}
    for day, contra_pk, payment in debit_orders_sent(tx.conn, accepted, true()):
        if (account := (payment.account_number.lstrip("0"), payment.branch_code)) in turns:
            turns[account].add((day, contra_pk, payment.pk))
    following = {
        (account, one): other for account, found in turns.items() for one, other in pairwise(sorted(found))
    }
    return [other.stop for one, other in pairs if following.get((one.stop[:2], one.turn)) == other.turn]
