"""A payment's statuses. Apart from the tables, so that commands can name them without loading those."""

from typing import Literal, get_args

Status = Literal["pending", "held", "submitted", "accepted", "settled", "rejected", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)
