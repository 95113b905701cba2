"""Reading payouts, and what follows from a payout's row."""

from collections.abc import Generator
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Executable, func, select

from absa_bridge.errors import NotFound
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.money import iso_amount
from absa_bridge.payments.fields import BadValue, identifier
from absa_bridge.payouts.tables import IS_OPEN, Payout, Status, payouts
from absa_bridge.text import mask

SEND_WITHIN = timedelta(hours=24)
BANK_REF_LENGTH = 200
VALUES = ("iban", "amount_cents", "currency", "reference")
"""What the caller gives, beside the id."""


def is_bank_ref(text: str) -> bool:
    return 0 < len(text) <= BANK_REF_LENGTH and text.isprintable()


def will_go(payout: Payout, now: datetime) -> bool:
    """Whether a run would try it now, if it is approved."""
    stopped = payout.recorded or payout.withheld or payout.held or now >= runs_out_at(payout)
    return payout.status == Status.PENDING and not stopped


def runs_out_at(payout: Payout) -> datetime:
    return (payout.released_at or payout.created_at) + SEND_WITHIN


def in_time(now: datetime) -> ColumnElement[bool]:
    return func.coalesce(payouts.c.released_at, payouts.c.created_at) > now - SEND_WITHIN


def find(conn: Connection, id: str) -> Payout:
    """By the id as its owner spells it, which was cleaned when it came in."""
    payout = None
    with suppress(BadValue):
        payout = first_row(conn, Payout, select(payouts).where(payouts.c.id == identifier(id)))
    if payout is None:
        raise no_such_payout(id)
    return payout


def no_such_payout(id: str) -> NotFound:
    return NotFound(f"There is no payout {id!r}.", code="no_such_payout")


def list_payouts(conn: Connection, status: str | None = None) -> Generator[Payout, None, None]:
    query = select(payouts).order_by(payouts.c.pk)
    if status:
        query = query.where(payouts.c.status == status)
    return stream(conn, query)


def newest(
    conn: Connection, only_open: bool, request: int | None, before: int | None, limit: int
) -> list[Payout]:
    query = select(payouts).where(payouts.c.pk < (before or 2**62)).order_by(payouts.c.pk.desc())
    if request:
        query = query.filter_by(request_number=request)
    return all_rows(conn, Payout, (query.where(IS_OPEN) if only_open else query).limit(limit))


def due_totals(conn: Connection, now: datetime) -> dict[str, tuple[int, int]]:
    """The count and total, by currency, of those for which `will_go` is true."""
    sums = select(payouts.c.currency, func.count(), total(payouts.c.amount_cents))
    sums = sums.where(IS_OPEN, in_time(now)).filter_by(held=None, withheld=None)
    return {
        currency: (count, cents) for currency, count, cents in conn.execute(sums.group_by(payouts.c.currency))
    }


def stream(conn: Connection, query: Executable) -> Generator[Payout, None, None]:
    """The rows of a `select(payouts)`, a page in memory at a time. Close it to stop early."""
    with conn.execute(query.execution_options(yield_per=1000)) as found:
        yield from map(Payout._make, found)


def as_json(payout: Payout) -> Json:
    return {
        "id": payout.id,
        **{name: getattr(payout, name) for name in VALUES},
        "status": payout.status,
        "bank_ref": payout.bank_ref,
        "created_at": payout.created_at.isoformat(),
        "sent_at": payout.sent_at and payout.sent_at.isoformat(),
        "attempts": payout.attempts,
        "unanswered": payout.unanswered > 0,
        "last_error": payout.last_error,
        "recorded": payout.recorded,
        "request": payout.request_number,
        "held": payout.held,
        "cancelled": payout.cancelled,
        "released_at": payout.released_at and payout.released_at.isoformat(),
    }


def label(payout: Payout) -> str:
    """For logs and items."""
    return f"Payout {payout.id} ({iso_amount(payout.amount_cents, payout.currency)} to {mask(payout.iban)})"


def standing(payout: Payout, approval: str | None, now: datetime) -> str:
    """The status in a person's words. Programs see only `pending` and `sent`."""
    if payout.status == Status.SENT:
        return "sent"
    if payout.recorded:
        return "cancelled" if payout.cancelled else "not paid"
    if payout.held or payout.withheld:
        return "held"
    if approval == "waiting":
        return "needs approval"
    return "pending" if will_go(payout, now) else "no longer sent"


def remark(payout: Payout) -> str:
    """What a table should say beside the status."""
    if payout.cancelled and payout.status == Status.PENDING:
        return f"Cancelled: {payout.cancelled}"
    if payout.recorded:
        return f"Recorded as {payout.recorded.replace('_', ' ')}."
    if payout.status == Status.SENT:
        return ""
    doubt = "The bank may have paid it." if payout.unanswered else None
    held = payout.held and f"Held. {payout.held}"
    return " ".join(filter(None, [payout.withheld or held or payout.last_error, doubt]))
