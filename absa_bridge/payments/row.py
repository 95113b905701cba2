"""One checked payment, as every way in hands it to the queue."""

import datetime as dt
from typing import NamedTuple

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
