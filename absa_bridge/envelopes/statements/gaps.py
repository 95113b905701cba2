"""What an account's statements lack: a whole statement, or the debits of an envelope."""

import datetime as dt
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select, update

from absa_bridge.envelopes.statements.matcher import evidence
from absa_bridge.envelopes.statements.naming import account_key
from absa_bridge.envelopes.statements.tables import Page, facts, lines, pages
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import envelope_by_key, in_state, sum_where
from absa_bridge.envelopes.tables import Envelope, disbursements, envelopes, steps
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.rows import all_rows, one_row
from absa_bridge.ledger.tables import items
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.reconciliation.exceptions import replace_item
from absa_bridge.text import NAMED, first_few, mask, plural

# Long enough for a weekend beside two holidays.
DEBIT_DUE_WITHIN = dt.timedelta(days=5)
_STOP = "last_statement"
_OPEN_STOPS = select(items.c.id).where(
    attention.IS_OPEN, items.c.kind == "statement_gap", items.c.subject.contains(_STOP, autoescape=True)
)


class Covered(NamedTuple):
    """The days of payment whose debits an account's statements should show by now."""

    first: dt.date = dt.date.max
    last: dt.date = dt.date.min

    def has(self, day: dt.date) -> bool:
        return self.first <= day <= self.last


def covered(conn: Connection, account: str) -> Covered:
    days = select(pages.c.closing_date, pages.c.opening_date).where(pages.c.account == account).limit(1)
    first = conn.execute(days.order_by(pages.c.closing_date, pages.c.opening_date)).first()
    last = conn.scalar(days.order_by(pages.c.closing_date.desc()))
    if not (first and last):
        return Covered()
    # An opening balance often has the date of the statement before, whose lines it includes.
    return Covered(min(first.closing_date, first.opening_date + dt.timedelta(1)), last - DEBIT_DUE_WITHIN)


def report_gaps(tx: Transaction, account: str, first_day: dt.date, last_day: dt.date) -> None:
    """Among the statements that close on these days, and their neighbours."""
    own, day = pages.c.account == account, pages.c.closing_date
    start = tx.conn.scalar(select(func.max(day)).where(own, day < first_day)) or first_day
    end = tx.conn.scalar(select(func.min(day)).where(own, day > last_day)) or last_day
    found = all_rows(tx.conn, Page, select(pages).where(own, day.between(start, end)))
    found.sort(key=lambda one: (one.closing_date, one.number, one.page, one.opening_date, one.digest))
    for before, page in pairwise(found):
        item = replace_item(tx, page.item, _gap(tx.conn, before, page))
        if item != page.item:
            tx.execute(update(pages).where(pages.c.digest == page.digest).values(item=item))


def _gap(conn: Connection, before: Page, page: Page) -> Item | None:
    follows = page.opening_cents == before.closing_cents
    account = f"account {mask(page.account)}"
    if (before.closing_date, before.number, before.page) == (page.closing_date, page.number, page.page):
        if follows or before.opening_cents == page.closing_cents:
            return None
        text = f"Statement {_name(page)} of {account} came in two versions. Ask the bank which is right."
    elif (follows and page.number <= before.number + 1) or _overlap(conn, before, page):
        return None
    else:
        text = (
            f"A statement of {account} is missing between {_name(before)}, which closes at "
            f"{money(before.closing_cents, before.currency)}, and {_name(page)}, which opens at "
            f"{money(page.opening_cents, page.currency)}. Ask the bank for it, and apply it."
        )
    return Item(
        attention.item_id("statement_gap", before.digest, page.digest),
        "statement_gap",
        text,
        amount_cents=abs(page.opening_cents - before.closing_cents) if page.currency == "ZAR" else 0,
        date=page.closing_date,
        evidence=[evidence(conn, one.file_pk, one.line) for one in (before, page)],
        count=1,
    )


def _name(page: Page) -> str:
    return f"{page.number}/{page.page} of {page.closing_date}"


def _overlap(conn: Connection, before: Page, page: Page) -> bool:
    """Whether `page` starts somewhere within the days of `before`, as downloads of chosen days can."""
    if page.opening_date != before.closing_date:
        return page.opening_date < before.closing_date
    if page.number == before.number and page.page != before.page:
        return False
    days = lines.c.entry_date.between(before.opening_date.isoformat(), before.closing_date.isoformat())
    starts_there = lines.c.balance_cents - lines.c.amount_cents == page.opening_cents
    return bool(
        conn.scalar(select(lines.c.digest).where(lines.c.account == page.account, days, starts_there))
    )


