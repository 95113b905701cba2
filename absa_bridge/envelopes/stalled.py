"""Envelopes that are due while nothing runs their jobs."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta

from sqlalchemy import Connection, select

from absa_bridge.envelopes.tables import envelopes, steps
from absa_bridge.envelopes.wording import NAMED, some
from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.ledger.job_runs import last_run
from absa_bridge.settings.model import Settings

KIND = "envelope_stalled"
HEARTBEAT = "envelopes"
HEARTBEAT_EVERY = timedelta(minutes=10)
PATIENCE = timedelta(hours=2)


def stalled_items(settings: Settings, conn: Connection, now: datetime) -> Iterator[Item]:
    if settings.envelopes and not settings.celery:
        return
    with_work = select(steps.c.envelope_pk).where(steps.c.ended_at.is_(None))
    due = select(envelopes).where(envelopes.c.pk.in_(with_work), envelopes.c.date <= now.date())
    waiting = conn.execute(due.order_by(envelopes.c.pk).limit(NAMED + 1)).all()
    if not waiting:
        return
    due_since = min(max(one.created_at, datetime.combine(one.date, time(), now.tzinfo)) for one in waiting)
    since = max(due_since, last_run(conn, HEARTBEAT) or due_since)
    if not settings.envelopes:
        why = (
            "The settings have no `envelopes:`. Put it back, or give each up with "
            "`absa-bridge envelopes cancel ID --reason TEXT`."
        )
    elif now - since >= PATIENCE:
        why = (
            f"The settings leave them to Celery, and no worker has looked since {since:%Y-%m-%d %H:%M}. "
            "Start `absa-bridge beat` and `absa-bridge worker`, or remove `celery:`."
        )
    else:
        return
    text = f"Nothing is paying the envelopes that are due: {some([one.id for one in waiting])}. {why}"
    yield Item(item_id(KIND, since), KIND, text)
