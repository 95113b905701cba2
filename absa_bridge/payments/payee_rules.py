"""What a payee's earlier payments say about a new one. The rules need no database."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple

from absa_bridge.formats.banks import masked_account
from absa_bridge.formats.codes import OUT_OF_SEQUENCE, OWN_ACCOUNT_CODES, REFUSED_ACCOUNT_CODES
from absa_bridge.money import rand

RECENT = 12
"""How many of a payee's last paid, and last rejected, payments are looked at."""


class Account(NamedTuple):
    branch_code: str
    number: str
    """Without leading zeros."""

    def __str__(self) -> str:
        return masked_account(self.branch_code, self.number)


class Earlier(NamedTuple):
    """A payment that the bank has answered. Lists of them have the newest first."""

    pk: int
    request_pk: int
    account: Account
    cents: int
    day: dt.date
    reason_source: str | None = None
    reason_code: str | None = None
    reason_text: str | None = None

    @property
    def account_was_refused(self) -> bool:
        if self.reason_source == "output":
            return self.reason_code in REFUSED_ACCOUNT_CODES
        return self.reason_code not in (OUT_OF_SEQUENCE, *OWN_ACCOUNT_CODES)


def changed_account(account: Account, paid: Sequence[Earlier], today: dt.date) -> str | None:
    """Pay that is split over two accounts is no change, if the last request paid both."""
    if not paid or any(one.account == account for one in paid if one.request_pk == paid[0].request_pk):
        return None
    old, first = paid[0].account, paid[0]
    for one in paid:
        if one.account != old:
            break
        first = one
    since = f"{first.day:%B}" if (today - first.day).days < 300 else f"{first.day:%B %Y}"
    if first is paid[-1] and len(paid) == RECENT:
        since += " or earlier"
    hidden = ", which differs in its other digits" if str(old) == str(account) else ""
    return f"{old} since {since}, now {account}{hidden}"


def refused_account(account: Account, paid: Sequence[Earlier], rejected: Sequence[Earlier]) -> str | None:
    """A later payment that reached the account shows that it works again."""
    for one in rejected:
        if one.account == account and one.account_was_refused:
            if any(later.account == account and later.pk > one.pk for later in paid):
                return None
            return f"the bank refused {account} for the payment of {one.day} ({one.reason_text})"
    return None


def unusual_amount(cents: int, paid: Sequence[Earlier], multiple: int) -> str | None:
    largest = max((one.cents for one in paid), default=0)
    if not (multiple and largest) or cents <= multiple * largest:
        return None
    return f"{rand(cents)} is more than {multiple} times the recent largest, {rand(largest)}"