def report_stopped_statements(tx: Transaction) -> None:
    """Only a payment makes a statement overdue, since a bank may send none while an account is idle."""
    accounts = tx.conn.scalars(select(pages.c.account).distinct()).all()
    if not accounts:
        return
    found = {item.id: item for account in accounts if (item := _stopped(tx, account))}
    for id in tx.conn.scalars(_OPEN_STOPS).all():
        if id not in found:
            attention.close_item(tx, id)
    for item in found.values():
        attention.open_item(tx, item)


def _stopped(tx: Transaction, account: str) -> Item | None:
    newest = (column.desc() for column in (pages.c.closing_date, pages.c.number, pages.c.page))
    last = one_row(tx.conn, Page, select(pages).filter_by(account=account).order_by(*newest).limit(1))
    since = dt.datetime.combine(last.closing_date + dt.timedelta(1), dt.time(), tx.now.tzinfo)
    # A step is done even if its whole batch was unpayable.
    of_step = (disbursements.c.envelope_pk == steps.c.envelope_pk, disbursements.c.batch == steps.c.batch)
    has_paid = exists().where(*of_step, disbursements.c.state == State.DISBURSED)
    paid = (
        select(envelopes.c.id, envelopes.c.account, steps.c.at)
        .join(steps, steps.c.envelope_pk == envelopes.c.pk)
        .where(envelopes.c.connector != "absa", steps.c.job == "disburse", has_paid)
        .where(steps.c.at.between(since, tx.now - DEBIT_DUE_WITHIN))
        .order_by(steps.c.at, steps.c.pk)
    )
    for id, number, at in tx.execute(paid).all():
        if number and account_key(number) == account:
            text = (
                f"The statements of account {mask(account)} stop at {_name(last)}, and envelope {id} was "
                f"paid from it on {at.date()}. Ask the bank for the later ones, and apply them."
            )
            return Item(
                attention.item_id("statement_gap", account, last.closing_date),
                "statement_gap",
                text,
                amount_cents=0,
                date=at.date(),
                evidence=[evidence(tx.conn, last.file_pk, last.line)],
                subject={_STOP: last.closing_date.isoformat()},
                count=1,
            )
    return None


def newly_due(conn: Connection, account: str, before: Covered) -> set[int]:
    """The keys of the envelopes whose debits the account's statements have come to cover."""
    now = covered(conn, account)
    paid = (
        select(envelopes.c.pk, envelopes.c.account, func.max(steps.c.at))
        .join(steps, steps.c.envelope_pk == envelopes.c.pk)
        .where(envelopes.c.connector != "absa", envelopes.c.account.is_not(None), steps.c.job == "disburse")
        .group_by(envelopes.c.pk, envelopes.c.account)
    )
    if now.first == before.first:
        paid = paid.where(steps.c.at >= dt.datetime.combine(before.last, dt.time(), dt.UTC))
    return {
        key
        for key, number, at in conn.execute(paid)
        if at and account_key(number) == account and now.has(at.date()) and not before.has(at.date())
    }


def report_missing_debits(tx: Transaction, envelope_pks: Collection[int]) -> None:
    for key in sorted(envelope_pks):
        envelope = envelope_by_key(tx.conn, key)
        id = attention.item_id("missing_on_statement", "envelope", envelope.id)
        replace_item(tx, id, _missing_debits(tx.conn, envelope, id))


def _missing_debits(conn: Connection, envelope: Envelope, id: str) -> Item | None:
    at = conn.scalar(select(func.max(steps.c.at)).filter_by(envelope_pk=envelope.pk, job="disburse"))
    if not (at and envelope.account and covered(conn, account_key(envelope.account)).has(at.date())):
        return None
    # One with a wrong amount or a reversal has an item already.
    is_named = select(facts.c.disbursement_pk).where(facts.c.disbursement_pk == disbursements.c.pk).exists()
    missing = in_state(envelope.pk, [State.DISBURSED]) & ~is_named
    count, cents = sum_where(conn, missing)
    if not count:
        return None
    ids = conn.scalars(
        select(disbursements.c.id).where(missing).order_by(disbursements.c.pk).limit(NAMED + 1)
    )
    text = (
        f"Envelope {envelope.id} was paid on {at.date()}, and no statement shows "
        f"{plural(count, 'disbursement')} ({money(cents, envelope.currency)}): {first_few(ids.all())}. "
        "Ask the bank whether it paid them."
    )
    cents = cents if envelope.currency == "ZAR" else 0
    subject = {"envelope": envelope.id}
    own = select(pages).where(
        pages.c.account == account_key(envelope.account), pages.c.closing_date >= at.date()
    )
    page = one_row(conn, Page, own.order_by(pages.c.closing_date, pages.c.number, pages.c.page).limit(1))
    sources = [evidence(conn, page.file_pk, page.line)]
    return Item(id, "missing_on_statement", text, None, cents, at.date(), sources, subject, count)
