"""Attention items: whatever needs a person. Reconciliation's exceptions are items too."""

import datetime as dt
import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select, update

from absa_bridge.errors import NotFound, Refused
from absa_bridge.ledger.attention_kinds import EXCEPTIONS, KINDS, Severity
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.tables import Attention, events, items, meta
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.remedies import Action
from absa_bridge.text import plural

HALT = "halt"
RESTORED = "restored"
CLOCK_BEHIND = "clock_behind"
IS_OPEN = items.c.closed_at.is_(None)
MAX_SINGLE_ITEMS = 50
"""More exceptions of one kind and origin become a single item, so that `status` stays usable."""

_IS_IT = items.c.id == bindparam("key")
_READ, _ADD, _CHANGE = select(items).where(_IS_IT), insert(items), update(items).where(_IS_IT)
_RESOLVER = select(items.c.resolved_by).where(_IS_IT)
_CLOSE = _CHANGE.where(IS_OPEN).returning(items.c.profile)
_COUNT = _CHANGE.returning(items.c.payments).values(
    payments=items.c.payments + bindparam("more"),
    amount_cents=func.coalesce(items.c.amount_cents, 0) + bindparam("more_cents"),
)


@dataclass(frozen=True)
class Item:
    """`text` says what happened and what to find out. It names no command: `actions` has those."""

    id: str
    kind: str
    text: str
    profile: str | None = None
    amount_cents: int | None = None
    date: dt.date | None = None
    """Of the evidence. The day on which it is opened, unless given."""
    evidence: Sequence[Mapping[str, Any]] = ()
    subject: Mapping[str, Any] = field(default_factory=dict)
    """What it is about, such as `{"envelope": "GRANT-02"}`."""
    count: int | None = None
    """How many payments, lines or files it is about."""
    own_severity: Severity | None = None

    @property
    def title(self) -> str:
        return KINDS[self.kind].title

    @property
    def severity(self) -> Severity:
        return self.own_severity or KINDS[self.kind].severity

    @property
    def actions(self) -> list[Action]:
        subject = {"id": self.id, "profile": self.profile, **self.subject}
        return [offered for action in KINDS[self.kind].actions if (offered := action.about(subject))]

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "text": self.text,
            "title": self.title,
            "profile": self.profile,
            "severity": self.severity,
            "subject": self.subject,
            "count": self.count,
            "amount_cents": self.amount_cents,
            "actions": [action.as_json() for action in self.actions],
        }


def item_id(kind: str, *cause: object) -> str:
    """The same cause always gets the same id, in whatever order it was found."""
    return f"{kind}-{hashlib.sha256(json.dumps(cause, default=str).encode()).hexdigest()[:12]}"


def open_item(tx: Transaction, item: Item) -> None:
    """Opens it, or brings it up to date. What an operator has resolved stays resolved."""
    known = first_row(tx.conn, Attention, _READ, {"key": item.id})
    values: dict[str, object] = {
        "text": item.text,
        "evidence": json.dumps(item.evidence, default=str),
        "subject": json.dumps(item.subject),
        "size": item.count,
        "severity": item.own_severity,
    }
    if item.amount_cents is not None:
        values["amount_cents"] = item.amount_cents
    if item.date:
        values["date"] = item.date
    if known is None:
        fresh = {"id": item.id, "kind": item.kind, "profile": item.profile, "date": tx.now.date()}
        tx.execute(_ADD, fresh | values | {"opened_at": tx.now})
    elif known.resolved_by or (known.closed_at is None and values.items() <= known._asdict().items()):
        return
    else:
        tx.execute(_CHANGE, values | {"key": item.id, "closed_at": None})
        if known.closed_at is None:
            return
    tx.record("attention.opened", {"id": item.id, "kind": item.kind, "text": item.text}, profile=item.profile)


def close_item(tx: Transaction, id: str) -> None:
    """Its cause is gone. Nothing happens if it is not open."""
    for row in tx.execute(_CLOSE, {"key": id, "closed_at": tx.now}).all():
        tx.record("attention.closed", {"id": id}, profile=row.profile)


def count_payments(tx: Transaction, id: str, count: int, cents: int) -> None:
    """Payments join the item or, with negative figures, leave it. It closes when the last has left."""
    if not tx.execute(_COUNT, {"key": id, "more": count, "more_cents": cents}).scalar_one():
        close_item(tx, id)


