"""Who submitted and approved each request, and who corrected a payment."""

import json
from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Subquery, null, select, union_all

from absa_bridge.ledger.columns import among
from absa_bridge.ledger.tables import STRIDE, contras, events, members, payments, request_sources, requests
from absa_bridge.money import rand
from absa_bridge.payments.approval.record import APPROVED, SIGNED
from absa_bridge.payments.tables import other_requests
from absa_bridge.reports.period import Period, Row
from absa_bridge.reports.section import Section

_AT_A_TIME = 1000


def submitted_requests(period: Period) -> Section:
    """Those with an attempt dated in the period, and the envelopes and payouts that came in it."""

    def rows() -> Iterator[Row]:
        listed = _requests(period)
        found = period.rows(select(listed).order_by(listed.c.number))
        while some := list(islice(found, _AT_A_TIME)):
            approvers = _approvers(period, [row["number"] for row in some])
            for row in some:
                received = row["received_at"].isoformat(timespec="seconds")
                names = ", ".join(approvers.get(row["number"], ())) or None
                yield row | {"received_at": received, "approved_by": names}

    columns = {"number": "Number", "request": "Request", "kind": "Kind", "received_at": "Received"}
    columns |= {"submitted_by": "Submitted by", "approved_by": "Approved by"}
    columns |= {"source_name": "Imported file", "source_hash": "Its SHA-256"}
    return Section("requests", "Who submitted and approved", columns, rows())


def _requests(period: Period) -> Subquery:
    sent = select(members.c.first_payment // STRIDE).join(contras, contras.c.pk == members.c.contra_pk)
    submitter = select(events.c.actor).where(
        events.c.request_pk == requests.c.pk, events.c.payment_pk.is_(None)
    )
    # The sum keeps the query to the index of a request's events.
    first = submitter.order_by(events.c.pk + 0).limit(1).scalar_subquery()
    source = request_sources.c
    ours = (
        select(requests.c.pk.label("number"), requests.c.name.label("request"), requests.c.kind)
        .add_columns(requests.c.received_at, first.label("submitted_by"))
        .add_columns(source.name.label("source_name"), source.sha256.label("source_hash"))
        .outerjoin_from(requests, request_sources, source.request_pk == requests.c.pk)
        .where(requests.c.pk.in_(sent.where(period.has(contras.c.action_date))))
        .where(period.of_profile(requests.c.profile))
    )
    if period.only_profile:
        return ours.subquery()
    other = other_requests.c
    others = select(
        other.number, other.name, other.kind, other.received_at, other.submitted_by, null(), null()
    )
    return union_all(ours, others.where(period.has_moment(other.received_at))).subquery()


def _approvers(period: Period, numbers: list[int]) -> dict[int, dict[str, None]]:
    """Each request's, once each and in the order in which they approved."""
    signing = select(events.c.pk, events.c.request_pk, events.c.actor, events.c.kind)
    # Without the kind, for the same reason.
    signing = signing.where(among(period.conn, events.c.request_pk, numbers), events.c.payment_pk.is_(None))
    found: dict[int, dict[str, None]] = {}
    for _, number, actor, kind in sorted(period.conn.execute(signing)):
        if kind in (SIGNED, APPROVED):
            found.setdefault(number, {})[actor] = None
    return found


def corrections(period: Period) -> Section:
    """A row for each detail that was changed."""
    query = select(events, payments.c.id).join(payments, payments.c.pk == events.c.payment_pk)
    query = query.where(events.c.kind == "payment.corrected", period.has_moment(events.c.at))
    query = query.where(period.of_profile(events.c.profile)).order_by(events.c.pk)

    def rows() -> Iterator[Row]:
        for row in period.rows(query):
            data = json.loads(row["data"])
            who = {"at": row["at"].isoformat(timespec="seconds"), "actor": row["actor"], "id": row["id"]}
            for name, new in data["after"].items():
                shown = rand if name == "amount_cents" else str
                if (old := data["before"][name]) != new:
                    detail = name.removesuffix("_cents").replace("_", " ")
                    yield who | {"detail": detail, "old": shown(old), "new": shown(new), "event": row["pk"]}

    columns = {"at": "When", "actor": "Who", "id": "Payment", "detail": "Detail", "old": "Old", "new": "New"}
    return Section("corrections", "Corrections", columns | {"event": "Audit event"}, rows())
