"""What waits for approval, by any of the three ways to pay."""

from collections.abc import Iterator
from datetime import date
from itertools import islice

from sqlalchemy import Connection

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.approval import waiting_envelopes
from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.ledger.attention_kinds import APPROVAL_WAITING as KIND
from absa_bridge.ledger.seal_key import KeyUnusable
from absa_bridge.payments.approval.efts import waiting_requests
from absa_bridge.payments.approval.standing import Standing
from absa_bridge.payouts.approval import waiting_payouts
from absa_bridge.text import plural

MOST_ITEMS = 100
"""Of one profile. A program may submit thousands of requests, and each item is an alert."""


def all_waiting(bridge: Bridge, conn: Connection, most: int | None = None) -> list[Standing]:
    """Oldest first. It may stop after the first `most` of each profile."""
    found = [
        *waiting_requests(bridge, conn, most=most),
        *waiting_envelopes(bridge, conn),
        *islice(waiting_payouts(bridge, conn), most),
    ]
    return sorted(found, key=lambda one: one.subject.number)


def waiting_items(bridge: Bridge, conn: Connection, today: date) -> Iterator[Item]:
    """With the day in their ids, approvers are reminded daily, and resolving one quiets it only for a day."""
    by_profile: dict[str | None, list[Standing]] = {}
    try:
        for one in all_waiting(bridge, conn, MOST_ITEMS + 1):
            by_profile.setdefault(one.subject.profile, []).append(one)
    except KeyUnusable:
        # Nothing can be approved without the key, and its loss has an item of its own.
        return
    for profile, found in by_profile.items():
        yield from (_item(one, today) for one in found[:MOST_ITEMS])
        if rest := found[MOST_ITEMS:]:
            text = f"More requests also wait, from number {rest[0].subject.number} on."
            yield Item(item_id(KIND, "rest", profile, today), KIND, text, profile)


def _item(found: Standing, today: date) -> Item:
    subject, approval, needed, waiting = found
    more = max(needed - len(approval.signed_by), 1)
    signed = f" {' and '.join(approval.signed_by)} approved." if approval.signed_by else ""
    noun = "more approver" if signed else "approver"
    text = (
        f"Request {subject.number} ({subject.name}) has {plural(waiting.payments, 'payment')} "
        f"({subject.amount(waiting.cents)}) that cannot leave without {plural(more, noun)}.{signed}"
    )
    return Item(
        item_id(KIND, subject.number, approval.event, approval.signed_by, today),
        KIND,
        text,
        subject.profile,
        waiting.cents if subject.currency == "ZAR" else None,
        subject={"number": subject.number},
        count=waiting.payments,
    )
