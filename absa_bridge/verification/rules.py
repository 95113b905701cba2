"""An enquiry's statuses, and which answer stands. Pure."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum

from absa_bridge.formats.verification_results import outcome

KEPT_FOR_PAYMENTS = timedelta(hours=2)
"""Before a cut-off. An enquiry's file keeps every other waiting until its REPLY comes."""


class EnquiryStatus(StrEnum):
    PENDING = "pending"
    SUBMITTED = "submitted"
    ACCEPTED = "accepted"
    """The bank has it, and its answer will follow."""
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"
    REJECTED = "rejected"


UNANSWERED = (EnquiryStatus.PENDING, EnquiryStatus.SUBMITTED, EnquiryStatus.ACCEPTED)


def replaces(new: str, old: str | None) -> bool:
    """A real answer replaces an unknown, and a failure any other, so the files' order does not matter."""
    order = ("unknown", "passed", "failed")
    return old is None or order.index(outcome(new)) > order.index(outcome(old))


def is_near_cut_off(now: datetime, cut_offs: Iterable[datetime | None]) -> bool:
    return any(cut_off is not None and cut_off - now <= KEPT_FOR_PAYMENTS for cut_off in cut_offs)
