"""Attention for money that is due and is not going: before its cut-off, and after it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

from sqlalchemy import Connection

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.counters import clock_is_behind, read_counter
from absa_bridge.exchange.departure import departure
from absa_bridge.exchange.restored import forgotten
from absa_bridge.exchange.verified_payments import awaits_verification
from absa_bridge.exchange.waiting import Waiting, describe, sum_of
from absa_bridge.ledger.attention import Item, item_id
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.ledger.job_health import exchange_job, failing_jobs, health_of
from absa_bridge.ledger.job_runs import LAST_RUN, last_run
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.seal_key import KeyUnusable
from absa_bridge.ledger.statuses import TransmissionState
from absa_bridge.ledger.tables import GRACE
from absa_bridge.payments.approval.efts import waiting_requests

BANK_UNREACHABLE = "bank_unreachable"
# By the error's code: the item's kind, and the cause.
_KEY_FAULTS: dict[str | None, tuple[str, str]] = {
    "seal_key": ("seal_key_unusable", "The seal key cannot be used."),
    "pgp_keys": ("pgp_key_unusable", "A PGP key cannot be used."),
}
EXCHANGE_FAILING = (BANK_UNREACHABLE, *(kind for kind, _ in _KEY_FAULTS.values()))
KINDS = (*EXCHANGE_FAILING, "job_failing", "cut_off_near", "unsent", "not_running")
WITHOUT_A_RUN = timedelta(hours=2)
# Waiting cures neither, and repeated logins can get the account locked.
AT_ONCE = ("login_refused", "host_key_changed")
_SERVICES = {"eft": "EFTs", "debit_order": "Debit orders"}


def delay_items(bridge: Bridge, conn: Connection, now: datetime, waiting: Sequence[Waiting]) -> list[Item]:
    due = [one for one in waiting if one.is_due(now)]
    return [
        *_failing_jobs(bridge, conn, now, due),
        *_cut_offs(bridge, conn, now, due),
        *_not_running(bridge, conn, now, due),
    ]


def _about(conn: Connection, item: Item, groups: Sequence[Waiting]) -> Item:
    """Puts the payments in place of the first `{}` of the text, and gives the item their figures."""
    payments, names = describe(conn, groups)
    count, cents = sum_of(groups)
    cut_off = min(one.cut_off for one in groups).isoformat()
    subject = {**item.subject, "requests": names, "cut_off": cut_off}
    text = item.text.replace("{}", payments, 1)
    return replace(item, text=text, subject=subject, count=count, amount_cents=cents)


def _moment(moment: datetime) -> str:
    return f"{moment:%a %Y-%m-%d %H:%M}"


def _failing_jobs(bridge: Bridge, conn: Connection, now: datetime, due: Sequence[Waiting]) -> Iterator[Item]:
    profiles = {exchange_job(name): name for name in bridge.settings.profiles}
    for job in failing_jobs(conn, bridge.settings.profiles):
        assert job.failing_since
        if now - job.failing_since < bridge.settings.attention.failing_for and job.error_code not in AT_ONCE:
            continue
        profile = profiles.get(job.name)
        kind = BANK_UNREACHABLE if profile else "job_failing"
        what = f"The exchange with the bank for profile {profile}" if profile else f"The job {job.name}"
        text = f"{what} has failed since {_moment(job.failing_since)}."
        if profile and job.error_code in _KEY_FAULTS:
            kind, cause = _KEY_FAULTS[job.error_code]
            text += f" {cause} Have your administrator put the key right."
        id = item_id(kind, job.name, job.failing_since)
        item = Item(id, kind, text, profile, amount_cents=0, subject={"job": job.name}, count=0)
        if stopped := [one for one in due if one.where != "held" and profile in (None, one.profile)]:
            text += f" Due and unsent: {{}}, with the cut-off {_moment(min(one.cut_off for one in stopped))}."
            item = _about(conn, replace(item, text=text, own_severity=Severity.CRITICAL), stopped)
        yield replace(item, text=f"{item.text} The last error: {job.error}")


def _cut_offs(bridge: Bridge, conn: Connection, now: datetime, due: Sequence[Waiting]) -> Iterator[Item]:
    """One item for a service's day, whatever stops its payments."""
    days: dict[tuple[str, str, datetime], list[Waiting]] = defaultdict(list)
    for one in due:
        if one.cut_off - bridge.settings.attention.before_cut_off <= now:
            days[one.profile, one.kind, one.cut_off].append(one)
    for (profile, kind, cut_off), groups in sorted(days.items()):
        causes = [_cause(bridge, conn, now, one) for one in groups]
        why = " ".join(dict.fromkeys(filter(None, causes)))
        day = (cut_off - timedelta.resolution).date()
        if cut_off <= now:
            text = f"{_SERVICES[kind]} missed the cut-off of {_moment(cut_off)}: {{}}. "
            text += _next_chance(bridge, now, groups[0], why or _no_run(bridge, conn, now, groups))
            yield _about(
                conn, Item(_missed_id(profile, kind, day), "unsent", text, profile, date=day), groups
            )
        elif why:
            text = f"{_SERVICES[kind]} must go by {_moment(cut_off)}, and are not going: {{}}. {why}"
            item = Item(item_id("cut_off_near", profile, kind, day), "cut_off_near", text, profile, date=day)
            yield _about(conn, item, [one for one, cause in zip(groups, causes, strict=True) if cause])


