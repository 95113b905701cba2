"""What approval needs to know of a request, whichever way it is paid."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Table, func, insert, select

from absa_bridge.ledger.columns import total
from absa_bridge.ledger.key_ranges import Span, spans_of
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import decimals_of, iso_amount, money
from absa_bridge.payments.approval.rules import Scope
from absa_bridge.payments.tables import NEXT_NUMBER, OtherRequest, other_requests

EVERY_KEY: Span = (1, 2**62)


class Part(NamedTuple):
    """Some of a request's payments."""

    spans: Sequence[Span] = ()
    payments: int = 0
    cents: int = 0


@dataclass(frozen=True)
class Subject:
    """Each way to pay has a subclass. Its payments are rows of one table, and are named by their keys."""

    number: int
    name: str
    scope: Scope
    currency: str
    received_at: datetime
    table: Table
    belongs: ColumnElement[bool]
    span: Span = EVERY_KEY

    @property
    def kind(self) -> str:
        return self.scope.kind

    @property
    def profile(self) -> str | None:
        return self.scope.profile

    @property
    def decimals(self) -> int:
        return decimals_of(self.currency) if self.kind == "payout" else 2

    def amount(self, cents: int) -> str:
        counts_hundredths = self.kind != "payout" or self.currency == "ZAR"
        return (money if counts_hundredths else iso_amount)(cents, self.currency)

    def whole(self, conn: Connection) -> Part:
        counting = select(func.count(), total(self.table.c.amount_cents)).where(self.belongs)
        return Part([self.span], *conn.execute(counting).one())

    def unsent(self, conn: Connection, spans: Sequence[Span]) -> Part:
        """Those in these spans that could still leave. Held ones count, since a release asks no approver."""
        key: Column[int] = self.table.c.pk
        figures = select(func.count(), total(self.table.c.amount_cents), func.min(key), func.max(key))
        found: list[Span] = []
        count = cents = 0
        for span in spans:
            chosen = self.within(span) & self.is_unsent()
            number, amount, first, last = conn.execute(figures.where(chosen)).one()
            if number and last - first + 1 == number:
                found.append((first, last))
            elif number:
                found += spans_of(conn.scalars(select(key).where(chosen).order_by(key)))
            count, cents = count + number, cents + amount
        return Part(found, count, cents)

    def within(self, span: Span) -> ColumnElement[bool]:
        return self.belongs & self.table.c.pk.between(*span)

    def is_unsent(self) -> ColumnElement[bool]:
        raise NotImplementedError

    def seal(self, conn: Connection) -> str | None:
        """Of the request as a whole. None where each payment has its own, which covers its key."""
        return None

    def is_ready(self, conn: Connection) -> bool:
        """Whether it is known yet who would be paid."""
        return True

    def submitted_by(self, conn: Connection) -> str | None:
        name: str | None = conn.scalar(select(other_requests.c.submitted_by).filter_by(number=self.number))
        return name

    def shown(self, row: Json) -> Json:
        """A row of its table, for an approver: `id`, `name`, `account`, `reference` and `status`."""
        raise NotImplementedError

    def is_intact(self, tx: Transaction, part: Part) -> bool:
        """Whether these rows are as they were sealed, so that the approver saw what would leave."""
        raise NotImplementedError

    def cancel(self, tx: Transaction, part: Part, reason: str) -> None:
        raise NotImplementedError

    def on_approval(self, tx: Transaction, part: Part) -> None:
        """For a way to pay that has more to do than to go."""


def number_request(
    tx: Transaction, kind: str, name: str, currency: str, envelope_pk: int | None = None
) -> OtherRequest:
    """Gives an envelope, or new payouts, a place among the requests."""
    values = {"kind": kind, "name": name, "currency": currency, "envelope_pk": envelope_pk}
    adding = insert(other_requests).values(number=NEXT_NUMBER, submitted_by=tx.actor.name, received_at=tx.now)
    return one_row(tx.conn, OtherRequest, adding.returning(other_requests), values)
