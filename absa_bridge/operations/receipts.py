"""The money that NotifyMe files told of.

A receipt belongs to the profiles that have its account. Any other belongs to none.
"""

import datetime as dt
from collections.abc import Iterator
from typing import Any, NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.receipts.queries import Wanted, page_of_receipts, receipt_json
from absa_bridge.text import printable

PAGE = 1000


class ReceiptPage(NamedTuple):
    listed: list[dict[str, Any]]
    next_after: str | None
    """Where the next page starts, if there is one."""


def list_receipts(
    bridge: Bridge,
    actor: Actor,
    *,
    first_day: dt.date | None = None,
    last_day: dt.date | None = None,
    account: str | None = None,
    search: str | None = None,
    after: str | None = None,
    limit: int = PAGE,
    newest_first: bool = False,
) -> ReceiptPage:
    """`search` is part of a reference, in any letter case."""
    actor.require(Right.READ)
    accounts = {printable(account).replace(" ", "").lstrip("0")} if account else None
    if actor.profiles is not None:
        profiles = [bridge.settings.profiles[name] for name in visible_profiles(bridge, actor)]
        own = {one.account_number.lstrip("0") for profile in profiles for one in profile.accounts.values()}
        accounts = own & (accounts or own)
    wanted = Wanted(accounts, first_day, last_day, search and printable(search), newest_first)
    with bridge.ledger.read() as conn:
        rows = page_of_receipts(conn, wanted, after and printable(after), limit + 1)
    return ReceiptPage(list(map(receipt_json, rows[:limit])), rows[limit - 1].id if rows[limit:] else None)


def all_receipts(bridge: Bridge, actor: Actor, **filters: Any) -> Iterator[dict[str, Any]]:
    """With the filters of `list_receipts`, a page in memory at a time."""
    page = list_receipts(bridge, actor, **filters)
    yield from page.listed
    while page.next_after:
        page = list_receipts(bridge, actor, after=page.next_after, **filters)
        yield from page.listed
