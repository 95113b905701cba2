"""The item for an answer that is overdue. It comes with time alone."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, func, select

from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.settings.model import Settings
from absa_bridge.verification.rules import EnquiryStatus
from absa_bridge.verification.store import counted
from absa_bridge.verification.tables import enquiries

OVERDUE = "verification_overdue"


def overdue_answers(settings: Settings, conn: Connection, now: datetime) -> Iterator[Item]:
    """One for each set."""
    waiting = select(func.count(), func.min(enquiries.c.changed_at)).group_by(enquiries.c.set_pk)
    for name, profile in settings.profiles.items():
        if profile.verification is None:
            continue
        late = waiting.where(
            enquiries.c.status == EnquiryStatus.ACCEPTED,
            enquiries.c.profile == name,
            enquiries.c.changed_at <= now - profile.verification.answer_within,
        )
        for count, since, set_pk in conn.execute(late.add_columns(enquiries.c.set_pk)).all():
            text = (
                f"The bank has not answered {counted(count)} that it accepted at {since:%Y-%m-%d %H:%M}. "
                "Ask it, or ask again under new ids. Payments to those accounts wait."
            )
            yield Item(item_id(OVERDUE, name, set_pk, since), OVERDUE, text, name, count=count)
