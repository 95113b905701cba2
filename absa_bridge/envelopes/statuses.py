"""A disbursement's statuses. Apart from the tables, so that commands can name them without loading those."""

from enum import StrEnum
from typing import Literal, get_args

from absa_bridge.ledger.statuses import Status as PaymentStatus


class State(StrEnum):
    """What the ledger stores for a disbursement."""

    UNRESOLVED = "unresolved"
    RESOLVED = "resolved"
    UNPAYABLE = "unpayable"
    SENDING = "sending"
    UNKNOWN = "unknown"
    DISBURSED = "disbursed"
    CANCELLED = "cancelled"


Status = Literal["unresolved", "resolved", "unpayable", "sending", "unknown", "disbursed", PaymentStatus]
"""Once it is an EFT, it has the EFT's."""
STATUSES: tuple[Status, ...] = get_args(Status)
