"""The item for payments that the bank sent on to new accounts."""

import datetime as dt

from sqlalchemy import ColumnElement, func, select

from absa_bridge.ledger.attention import Item, item_id, open_item, unresolved_id
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.tables import payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.reconciliation.tables import ReturnOutcome, ReturnType, returns
from absa_bridge.text import NAMED, first_few, mask, plural


def open_redirects(
    tx: Transaction, profile: str, user_code: str, sent_on: dt.date, of_day: ColumnElement[bool]
) -> None:
    """One item for a service's day, since a bank that closes a branch redirects thousands."""
    wanted = of_day & (returns.c.type == ReturnType.REDIRECT) & (returns.c.outcome == ReturnOutcome.MATCHED)
    count, cents = tx.execute(select(func.count(), total(returns.c.amount_cents)).where(wanted)).one()
    first = tx.execute(
        select(payments.c.id, requests.c.name, returns.c.new_branch_code, returns.c.new_account_number)
        .join_from(returns, payments, payments.c.pk == returns.c.payment_pk)
        .join(requests, requests.c.pk == payments.c.request_pk)
        .where(wanted)
        .order_by(returns.c.sequence)
        .limit(NAMED + 1)
    ).all()
    moves = [
        f"{id} of {name} to branch {branch} account {mask(number)}" for id, name, branch, number in first
    ]
    text = (
        f"The bank redirected {plural(count, 'payment')} ({rand(cents)}) sent on {sent_on}: "
        f"{first_few(moves)}. Confirm the new details with the account holder, and correct your own records."
    )
    id = unresolved_id(tx.conn, "redirected", item_id("redirected", profile, user_code, sent_on))
    subject = {"requests": list(dict.fromkeys(row.name for row in first[:NAMED]))}
    open_item(tx, Item(id, "redirected", text, profile, cents, subject=subject, count=count))
