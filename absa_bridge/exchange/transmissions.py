"""Records an INPUT file, ours or adopted, as in flight: its sets, its contras and its payments."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from sqlalchemy import Connection, insert, select

from absa_bridge.exchange.smaller_sets import forget_splits
from absa_bridge.formats.common import VERIFICATION, Kind
from absa_bridge.formats.enquiries import EnquirySet
from absa_bridge.formats.input import InputHeader
from absa_bridge.ledger.columns import insert_many, total
from absa_bridge.ledger.key_ranges import Span, by_request, request_of, size_of
from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.statuses import SetState, Status, TransmissionState
from absa_bridge.ledger.tables import (
    File,
    Member,
    Transmission,
    contras,
    members,
    sets,
    transmissions,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Place, move
from absa_bridge.money import rand
from absa_bridge.text import plural
from absa_bridge.verification import sets as enquiry_sets
from absa_bridge.verification.store import counted
from absa_bridge.verification.tables import Enquiry

NOT_LIVE: tuple[Status, ...] = ("pending", "held", "rejected", "cancelled")

_ADD_SET = insert(sets).values(state=SetState.SUBMITTED).returning(sets.c.pk)
_ADD_CONTRA = insert(contras).returning(contras.c.pk)


@dataclass
class PlannedContra:
    sequence: int
    amount_cents: int
    own_branch: str
    own_account: str
    action_date: dt.date
    reference: str
    line: int
    spans: list[Span]
    """The payments just before it, in the file's order."""

    @property
    def payments(self) -> int:
        return size_of(self.spans)


@dataclass
class PlannedSet:
    kind: Kind
    user_code: str
    generation: int
    first_sequence: int
    line: int
    contras: list[PlannedContra] = field(default_factory=list)


def submit(
    tx: Transaction, file: File, header: InputHeader, planned: list[PlannedSet], *, adopted: bool
) -> Transmission:
    transmission = _open(tx, file, header, adopted=adopted)
    for user_set in planned:
        row = {
            name: getattr(user_set, name) for name in ("kind", "user_code", "generation", "first_sequence")
        }
        row |= {"last_sequence": user_set.contras[-1].sequence, "line": user_set.line}
        set_pk = tx.execute(_ADD_SET, row | {"transmission_pk": transmission.pk}).scalar_one()
        text = f"In transmission {header.transmission}, {user_set.user_code} generation {user_set.generation}"
        for contra in user_set.contras:
            _submit_contra(tx, set_pk, contra, file, text, adopted=adopted)
    forget_splits(
        tx, {request_of(first) for one in planned for each in one.contras for first, _ in each.spans}
    )
    return transmission


def submit_enquiries(
    tx: Transaction,
    file: File,
    header: InputHeader,
    planned: Sequence[tuple[EnquirySet, Sequence[Enquiry]]],
    *,
    adopted: bool,
) -> Transmission:
    """A verification set has its department code in the place of a user code, and no contra."""
    transmission = _open(tx, file, header, adopted=adopted)
    for user_set, found in planned:
        row = {"kind": VERIFICATION, "user_code": user_set.department, "generation": user_set.generation}
        row |= {"first_sequence": 1, "last_sequence": len(found), "line": user_set.line}
        set_pk = tx.execute(_ADD_SET, row | {"transmission_pk": transmission.pk}).scalar_one()
        enquiry_sets.submit(tx, set_pk, found)
    return transmission


def contents(conn: Connection, transmission: Transmission) -> tuple[str, int, int]:
    """In words, then the count and the cents."""
    its = sets.c.transmission_pk == transmission.pk
    if count := conn.scalar(select(total(sets.c.last_sequence)).where(its, sets.c.kind == VERIFICATION)):
        return counted(count), count, 0
    figures = select(total(contras.c.payments), total(contras.c.amount_cents)).join_from(contras, sets)
    count, cents = conn.execute(figures.where(its)).one()
    return f"{plural(count, 'payment')} ({rand(cents)})", count, cents


def _open(tx: Transaction, file: File, header: InputHeader, *, adopted: bool) -> Transmission:
    values = {
        "profile": file.profile,
        "number": header.transmission,
        "reference": header.reference,
        "date": header.date,
        "file_pk": file.pk,
        "adopted": adopted,
        "state": TransmissionState.SENT if adopted else TransmissionState.BUILT,
        "built_at": tx.now,
        "sent_at": tx.now if adopted else None,
    }
    transmission = one_row(tx.conn, Transmission, insert(transmissions).returning(transmissions), values)
    record_step(tx, transmission, "adopted" if adopted else "built")
    return transmission


def _submit_contra(
    tx: Transaction, set_pk: int, contra: PlannedContra, file: File, text: str, *, adopted: bool
) -> None:
    row = {name: value for name, value in vars(contra).items() if name != "spans"}
    row |= {"set_pk": set_pk, "payments": contra.payments, "own_account": contra.own_account.lstrip("0")}
    contra_pk = tx.execute(_ADD_CONTRA, row).scalar_one()
    sequence = contra.sequence - contra.payments
    for spans in by_request(contra.spans):
        starts = accumulate((size_of([span]) for span in spans), initial=sequence)
        runs = [(contra_pk, start, *span) for start, span in zip(starts, spans, strict=False)]
        insert_many(tx.conn, members, Member._fields, runs)
        details = {"text": text, "file": file.pk, "first_line": contra.line - (contra.sequence - sequence)}
        how = Move(NOT_LIVE if adopted else ["pending"], "submitted", details=details)
        moved = move(tx, spans, how, Place(contra_pk, sequence))
        if moved.payments != size_of(spans):
            raise RuntimeError("A payment of this file is live already.")
        sequence += moved.payments


def record_step(tx: Transaction, transmission: Transmission, step: str, note: str | None = None) -> None:
    text = f"Transmission {transmission.number} {step}" + (f": {note}" if note else "")
    data = {"transmission": transmission.pk, "file": transmission.file_pk, "text": text}
    tx.record(f"transmission.{step}", data, profile=transmission.profile)
