"""What the archive's note says of a payout that a restored ledger may have forgotten."""

from datetime import datetime, timedelta

from absa_bridge.ledger.archive import Archive, Damaged
from absa_bridge.payouts.call_journal import Note, read_note, values_sha256
from absa_bridge.payouts.tables import Payout

# A day less than the bank's 7, for clocks that differ.
KEY_IS_REMEMBERED = timedelta(days=6)


def reason_to_withhold(note: Note, payout: Payout, now: datetime) -> str | None:
    """Why an attempt could pay twice, or be answered with another payout's id."""
    if note.recorded:
        word = note.recorded.replace("_", " ")
        return f"The archive says that an operator recorded it as {word}, which the ledger does not know."
    tried = f"The archive says that this id was first tried at {note.since:%Y-%m-%d %H:%M}"
    if note.values_sha256 != values_sha256(payout):
        return f"{tried}, with other values."
    if now - note.since >= KEY_IS_REMEMBERED:
        return f"{tried}, and the bank may have forgotten its key."
    return None


def may_have_been_paid(archive: Archive, key: str, payout: Payout) -> bool:
    """By an attempt that went unanswered, or by anything that the ledger has lost."""
    if payout.unanswered or payout.withheld:
        return True
    try:
        note = read_note(archive, key)
    except (Damaged, OSError):
        return True
    return note is not None and (note.attempts > payout.attempts or note.recorded != payout.recorded)
