"""Known payees, read from the ledger's own history. A payee is a code within one profile and one kind."""

import datetime as dt
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import ColumnElement, String, case, cast, func, select

from absa_bridge.ledger.columns import among
from absa_bridge.ledger.in_spans import IN_SPAN
from absa_bridge.ledger.key_ranges import Span, pieces, request_of
from absa_bridge.ledger.tables import contras, events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.payee_rules import (
    RECENT,
    Account,
    Earlier,
    changed_account,
    refused_account,
    unusual_amount,
)
from absa_bridge.settings.model import Guards
from absa_bridge.text import plural

# Long enough for a payee who is paid once a year.
REDIRECTS_LAST = dt.timedelta(days=400)
SHARED_LISTED = 10

_PAID = ("accepted", "settled")
_OTHER = payments.alias("other")
_OTHERS_REQUEST = requests.alias("others_request")
_WITH_REQUEST = _OTHER.join(_OTHERS_REQUEST, _OTHERS_REQUEST.c.pk == _OTHER.c.request_pk)
_NUMBER = func.ltrim(payments.c.account_number, "0")
# Not `payee IS NOT NULL`, which would tempt SQLite to read all history through an index of payees.
_HAS_PAYEE = func.length(payments.c.payee) > 0
_ANY_PAYEE = select(payments.c.payee).where(payments.c.payee.is_not(None)).order_by(payments.c.payee).limit(1)
_PENDING = (
    select(
        payments.c.pk,
        payments.c.payee,
        payments.c.amount_cents,
        payments.c.cleared,
        payments.c.branch_code,
        _NUMBER,
    )
    .where(IN_SPAN, payments.c.status == "pending", _HAS_PAYEE)
    .order_by(payments.c.pk)
)
_EARLIER = select(
    *payments.c["payee", "status", "branch_code"],
    _NUMBER,
    *payments.c["pk", "request_pk", "amount_cents"],
    contras.c.action_date,
    *payments.c["reason_source", "reason_code", "reason_text"],
).outerjoin_from(payments, contras, contras.c.pk == payments.c.contra_pk)


class _New(NamedTuple):
    pk: int
    payee: str
    cents: int
    cleared: int
    account: Account


class Doubts(NamedTuple):
    """What is doubtful about one payment, with both sides of each."""

    pk: int
    payee: str
    cleared: int
    changed: str | None
    refused: str | None
    unusual: str | None


_History = dict[str, list[Earlier]]


