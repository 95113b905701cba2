"""How far each receiver of events has got, and what each receiver of alerts has been told."""

import datetime as dt
from typing import Annotated, NamedTuple

from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.ledger.declarations import Big, column, table


class Cursor(NamedTuple):
    """The receiver has all that comes before `event` in the audit trail, and `place` messages of it.

    For a Kafka partition that we read, `event` is the next offset.
    """

    receiver: Annotated[str, column(primary_key=True)]
    event: Big = 1
    place: int = 0
    failures: int = 0
    failing_since: dt.datetime | None = None
    failed_at: dt.datetime | None = None
    # A rehearsal's clock stands still, and its pauses must end too.
    failed_at_real: dt.datetime | None = None


cursors = table("cursors", Cursor)


class Alert(NamedTuple):
    """Kept from when the item is first due to the receiver until the receiver has heard that it closed."""

    receiver: Annotated[str, column(primary_key=True)]
    item: Annotated[str, column(primary_key=True)]
    # Of the last message about it. Both are null until one has gone.
    severity: Severity | None = None
    sent_at: dt.datetime | None = None


alerts = table("alerts", Alert)
