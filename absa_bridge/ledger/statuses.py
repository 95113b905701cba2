"""Statuses and states. Apart from the tables, so that commands can name them without loading those."""

from enum import StrEnum
from typing import Literal, get_args

Status = Literal["pending", "held", "submitted", "accepted", "settled", "rejected", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)


class FileState(StrEnum):
    """Ours are `sent` or `adopted`. The bank's go from `received` to one of the rest."""

    SENT = "sent"
    ADOPTED = "adopted"
    RECEIVED = "received"
    APPLIED = "applied"
    REPEATED = "repeated"
    """Reported for a file that was applied before, and never stored."""
    STRAY = "stray"
    """It answers nothing that this ledger sent."""
    REFUSED = "refused"
    """It is for another client or mode."""
    FAULTY = "faulty"


class FetchState(StrEnum):
    """Of a file that an inbox still lists."""

    ARCHIVED = "archived"
    UNDELETABLE = "undeletable"
    """Archived, and the server refused to remove it."""
    OTHER_PROFILE = "other_profile"
    """Archived for another profile that shares the inbox, and left for that one to remove."""
    PACKED = "packed"
    """Archived, but we cannot look inside it to tell whether it is whole."""
    UNFINISHED = "unfinished"
    UNREADABLE = "unreadable"


class TransmissionState(StrEnum):
    """In flight while `built`, `uploaded` or `sent`."""

    BUILT = "built"
    UPLOADED = "uploaded"
    SENT = "sent"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    VOID = "void"
    """It never reached the bank."""
    LOST = "lost"
    """An operator gave it up."""


class SetState(StrEnum):
    PLANNED = "planned"
    """It is in a file that is being recorded. Its payments are still pending, and the file cannot leave."""
    SUBMITTED = "submitted"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    VOID = "void"
    """Its whole file was rejected, void or lost."""
    UNANSWERED = "unanswered"


SETS_IN_FLIGHT = (SetState.PLANNED, SetState.SUBMITTED)