def sync(tx: Transaction, kinds: Collection[str], found: Iterable[Item]) -> None:
    """Makes `found` the open items of these kinds."""
    gone = set(tx.execute(select(items.c.id).where(IS_OPEN, items.c.kind.in_(kinds))).scalars())
    for item in found:
        open_item(tx, item)
        gone.discard(item.id)
    for id in sorted(gone):
        close_item(tx, id)


def resolve(tx: Transaction, ids: Iterable[str], reason: str) -> None:
    for id in dict.fromkeys(_members(tx.conn, ids)):
        row = first_row(tx.conn, Attention, select(items).where(items.c.id == id))
        if row is None or not tx.actor.sees(row.profile):
            actions = [Action("See the open ones", "status")]
            raise NotFound(f"There is no item {id!r}.", code="no_such_item", actions=actions)
        if row.closed_at:
            raise Refused(f"{id} is closed already.", code="item_closed")
        if row.kind in (RESTORED, CLOCK_BEHIND):
            text = f"{id} stops payments, and closes when its cause is gone. {row.text}"
            raise Refused(text, code="item_stops_payments", actions=as_item(row).actions)
        if row.kind == HALT:
            raise Refused(
                f"{id} is a halt, and the profile would stay halted in silence. "
                "Check the numbers with the bank, then lift the halt.",
                code="item_is_a_halt",
                actions=as_item(row).actions,
            )
        closed = {"closed_at": tx.now, "resolved_by": tx.actor.name, "resolution": reason}
        tx.execute(update(items).where(items.c.id == id), closed)
        tx.record("attention.closed", {"id": id}, profile=row.profile)
        tx.record_action("resolve", reason, f"Resolved {id}", profile=row.profile)


def open_items(conn: Connection) -> list[Item]:
    # Sorted here, so that the query keeps to the index of open items.
    rows = sorted(
        all_rows(conn, Attention, select(items).where(IS_OPEN)), key=lambda row: (row.opened_at, row.id)
    )
    return [as_item(row) for row in rows]


def folded(found: Iterable[Item]) -> list[Item]:
    """Very many exceptions of one kind, profile and day are one item for a person. The report has each."""
    shown = []
    for id, group in _groups(found).items():
        if len(group) <= MAX_SINGLE_ITEMS:
            shown += group
            continue
        first, cents = group[0], sum(item.amount_cents or 0 for item in group)
        text = (
            f"{len(group):,} exceptions of {first.date}, worth {rand(cents)}. The report lists them. "
            f"The first: {first.text}"
        )
        shown.append(replace(first, id=id, text=text, amount_cents=cents, count=len(group)))
    return shown


def _groups(found: Iterable[Item]) -> dict[str, list[Item]]:
    groups: dict[str, list[Item]] = {}
    for item in found:
        id = item_id(item.kind, "all", item.profile, item.date) if item.kind in EXCEPTIONS else item.id
        groups.setdefault(id, []).append(item)
    return groups


def _members(conn: Connection, ids: Iterable[str]) -> list[str]:
    groups = _groups(open_items(conn))
    return [one for id in ids for one in [item.id for item in groups.get(id, [])] or [id]]


def last_event(conn: Connection) -> int:
    return int(conn.execute(select(meta.c.last_event)).scalar_one())


def opened_since(conn: Connection, event: int) -> list[Item]:
    """The items that were opened after this event, and are open still."""
    later = conn.execute(select(events.c.kind, events.c.data).where(events.c.pk > event))
    ids = {json.loads(data)["id"] for kind, data in later if kind == "attention.opened"}
    return folded(item for item in open_items(conn) if item.id in ids) if ids else []


def is_resolved(conn: Connection, id: str) -> bool:
    return conn.scalar(_RESOLVER, {"key": id}) is not None


def unresolved_id(conn: Connection, kind: str, id: str) -> str:
    """Whoever resolved an item did not know of what came later, so that gets an id of its own."""
    while is_resolved(conn, id):
        id = item_id(kind, id)
    return id


def as_item(row: Attention) -> Item:
    text = row.text
    if row.payments:
        text = f"{plural(row.payments, 'payment')} ({rand(row.amount_cents or 0)}): {text}"
    return Item(
        row.id,
        row.kind,
        text,
        row.profile,
        row.amount_cents,
        row.date,
        json.loads(row.evidence),
        json.loads(row.subject or "{}"),
        row.payments or row.size,
        row.severity,
    )


def held_item(tx: Transaction, profile: str, why: str) -> Item:
    """For payments that anyone but an operator holds."""
    id = item_id("held", profile, tx.last_event, why)
    return Item(id, "held", f"held. {why}", profile)