def _missed_id(profile: str, kind: str, day: date) -> str:
    """Release 0.1.0 stored the first form, and what was resolved under it stays resolved."""
    return item_id("unsent", profile, day) if kind == "eft" else item_id("unsent", profile, day, kind)


def _next_chance(bridge: Bridge, now: datetime, group: Waiting, why: str) -> str:
    chance = departure(bridge, group.profile, group.kind, group.asked, now)
    if chance is None:
        return why
    when = f"by {_moment(chance.cut_off)}" if chance.leaves_at == now else f"on {_moment(chance.leaves_at)}"
    goes = f"{why} Once that is dealt with, they can go" if why else "They go with the next run"
    return f"{goes} {when}, dated {chance.action_date}."


def _cause(bridge: Bridge, conn: Connection, now: datetime, group: Waiting) -> str | None:
    """What stops these payments. Every cause that warns before a cut-off is listed here."""
    name = group.profile
    profile = bridge.settings.profiles.get(name)
    if profile is None or group.kind not in profile.services:
        return f"The settings have no {group.kind} service for profile {name}."
    if group.where == "held":
        return "Payments are held until a person releases them."
    if group.where == "pending" and _waits_for_approval(bridge, conn, group):
        return "Payments wait for approval."
    if group.where == "pending" and awaits_verification(bridge, conn, group.of_requests):
        return "Payments wait for the bank to verify their accounts."
    if profile_row(conn, name).halted:
        return "The profile is halted."
    if (health := health_of(conn, exchange_job(name))).failing_since:
        fault = _KEY_FAULTS.get(health.error_code)
        return fault[1] if fault else "The exchange with the bank is failing."
    if group.where == "undelivered":
        return "Their file has not reached the bank."
    flight = in_flight(conn, name)
    if flight and flight.state == TransmissionState.SENT and now - (flight.sent_at or now) >= GRACE:
        return f"Nothing can go until the bank answers transmission {flight.number}."
    if not read_counter(conn, name, profile.services[group.kind].user_code).chain(now.date()).room:
        return "Today's sequence numbers are used up."
    return forgotten(bridge, conn) or clock_is_behind(conn, name, profile, now.date())


def _waits_for_approval(bridge: Bridge, conn: Connection, group: Waiting) -> bool:
    with suppress(KeyUnusable):
        return any(waiting_requests(bridge, conn, group.of_requests))
    return False


def _not_running(bridge: Bridge, conn: Connection, now: datetime, due: Sequence[Waiting]) -> Iterator[Item]:
    """Payments that have missed their day have that item instead."""
    for name in bridge.settings.profiles:
        groups = [one for one in due if one.profile == name and one.where != "held" and not one.is_late(now)]
        if groups and (text := _no_run(bridge, conn, now, groups)):
            text += f" Due and unsent: {{}}, with the cut-off {_moment(min(one.cut_off for one in groups))}."
            id = item_id("not_running", name, _last_tried(conn, name))
            yield _about(conn, Item(id, "not_running", text, name), groups)


def _no_run(bridge: Bridge, conn: Connection, now: datetime, groups: Sequence[Waiting]) -> str:
    """Empty unless some of these, which are one profile's, have waited too long for a run."""
    name = groups[0].profile
    ran = _last_tried(conn, name)
    if all(_open_time(bridge, one, ran, now) < WITHOUT_A_RUN for one in groups):
        return ""
    return f"Nothing has run for profile {name} " + (f"since {_moment(ran)}." if ran else "yet.")


def _last_tried(conn: Connection, name: str) -> datetime | None:
    health = health_of(conn, exchange_job(name))
    return max(filter(None, (health.succeeded_at, health.failed_at)), default=last_run(conn, LAST_RUN))


def _open_time(bridge: Bridge, group: Waiting, ran: datetime | None, now: datetime) -> timedelta:
    """How long their service has been open, with them due and without a run."""
    moment, passed = max(group.since - GRACE, ran or group.since - GRACE), timedelta()
    while (day := departure(bridge, group.profile, group.kind, group.asked, moment)) and day.leaves_at < now:
        passed += min(day.cut_off, now) - day.leaves_at
        moment = day.cut_off
    return passed