class PayeeHistory:
    """Of one profile, within one transaction."""

    def __init__(self, tx: Transaction, settings: Guards, profile: str) -> None:
        self._tx = tx
        self._settings = settings
        self._profile = profile

    @cached_property
    def is_in_use(self) -> bool:
        return self._tx.execute(_ANY_PAYEE).first() is not None

    def doubts(self, kind: str, span: Span) -> Iterator[Doubts]:
        """About the span's pending payments. Most are like the payee's last, and need no more than that."""
        accounts, multiple = self._settings.payee_accounts, self._settings.payee_multiple
        if not (accounts or multiple) or not self.is_in_use:
            return
        today = self._tx.now.date()
        for first, last in pieces(span):
            rows = [
                _New(pk, payee, cents, cleared, Account(branch, number))
                for pk, payee, cents, cleared, branch, number in self._tx.execute(
                    _PENDING, {"first": first, "last": last}
                )
            ]
            paid, rejected = self._last(kind, rows, (*_PAID, "rejected"), 1)
            rows = [
                row
                for row in rows
                if row.payee in rejected
                or (row.payee, row.account) in self._redirects
                or any(
                    one.account != row.account or 0 < multiple * one.cents < row.cents
                    for one in paid.get(row.payee, ())
                )
            ]
            paid, rejected = self._last(kind, rows, _PAID)[0], self._last(kind, rows, ["rejected"])[1]
            for pk, payee, cents, cleared, account in rows:
                changed = refused = None
                if accounts:
                    changed = changed_account(account, paid[payee], today)
                    refused = refused_account(account, paid[payee], rejected[payee])
                    refused = refused or self._redirects.get((payee, account))
                yield Doubts(
                    pk, payee, cleared, changed, refused, unusual_amount(cents, paid[payee], multiple)
                )

    def _last(
        self, kind: str, rows: Sequence[_New], statuses: Sequence[str], most: int = RECENT
    ) -> tuple[_History, _History]:
        """Each payee's last payments in other requests: those that were paid, and those rejected."""
        paid: _History = defaultdict(list)
        rejected: _History = defaultdict(list)
        if not rows:
            return paid, rejected
        newest = (
            select(_OTHER.c.pk)
            .select_from(_WITH_REQUEST)
            .where(
                _OTHER.c.payee == payments.c.payee,
                _OTHER.c.status.in_(statuses),
                _OTHER.c.request_pk != request_of(rows[0].pk),
                _OTHERS_REQUEST.c.profile == self._profile,
                _OTHERS_REQUEST.c.kind == kind,
            )
            .order_by(_OTHER.c.pk.desc())
            .limit(most)
            .correlate(payments)
            .subquery()
        )
        # As one text for each payee, because SQLite has no lateral join.
        keys = select(func.aggregate_strings(cast(newest.c.pk, String), ",")).scalar_subquery()
        one_each = among(self._tx.conn, payments.c.pk, list({row.payee: row.pk for row in rows}.values()))
        found = ",".join(
            filter(None, self._tx.execute(select(keys).select_from(payments).where(one_each)).scalars())
        )
        if not found:
            return paid, rejected
        these = _EARLIER.where(among(self._tx.conn, payments.c.pk, list(map(int, found.split(",")))))
        today = self._tx.now.date()
        for payee, status, branch, number, pk, request_pk, cents, day, *reason in self._tx.execute(
            these.order_by(payments.c.pk.desc())
        ):
            earlier = Earlier(pk, request_pk, Account(branch, number), cents, day or today, *reason)
            (rejected if status == "rejected" else paid)[payee].append(earlier)
        return paid, rejected

    @cached_property
    def _redirects(self) -> dict[tuple[str, Account], str]:
        found = (
            select(payments.c.payee, payments.c.branch_code, _NUMBER, events.c.at, events.c.data)
            .select_from(events.join(payments, payments.c.pk == events.c.payment_pk))
            .where(events.c.kind == "payment.redirected", events.c.at >= self._tx.now - REDIRECTS_LAST)
            .where(events.c.profile == self._profile, _HAS_PAYEE)
            .order_by(events.c.at)
        )
        redirects = {}
        for payee, branch, number, at, data in self._tx.execute(found):
            named = json.loads(data)["new"]
            old, new = (
                Account(branch, number),
                Account(named["branch_code"], named["account_number"].lstrip("0")),
            )
            # A redirect may change only the account's type.
            if old != new:
                redirects[payee, old] = f"the bank redirected {old} to {new} on {at.date()}"
        return redirects


def shared_accounts(tx: Transaction, profile: str, span: Span) -> Iterator[tuple[str, str, Account]]:
    """The span's payees whose account number another payee has, or has had, each with one such other."""

    def other(number: ColumnElement[str], side: ColumnElement[bool]) -> ColumnElement[str]:
        return (
            select(_OTHER.c.payee)
            .select_from(_WITH_REQUEST)
            .where(_OTHER.c.account_number == number, side)
            .where(_OTHER.c.status != "cancelled", _OTHERS_REQUEST.c.profile == profile)
            .limit(1)
            .correlate(payments)
            .scalar_subquery()
        )

    # Two ranges of the index, where `!=` would walk through all the payee's own payments.
    sides = _OTHER.c.payee < payments.c.payee, _OTHER.c.payee > payments.c.payee
    spelt = [other(payments.c.account_number, side) for side in sides]
    bare = case(
        (payments.c.account_number != _NUMBER, func.coalesce(*(other(_NUMBER, side) for side in sides)))
    )
    sharer = func.coalesce(*spelt, bare)
    found = select(payments.c.payee, sharer, payments.c.branch_code, _NUMBER)
    found = found.where(IN_SPAN, _HAS_PAYEE, sharer.is_not(None)).order_by(payments.c.pk)
    for first, last in pieces(span):
        for payee, another, *account in tx.execute(found, {"first": first, "last": last}):
            yield payee, another, Account(*account)


def warn_of_shared_accounts(tx: Transaction, spans: Sequence[tuple[str, Span]]) -> list[str]:
    """`spans` each come with their profile. There is one warning for each account."""
    warnings: list[str] = []
    seen: set[str] = set()
    for profile, span in spans:
        for payee, another, account in shared_accounts(tx, profile, span):
            if account.number not in seen and len(warnings) < SHARED_LISTED:
                both = " and ".join(sorted([payee, another]))
                warnings.append(f"Payees {both} have the same account, {account}. Check that both are meant.")
            seen.add(account.number)
    if more := len(seen) - len(warnings):
        warnings.append(f"Payees share {plural(more, 'more account')}.")
    return warnings
