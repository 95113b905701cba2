"""A disbursement's statuses. Apart from the tables, so that commands can name them without loading those."""

from typing import Literal, get_args

from absa_bridge.ledger.statuses import Status as PaymentStatus

Status = Literal["unresolved", "resolved", "unpayable", "sending", "unknown", "disbursed", PaymentStatus]
"""Once it is an EFT, it has the EFT's."""
STATUSES: tuple[Status, ...] = get_args(Status)
