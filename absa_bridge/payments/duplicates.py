"""When one of two look-alike payments waits for a person. The rules need no database."""

import datetime as dt
from typing import NamedTuple


class Timing(NamedTuple):
    """When a payment came, was asked for and went."""

    received_at: dt.datetime
    date: dt.date | None = None
    sent_at: dt.datetime | None = None
    """None until the bank has accepted it, since an unanswered file may be rolled back and go again."""
    action_date: dt.date | None = None
    """The day that the bank was given. A debit order's can be days after it was sent."""

    def leaves(self, today: dt.date) -> dt.date:
        return self.action_date or max(self.date or today, today)


def is_duplicate(payment: Timing, other: Timing, now: dt.datetime, days: int) -> bool:
    """The other is unsent or recent, and the two are not dated payments that leave well apart."""
    if not days:
        return False
    today, window = now.date(), dt.timedelta(days)
    if payment.date and other.date and abs(payment.leaves(today) - other.leaves(today)) > window:
        return False
    if other.sent_at is None:
        return True
    start_of_action_date = dt.datetime.combine(other.leaves(today), dt.time.min, now.tzinfo)
    return max(other.received_at, other.sent_at, start_of_action_date) >= now - window


def is_imported_again(payment: Timing, other: Timing, now: dt.datetime, days: int) -> bool:
    """For one payee and one layout, where the same date is the same month's pay however long after."""
    return (payment.date is not None and payment.date == other.date) or is_duplicate(
        payment, other, now, days
    )


def is_replaced(payment: Timing, later: Timing, now: dt.datetime, days: int) -> bool:
    """A rejected payment is often entered again under a new id, and a retry pays twice however long after.

    Dated payments that came in one file, as three months' rent does, cannot replace one another.
    """
    if payment.date and later.date and later.received_at == payment.received_at:
        return is_duplicate(payment, later, now, days)
    return days > 0


def is_replaced_by_import(payment: Timing, later: Timing, now: dt.datetime, days: int) -> bool:
    """For one payee and one layout. One that leaves well after the retry is the next month's."""
    today = now.date()
    return days > 0 and later.leaves(today) <= payment.leaves(today) + dt.timedelta(days)
