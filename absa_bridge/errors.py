"""One flat family of errors. Each one's text is fit to show to an operator as it is."""

import errno
from collections.abc import Sequence

from absa_bridge.remedies import Action

DEBUG_VARIABLE = "ABSA_BRIDGE_DEBUG"
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
MAKE_ROOM = "Free some space, or raise the quota, and try again."


class BridgeError(Exception):
    """Something failed or was refused. Commands print it and exit with 1."""

    code = "failed"
    """Says which refusal it is, to tests and programs. The wording is for people, and may change."""

    def __init__(self, text: str, *, code: str | None = None, actions: Sequence[Action] = ()) -> None:
        super().__init__(text)
        self.code = code or self.code
        self.actions = actions


class InvalidInput(BridgeError):
    """Settings, a payment file or a request is wrong. Nothing of it was stored."""

    code = "invalid"


class Conflict(InvalidInput):
    """An id is known already, with other content."""

    code = "conflict"


class NotFound(BridgeError):
    """Nothing has the id that was asked for."""

    code = "not_found"


class Refused(BridgeError):
    """The ledger's state does not allow what was asked."""

    code = "refused"


class Forbidden(BridgeError):
    """The actor lacks the right."""

    code = "forbidden"


class Unavailable(BridgeError):
    """The database or the archive cannot be used just now. The same call may work later."""

    code = "unavailable"


def naming_a_full_disk(error: Exception) -> Exception:
    """The same error, unless it is the system's way of saying that there is no room."""
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        what = f"{error.filename} cannot be written" if error.filename else "A file cannot be written"
        return Unavailable(f"{what}: the disk is full ({error.strerror}). {MAKE_ROOM}", code="disk_full")
    return error


def describe(error: Exception) -> str:
    """Any error as an operator should see it, with no traceback."""
    error = naming_a_full_disk(error)
    if isinstance(error, BridgeError):
        return "\n".join([str(error), *(f"  {one.label}: {one.command}" for one in error.actions)])
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[:80]!r} has bytes that are not UTF-8 text. Check the terminal's encoding."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    return f"Unexpected {type(error).__name__}: {error}. Set {DEBUG_VARIABLE}=1 to see where, and report it."
