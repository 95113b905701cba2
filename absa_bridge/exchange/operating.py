"""What an operator does to payments: hold, release, cancel and retry. Each is all or none."""

import datetime as dt
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, or_, select, update

from absa_bridge.errors import NotFound, Refused
from absa_bridge.intake.guards import Screen, fingerprint
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.files import Record
from absa_bridge.ledger.moves import Move, Moved, Reason, move
from absa_bridge.ledger.queries import has_any
from absa_bridge.ledger.spans import Span, pieces, request_of, request_span, spans_of
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import items, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import mask, plural, rand
from absa_bridge.settings.model import Guards


@dataclass(frozen=True)
class Pick:
    """Payments by id, by request, by attention item, or else all of them."""

    ids: Sequence[str] = ()
    request: str | None = None
    item: str | None = None
    profile: str | None = None
    received: dt.date | None = None


class Acted(NamedTuple):
    payments: int
    cents: int
    held: int = 0
    """How many of them a guard then held."""


def hold(tx: Transaction, pick: Pick, reason: str) -> Acted:
    how = Move(["pending"], "held", Reason("operator", None, reason))
    return Acted(*_act(tx, "hold", pick, reason, how)[0])


def cancel(tx: Transaction, pick: Pick, reason: str) -> Acted:
    how = Move(["pending", "held"], "cancelled", Reason("operator", None, reason))
    return Acted(*_act(tx, "cancel", pick, reason, how)[0])


def release(tx: Transaction, pick: Pick, reason: str, guards: Guards) -> Acted:
    how = Move(["held"], "pending", overrule=True, details={"text": f"Released: {reason}"})
    moved, spans = _act(tx, "release", pick, reason, how)
    screens: dict[str, Screen] = {}
    for request, span in _with_requests(tx, spans):
        screen = screens.setdefault(request.profile, Screen(tx, guards, request.profile))
        screen.against_adopted(request.kind, span)
    return Acted(*moved, sum(screen.held for screen in screens.values()))


def retry(
    tx: Transaction, pick: Pick, reason: str, guards: Guards, corrections: Mapping[str, object]
) -> Acted:
    """`corrections` are for a pick of one payment."""
    how = Move(["rejected"], "pending", overrule=True, details={"text": f"Queued again: {reason}"})
    moved, spans = _act(tx, "retry", pick, reason, how)
    screens: dict[str, Screen] = {}
    days = set()
    for request, span in _with_requests(tx, spans):
        if request.withdrawn:
            raise Refused(f"Request {request.name} was withdrawn ({request.withdrawn}). Nothing was changed.")
        days.add(request.received_at.date())
        if corrections:
            correct(tx, span[0], corrections, request.profile)
        screen = screens.setdefault(request.profile, Screen(tx, guards, request.profile))
        screen.on_retry(request.kind, span)
    if pick.request is not None and len(days) > 1:
        # Last month's PAYROLL has rejections too, and those were put right long ago.
        raise Refused(
            f"Requests named {pick.request} were received on {', '.join(map(str, sorted(days)))}, and "
            "each has rejected payments. Say which with --received DATE."
        )
    return Acted(*moved, sum(screen.held for screen in screens.values()))


def _with_requests(tx: Transaction, spans: list[Span]) -> Iterator[tuple[Record, Span]]:
    for request_pk, group in groupby(spans, key=lambda span: request_of(span[0])):
        request = tx.execute(select(requests).where(requests.c.pk == request_pk)).one()
        for span in group:
            yield request, span


def correct(tx: Transaction, key: int, wanted: Mapping[str, Any], profile: str) -> None:
    old = tx.execute(select(payments).where(payments.c.pk == key)).one()._asdict()
    after = {name: value for name, value in wanted.items() if old[name] != value}
    if not after:
        return
    new = old | after
    mark = fingerprint(new["branch_code"], new["account_number"], new["amount_cents"], new["reference"])
    # What an operator overruled, they overruled for the old details.
    tx.execute(update(payments).where(payments.c.pk == key), after | {"fingerprint": mark, "cleared": 0})
    shown = {"account_number": mask}
    changes = ", ".join(
        f"{name} from {shown.get(name, str)(old[name])} to {shown.get(name, str)(new[name])}"
        for name in after
    )
    data = {"before": {name: old[name] for name in after}, "after": after, "text": f"Corrected {changes}"}
    tx.record("payment.corrected", data, profile=profile, request_pk=request_of(key), payment_pk=key)


def _act(tx: Transaction, action: str, pick: Pick, reason: str, how: Move) -> tuple[Moved, list[Span]]:
    spans = _by_id(tx, pick.ids, action, how.source) if pick.ids else _by_request(tx, pick, how.source)
    moved = move(tx, spans, how)
    if moved.payments:
        named = ", ".join(pick.ids[:10]) or pick.request or pick.item or "all"
        text = f"{action.capitalize()}: {plural(moved.payments, 'payment')}, {rand(moved.cents)} ({named})"
        tx.record_action(action, reason, text, profile=pick.profile)
    return moved, spans


def _by_id(tx: Transaction, ids: Sequence[str], action: str, source: Collection[Status]) -> list[Span]:
    named = select(payments.c.id, payments.c.pk, payments.c.status).where(among(tx.conn, payments.c.id, ids))
    found = {row.id: row for row in tx.execute(named)}
    unknown = [id for id in ids if id not in found]
    if unknown:
        raise NotFound(f"There is no payment {', '.join(map(repr, unknown[:20]))}. Nothing was changed.")
    wrong = [f"{row.id} is {row.status}" for row in found.values() if row.status not in source]
    if wrong:
        raise Refused(
            f"{', '.join(wrong[:20])}, and `{action}` takes only {' or '.join(source)} payments. "
            "Nothing was changed."
        )
    return spans_of(sorted(row.pk for row in found.values()))


def _by_request(tx: Transaction, pick: Pick, source: Collection[Status]) -> list[Span]:
    if pick.request is not None and not tx.execute(select(requests).filter_by(name=pick.request)).first():
        raise NotFound(f"There is no request {pick.request!r}.")
    if pick.item is not None and not tx.execute(select(items).filter_by(id=pick.item)).first():
        raise NotFound(f"There is no item {pick.item!r}.")
    conditions: list[ColumnElement[bool]] = [payments.c.status.in_(source)]
    if pick.item is not None:
        conditions.append(payments.c.item == pick.item)
    keys = select(payments.c.pk).where(*conditions).order_by(payments.c.pk)
    return spans_of(
        key
        for request in _requests(tx, pick, source)
        for piece in pieces(request_span(request.pk, request.size))
        for key in tx.execute(keys.where(payments.c.pk.between(*piece))).scalars().all()
    )


def _requests(tx: Transaction, pick: Pick, source: Collection[Status]) -> list[Record]:
    statement = select(requests.c.pk, requests.c.size, requests.c.received_at).order_by(requests.c.pk)
    if pick.request is not None:
        statement = statement.where(requests.c.name == pick.request)
    if pick.profile is not None:
        statement = statement.where(requests.c.profile == pick.profile)
    if pick.item is not None:
        statement = statement.where(
            requests.c.pk.in_(select(payments.c.request_pk).filter_by(item=pick.item))
        )
    if "rejected" in source:
        statement = statement.where(requests.c.withdrawn.is_(None))
    else:
        statement = statement.where(or_(*map(has_any, source)))
    return [row for row in tx.execute(statement) if pick.received in (None, row.received_at.date())]
