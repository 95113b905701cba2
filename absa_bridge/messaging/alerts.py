"""The `alerts` job: tells one receiver how the open items differ from what it was last told.

A message is recorded after it has gone, so a crash can repeat one and never lose one.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from absa_bridge.actors import SYSTEM, Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.ledger.attention import Item, as_item, folded, open_items
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.ledger.job_health import health_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Attention, JobHealth, items
from absa_bridge.messaging.alert_wording import News, notice_of
from absa_bridge.messaging.apprise_client import Notice, send
from absa_bridge.messaging.digest import send_digest_if_due
from absa_bridge.messaging.tables import Alert, alerts
from absa_bridge.settings.alerts import AlertReceiver
from absa_bridge.settings.types import secret

# A little short of an hour, because cron starts a little early or late.
REMIND_AFTER = timedelta(minutes=59, seconds=30)
LONGEST_PAUSE = timedelta(minutes=10)


def alert_job(receiver: AlertReceiver) -> str:
    return f"alerts {receiver.url_env}"


def send_alerts(bridge: Bridge, receiver: AlertReceiver) -> bool:
    """Returns whether it tried."""
    name = receiver.url_env
    # Found out on a quiet day, and not with the first alert.
    secret(name)
    with bridge.ledger.lock(alert_job(receiver)) as taken:
        if not taken:
            return False
        now = bridge.clock()
        with bridge.ledger.read() as conn:
            told = {one.item: one for one in all_rows(conn, Alert, select(alerts).filter_by(receiver=name))}
            news = _news(conn, receiver, told, now)
            paused = _is_paused(health_of(conn, alert_job(receiver)), now)
        # Before the try, so that an item that closes while the receiver is down is still told of.
        if fresh := [Alert(name, item.id)._asdict() for item in news.opened if item.id not in told]:
            with bridge.ledger.write(SYSTEM) as tx:
                tx.execute(insert(alerts), fresh)
        if paused:
            return False
        if any(news):
            send(name, notice_of(News(*map(folded, news)), bridge.settings.console_url))
            _record(bridge, name, news)
        send_digest_if_due(bridge, receiver)
    return True


def send_test_alerts(bridge: Bridge, actor: Actor) -> dict[str, str | None]:
    """The operation `alerts test`. Gives each receiver's variable, with why it failed if it did."""
    actor.require(Right.OPERATE)
    actor.require_profile(None)
    if not bridge.settings.alerts:
        raise InvalidInput(
            "The settings have no alerts. Add `alerts: [{url_env: TREASURY_ALERTS}]`.", code="no_alerts"
        )
    failures: dict[str, str | None] = {}
    for receiver in bridge.settings.alerts:
        takes = "critical items" if receiver.severity == "critical" else "warnings and critical items"
        body = f"Alerts from absa-bridge reach you. You will hear of {takes}. There is nothing to do."
        try:
            send(receiver.url_env, Notice("Test alert", body, "info"))
            failures[receiver.url_env] = None
        except BridgeError as error:
            failures[receiver.url_env] = str(error)
    return failures


def _news(conn: Connection, receiver: AlertReceiver, told: dict[str, Alert], now: datetime) -> News:
    opened, critical = [], []
    remind = False
    found = open_items(conn)
    for item in found:
        is_critical = item.severity == Severity.CRITICAL
        last = told.get(item.id)
        if last is None and not is_critical and receiver.severity == "critical":
            continue
        if last is None or last.sent_at is None or (is_critical and last.severity != Severity.CRITICAL):
            opened.append(item)
        elif is_critical:
            critical.append(item)
            # A clock that was set back must not silence it.
            remind |= not timedelta(0) <= now - last.sent_at < REMIND_AFTER
    gone = told.keys() - {item.id for item in found}
    # All the critical ones share a reminder, or each would keep an hour of its own.
    return News(opened, critical if remind else [], _closed(conn, receiver, gone) if gone else [])


def _closed(conn: Connection, receiver: AlertReceiver, ids: set[str]) -> Sequence[Item]:
    told = (
        select(items).join(alerts, alerts.c.item == items.c.id).where(alerts.c.receiver == receiver.url_env)
    )
    return [as_item(row) for row in all_rows(conn, Attention, told.order_by(items.c.id)) if row.id in ids]


def _is_paused(health: JobHealth, now: datetime) -> bool:
    """The pause doubles, because a mail that one address refuses reaches the others at every try."""
    if health.failing_since is None or health.failed_at is None:
        return False
    pause = min(health.failed_at - health.failing_since, LONGEST_PAUSE)
    return timedelta(0) <= now - health.failed_at < pause


def _record(bridge: Bridge, receiver: str, news: News) -> None:
    row = (alerts.c.receiver == receiver) & (alerts.c.item == bindparam("id"))
    with bridge.ledger.write(SYSTEM) as tx:
        if sent := [*news.opened, *news.still_open]:
            values = [{"id": item.id, "severity": item.severity, "sent_at": tx.now} for item in sent]
            tx.execute(update(alerts).where(row), values)
        if news.closed:
            tx.execute(delete(alerts).where(row), [{"id": item.id} for item in news.closed])
