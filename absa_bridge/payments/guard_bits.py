"""Which guard holds a payment, and which a person has overruled."""

from enum import IntEnum

from sqlalchemy import (
    ColumnElement,
    bindparam,
)

from absa_bridge.ledger.tables import payments


class Guard(IntEnum):
    """Bits of a payment's `guard` and `cleared`. They are stored, so they never change."""

    DUPLICATE = 1
    STALE = 2
    STOPPED_ACCOUNT = 4
    PAYMENT_LIMIT = 8
    DAILY_LIMIT = 16
    DOUBTFUL_FILE = 32
    CHANGED_ACCOUNT = 64
    REFUSED_ACCOUNT = 128
    UNUSUAL_AMOUNT = 256
    UNVERIFIED_ACCOUNT = 512


def open_to(guard: Guard) -> ColumnElement[bool]:
    """Pending payments in the span `first` to `last` that this guard may still hold."""
    pending = payments.c.pk.between(bindparam("first"), bindparam("last")) & (payments.c.status == "pending")
    if guard is Guard.STOPPED_ACCOUNT:
        # Only its removal lifts a stop, so an earlier release cannot excuse a later one.
        return pending
    return pending & (payments.c.cleared.bitwise_and(guard.value) == 0)
