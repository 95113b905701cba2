"""Checked payments, as every way in hands them to the queue."""

import datetime as dt
from collections.abc import Sequence
from typing import NamedTuple, Self

from absa_bridge.formats.common import Kind


class PaymentRow(NamedTuple):
    row: int
    id: str
    kind: Kind
    account_name: str
    """As given, trimmed, with spaces for control characters."""
    bank_name: str
    branch_code: str
    account_number: str
    account_type: int
    amount_cents: int
    reference: str
    """As written to the bank."""
    date: dt.date | None
    request: str | None
    from_account: str | None
    profile: str | None
    payee: str | None = None
    ledger_code: str | None = None
    id_number: str | None = None


class PaymentColumns(NamedTuple):
    """Many of `PaymentRow`, by field. Whole columns are checked and stored much faster than rows."""

    row: Sequence[int]
    id: Sequence[str]
    kind: Sequence[Kind]
    account_name: Sequence[str]
    bank_name: Sequence[str]
    branch_code: Sequence[str]
    account_number: Sequence[str]
    account_type: Sequence[int]
    amount_cents: Sequence[int]
    reference: Sequence[str]
    date: Sequence[dt.date | None]
    request: Sequence[str | None]
    from_account: Sequence[str | None]
    profile: Sequence[str | None]
    payee: Sequence[str | None]
    ledger_code: Sequence[str | None]
    id_number: Sequence[str | None]

    @classmethod
    def of(cls, rows: Sequence[PaymentRow]) -> Self:
        return cls._make(zip(*rows, strict=True) if rows else [()] * len(cls._fields))

    def rows(self) -> list[PaymentRow]:
        return list(map(PaymentRow._make, zip(*self, strict=True)))

    def only(self, indexes: Sequence[int]) -> "PaymentColumns":
        return PaymentColumns._make([column[at] for at in indexes] for column in self)
