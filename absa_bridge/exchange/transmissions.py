"""Records an INPUT file, ours or adopted, as in flight: its sets, its contras and its payments."""

import datetime as dt
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from sqlalchemy import Connection, Executable, bindparam, insert, select, update

from absa_bridge.exchange.smaller_sets import forget_splits
from absa_bridge.formats.common import VERIFICATION, Kind
from absa_bridge.formats.enquiries import EnquirySet
from absa_bridge.formats.input import InputHeader
from absa_bridge.ledger.columns import insert_many, total
from absa_bridge.ledger.groups import in_groups
from absa_bridge.ledger.key_ranges import Span, request_of, size_of
from absa_bridge.ledger.rows import all_rows, one_row
from absa_bridge.ledger.statuses import SetState, Status, TransmissionState
from absa_bridge.ledger.tables import (
    Contra,
    File,
    Member,
    Transmission,
    contras,
    events,
    members,
    sets,
    transmissions,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Place, Step, move_in_turn
from absa_bridge.ledger.user_sets import runs_of_sets, sequences_in, sets_of, with_sequences
from absa_bridge.money import rand
from absa_bridge.text import plural
from absa_bridge.verification import sets as enquiry_sets
from absa_bridge.verification.store import counted
from absa_bridge.verification.tables import Enquiry

NOT_LIVE: tuple[Status, ...] = ("pending", "held", "rejected", "cancelled")

_NEED_THE_LOCK = ("payment.submitted", "payment.accepted", "numbers.set")
_ADD_SETS = insert(sets).returning(sets.c.pk, sort_by_parameter_order=True)
_ADD_CONTRAS = insert(contras).returning(contras.c.pk, sort_by_parameter_order=True)
_SUBMIT_SET = update(sets).where(sets.c.pk == bindparam("key")).values(state=SetState.SUBMITTED)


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

    def row(self) -> dict[str, object]:
        row = {name: value for name, value in vars(self).items() if name != "spans"}
        return row | {"payments": self.payments, "own_account": self.own_account.lstrip("0")}

    def runs(self, contra_pk: int) -> Iterator[tuple[int, ...]]:
        """Its rows of `members`."""
        sizes = (last - first + 1 for first, last in self.spans)
        starts = accumulate(sizes, initial=self.sequence - self.payments)
        return ((contra_pk, start, *span) for start, span in zip(starts, self.spans, strict=False))


@dataclass
class PlannedSet:
    kind: Kind
    user_code: str
    generation: int
    first_sequence: int
    line: int
    contras: list[PlannedContra] = field(default_factory=list)

    def row(self) -> dict[str, object]:
        row = {name: value for name, value in vars(self).items() if name != "contras"}
        return row | {"last_sequence": self.contras[-1].sequence}


def record_plan(
    tx: Transaction, file: File, header: InputHeader, planned: list[PlannedSet], *, adopted: bool
) -> Transmission:
    """Records all that the file holds. `submit_planned` must follow."""
    transmission = _open(tx, file, header, adopted=adopted)
    of_file = {"transmission_pk": transmission.pk, "state": SetState.PLANNED}
    set_pks = _add(tx, _ADD_SETS, [one.row() | of_file for one in planned])
    its_contras = [(pk, each) for pk, one in zip(set_pks, planned, strict=True) for each in one.contras]
    contra_pks = _add(tx, _ADD_CONTRAS, [each.row() | {"set_pk": pk} for pk, each in its_contras])
    runs = (run for pk, (_, each) in zip(contra_pks, its_contras, strict=True) for run in each.runs(pk))
    insert_many(tx.conn, members, Member._fields, runs)
    forget_splits(tx, {request_of(first) for _, each in its_contras for first, _ in each.spans})
    return transmission


def submit_planned(
    tx: Transaction,
    transmission: Transmission,
    source: Collection[Status] | None = None,
    between_groups: Callable[[], object] = lambda: None,
) -> None:
    """Marks the payments of its planned sets, each of which must have a status in `source`.

    Without one, it marks those that are pending. After a restore, others may have been stopped again.
    """
    if not has_set_in(tx.conn, transmission, SetState.PLANNED):
        return
    of_file = select(contras).join(sets).where(sets.c.transmission_pk == transmission.pk)
    its_contras = {contra.pk: contra for contra in all_rows(tx.conn, Contra, of_file)}
    planned = [one for one in sets_of(tx.conn, transmission.pk) if one.state == SetState.PLANNED]
    for group in in_groups(planned, sequences_in):
        between_groups()
        runs, steps = runs_of_sets(tx.conn, [one.pk for one in group]), []
        for one in group:
            text = f"In transmission {transmission.number}, {one.user_code} generation {one.generation}"
            for contra_pk, sequence, spans in with_sequences(runs[one.pk]):
                contra = its_contras[contra_pk]
                line = contra.line - (contra.sequence - sequence)
                details = {"text": text, "file": transmission.file_pk, "first_line": line}
                how = Move(source or ["pending"], "submitted", details=details)
                steps.append(Step(spans, how, Place(contra_pk, sequence)))
        moved = move_in_turn(tx, steps)
        if source and [one.payments for one in moved] != [size_of(step.spans) for step in steps]:
            raise RuntimeError("A payment of this file is live already.")
        tx.execute(_SUBMIT_SET, [{"key": one.pk} for one in group])


def has_set_in(conn: Connection, transmission: Transmission, state: SetState) -> bool:
    found = select(sets.c.pk).filter_by(transmission_pk=transmission.pk, state=state).limit(1)
    return conn.scalar(found) is not None


def was_taken_over(tx: Transaction, profile: str, since: int) -> bool:
    """Whether another job worked on the profile's files after that event, and so ours lost its lock."""
    of_files = events.c.kind.startswith("transmission.") | events.c.kind.in_(_NEED_THE_LOCK)
    found = select(events.c.pk).where(events.c.pk > since, events.c.profile == profile, of_files)
    return tx.conn.scalar(found.limit(1)) is not None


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
        row |= {"transmission_pk": transmission.pk, "state": SetState.SUBMITTED}
        set_pk = tx.execute(_ADD_SETS, row).scalar_one()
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


def _add(tx: Transaction, statement: Executable, rows: list[dict[str, object]]) -> list[int]:
    return list(tx.conn.scalars(statement, rows)) if rows else []


def record_step(tx: Transaction, transmission: Transmission, step: str, note: str | None = None) -> None:
    text = f"Transmission {transmission.number} {step}" + (f": {note}" if note else "")
    data = {"transmission": transmission.pk, "file": transmission.file_pk, "text": text}
    tx.record(f"transmission.{step}", data, profile=transmission.profile)
