"""The daily digest: what went yesterday, what is due today, and what is open."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import cache, partial

from sqlalchemy import Connection, func, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.departure import departure
from absa_bridge.ledger.attention import folded, open_items
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.job_runs import last_run, mark_run
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.statuses import SetState
from absa_bridge.ledger.tables import STRIDE, contras, payments, requests, sets, transmissions
from absa_bridge.messaging.alert_wording import paragraphs
from absa_bridge.messaging.apprise_client import Notice, send
from absa_bridge.money import rand
from absa_bridge.settings.alerts import AlertReceiver
from absa_bridge.text import KIND_NOUNS, plural

Figure = tuple[str, str, str, int, int]
"""Profile, kind, state, count and cents."""


def send_digest_if_due(bridge: Bridge, receiver: AlertReceiver) -> None:
    now, job = bridge.clock(), f"digest {receiver.url_env}"
    if receiver.digest is None or now.time() < receiver.digest:
        return
    with bridge.ledger.read() as conn:
        last = last_run(conn, job)
        if last and last.date() == now.date():
            return
        notice = _digest(bridge, conn, now)
    send(receiver.url_env, notice)
    with bridge.ledger.write(SYSTEM) as tx:
        mark_run(tx, job, now)


def _digest(bridge: Bridge, conn: Connection, now: datetime) -> Notice:
    today = now.date()
    found = sorted(folded(open_items(conn)), key=lambda item: item.severity != Severity.CRITICAL)
    listed = paragraphs([(item.severity.upper(), item) for item in found], bridge.settings.console_url)
    parts = [
        _section("Went yesterday", _sent(conn, today - timedelta(days=1))),
        _section("Due today", [*_sent(conn, today), *_due(bridge, conn, now)]),
        f"Open: {plural(len(found), 'item')}.\n\n{listed}" if found else "Nothing needs attention.",
    ]
    return Notice(f"Payments digest for {today:%a} {today}", "\n\n".join(parts), "info")


def _section(heading: str, figures: Iterable[Figure]) -> str:
    counts: Counter[tuple[str, str, str]] = Counter()
    cents = counts.copy()
    for profile, kind, state, count, amount in figures:
        counts[profile, kind, state] += count
        cents[profile, kind, state] += amount
    lines = [
        f"{profile}: {plural(count, KIND_NOUNS[kind])} ({rand(cents[profile, kind, state])}) {state}"
        for (profile, kind, state), count in sorted(counts.items())
    ]
    return "\n".join([f"{heading}:", *lines]) if lines else f"{heading}: nothing."


def _sent(conn: Connection, day: date) -> list[Figure]:
    """Without rejected sets, whose payments went again or wait."""
    group = (transmissions.c.profile, sets.c.kind, sets.c.state, transmissions.c.sent_at.is_(None))
    statement = (
        select(*group, total(contras.c.payments), total(contras.c.amount_cents))
        .select_from(transmissions.join(sets).join(contras))
        .where(transmissions.c.date == day, sets.c.state != SetState.PLANNED)
        .where((sets.c.state == SetState.ACCEPTED) | transmissions.c.ended_at.is_(None))
        .group_by(*group)
    )
    figures = []
    for profile, kind, state, unsent, count, cents in conn.execute(statement):
        waiting = "in a file that has not reached the bank" if unsent else "sent, and not yet answered"
        figures.append((profile, kind, "accepted" if state == SetState.ACCEPTED else waiting, count, cents))
    return figures


def _due(bridge: Bridge, conn: Connection, now: datetime) -> list[Figure]:
    first_chance = cache(partial(departure, bridge, since=now.replace(hour=0, minute=0)))
    group = (requests.c.profile, requests.c.kind, func.coalesce(payments.c.not_before, requests.c.date))
    own = payments.c.pk.between(requests.c.pk * STRIDE, (requests.c.pk + 1) * STRIDE - 1)
    figures = []
    for status, state in (("pending", "still to go"), ("held", "held")):
        statement = (
            select(*group, func.count(), total(payments.c.amount_cents))
            .join_from(requests, payments, own)
            .where(has_any(status), payments.c.status == status)
            .group_by(*group)
        )
        for profile, kind, asked, count, cents in conn.execute(statement):
            if (leaving := first_chance(profile, kind, asked)) and leaving.day == now.date():
                figures.append((profile, kind, state, count, cents))
    return figures
