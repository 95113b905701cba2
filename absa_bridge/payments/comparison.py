"""How an import differs from the last of its layout: who joined, who left, accounts and the total.

Imports of one layout for one date count as one, so a late addition is part of its month. Cancelled payments
do not count.
"""

import datetime as dt
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, select

from absa_bridge.formats.banks import masked_account
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.rows import first_row, one_row
from absa_bridge.ledger.tables import STRIDE, Request, payments, requests
from absa_bridge.money import rand
from absa_bridge.text import plural

LISTED = 100
PRINTED = 20

_LIVE = payments.c.pk.between(requests.c.pk * STRIDE, requests.c.pk * STRIDE + requests.c.size) & (
    payments.c.status != "cancelled"
)


@dataclass(frozen=True)
class PayeeChange:
    payee: str
    account_name: str
    amount_cents: int
    """In this import or, for one who left, in the last."""
    account: str | None
    """Masked, with its bank."""
    previous_account: str | None


@dataclass
class Changes:
    count: int = 0
    payees: list[PayeeChange] = field(default_factory=list)
    """The first of them, by code."""


@dataclass(frozen=True)
class Comparison:
    layout: str
    previous_request: str
    previous_date: dt.date
    """The date that it asked for, or else the day that it came."""
    count: int
    previous_count: int
    total_cents: int
    previous_total_cents: int
    joined: Changes = field(default_factory=Changes)
    left: Changes = field(default_factory=Changes)
    changed_accounts: Changes = field(default_factory=Changes)

    @property
    def change_cents(self) -> int:
        return self.total_cents - self.previous_total_cents

    def as_json(self) -> dict[str, Any]:
        date = self.previous_date.isoformat()
        return asdict(self) | {"previous_date": date, "change_cents": self.change_cents}


def comparison_lines(found: Mapping[str, Any]) -> list[str]:
    """From a comparison's JSON."""
    change = found["change_cents"]
    trend = f"{'up' if change > 0 else 'down'} {rand(abs(change))}" if change else "no change"
    lines = [
        f"Compared with {found['previous_request']} of {found['previous_date']}:",
        f"  Total: {rand(found['total_cents'])} in {plural(found['count'], 'payment')}, against "
        f"{rand(found['previous_total_cents'])} in {found['previous_count']:,} ({trend}).",
    ]
    for name in ("joined", "left", "changed_accounts"):
        count, printed = found[name]["count"], found[name]["payees"][:PRINTED]
        lines.append(f"  {name.replace('_', ' ').capitalize()}: {count:,}")
        for one in printed:
            old, new = one["previous_account"], one["account"]
            what = f"was {old}, now {new}" if old and new else rand(one["amount_cents"])
            lines.append(f"    {one['payee']} {one['account_name']}, {what}")
            if one.get("verification"):
                lines.append(f"      Verification of {one['verification']}")
        if count > len(printed):
            lines.append(f"    and {count - len(printed):,} more")
    return lines


def compare_with_last(conn: Connection, request_pk: int, listed: int = LISTED) -> Comparison | None:
    """None for a request without a layout, and for the first of its layout."""
    own = first_row(conn, Request, select(requests).where(requests.c.pk == request_pk))
    if own is None or own.layout is None:
        return None
    now = _belonging_with(conn, own)
    earlier = select(requests).where(
        _same_layout(own),
        requests.c.import_pk < own.import_pk,
        ~among(conn, requests.c.pk, now),
        exists().where(_LIVE),
    )
    last = first_row(conn, Request, earlier.order_by(requests.c.import_pk.desc(), requests.c.pk).limit(1))
    if last is None:
        return None
    before = sorted(set(_belonging_with(conn, last)) - set(now))
    figures = select(func.count(), total(payments.c.amount_cents))
    (count, cents), (previous_count, previous_cents) = (
        conn.execute(_of_requests(conn, figures, keys)).one() for keys in (now, before)
    )
    first = one_row(conn, Request, select(requests).where(requests.c.pk == before[0]))
    day = first.date or first.received_at.date()
    result = Comparison(own.layout, first.name, day, count, previous_count, cents, previous_cents)
    for payee, name, cents, previous_cents, *accounts in conn.execute(_differences(conn, now, before)):
        lowest, highest, previous_lowest, previous_highest = accounts
        # A payee with several accounts is shown with the ones that differ.
        new, old = (lowest, previous_lowest) if lowest != previous_lowest else (highest, previous_highest)
        changes = result.changed_accounts if new and old else result.joined if new else result.left
        changes.count += 1
        if len(changes.payees) < listed:
            changes.payees.append(PayeeChange(payee, name, cents or previous_cents, _shown(new), _shown(old)))
    return result


def _shown(account: str | None) -> str | None:
    return account and masked_account(*account.split())


def _same_layout(request: Request) -> ColumnElement[bool]:
    return (requests.c.layout == request.layout) & (requests.c.profile == request.profile)


def _belonging_with(conn: Connection, request: Request) -> list[int]:
    together = requests.c.import_pk == request.import_pk
    if request.date:
        together |= requests.c.date == request.date
    return list(conn.scalars(select(requests.c.pk).where(_same_layout(request), together)))


def _of_requests(
    conn: Connection, wanted: Select[*tuple[Any, ...]], keys: list[int]
) -> Select[*tuple[Any, ...]]:
    return wanted.join_from(requests, payments, _LIVE).where(among(conn, requests.c.pk, keys))


def _differences(conn: Connection, now: list[int], before: list[int]) -> Select[*tuple[Any, ...]]:
    account = payments.c.branch_code + " " + func.ltrim(payments.c.account_number, "0")
    is_new = among(conn, requests.c.pk, now)
    rows = select(
        payments.c.payee,
        payments.c.account_name,
        case((is_new, payments.c.amount_cents)).label("cents"),
        case((~is_new, payments.c.amount_cents)).label("previous_cents"),
        case((is_new, account)).label("new"),
        case((~is_new, account)).label("old"),
    )
    # Not `payee IS NOT NULL`, which would tempt SQLite to read every payee's history through that index.
    both = _of_requests(conn, rows, now + before).where(func.length(payments.c.payee) > 0).subquery()
    ends = [end(side) for side in (both.c.new, both.c.old) for end in (func.min, func.max)]
    sums = total(both.c.cents), total(both.c.previous_cents)
    return (
        select(both.c.payee, func.max(both.c.account_name), *sums, *ends)
        .group_by(both.c.payee)
        .having(ends[0].is_distinct_from(ends[2]) | ends[1].is_distinct_from(ends[3]))
        .order_by(both.c.payee)
    )
