"""Builds the next INPUT file: numbers it, archives it and marks its payments submitted.

That is one transaction, unless it keeps another writer waiting. Then it gives way now and again, and starts
anew if that writer changed a request that is due. A file whose payments are not all marked never leaves.
"""

import datetime as dt
import os
import secrets
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import cast

from sqlalchemy import ColumnElement, Connection, and_, or_, select, update

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.counters import clock_is_behind, todays_chain
from absa_bridge.exchange.file_seal import seal_file
from absa_bridge.exchange.gate import RequestGate
from absa_bridge.exchange.manifests import gap_item, missing_last_input
from absa_bridge.exchange.outbox import void_unfinished
from absa_bridge.exchange.restored import forgotten
from absa_bridge.exchange.sequencer import Chain, action_date, next_number
from absa_bridge.exchange.smaller_sets import set_starts
from absa_bridge.exchange.trail import Trails
from absa_bridge.exchange.transmissions import (
    PlannedContra,
    PlannedSet,
    record_plan,
    submit_planned,
    was_taken_over,
)
from absa_bridge.formats.common import LAST_SEQUENCE, MAX_CONTRA_CENTS, Kind
from absa_bridge.formats.identification import FileIdentity
from absa_bridge.formats.input import InputHeader, InputWriter, PaymentFields, SetSpec
from absa_bridge.ledger.attention import open_item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.files import record_file
from absa_bridge.ledger.groups import in_groups
from absa_bridge.ledger.hashed_files import HashedFile
from absa_bridge.ledger.key_ranges import Span, joined, request_span, size_of, spans_of, without
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import Seal
from absa_bridge.ledger.statuses import FileState, SetState
from absa_bridge.ledger.tables import File, Request, contras, payments, requests, sets, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, is_due, move
from absa_bridge.payments.approval.efts import subject_of
from absa_bridge.payments.approval.standing import unapproved
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.seal import SealBroken, SealedPayments, seals_of
from absa_bridge.payments.verified_accounts import awaiting_answer
from fixed_width import Sink

# No letter that can be misread over the telephone to the bank.
TAG_CHARACTERS = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"


@dataclass
class Plan:
    header: InputHeader
    sets: list[PlannedSet]
    requests: list[str]
    """The name of each set's request."""
    held: int


class _Overtaken(Exception):
    """Another writer changed what the file was being built from."""


def is_anything_due(bridge: Bridge, name: str) -> bool:
    with bridge.ledger.read() as conn:
        return bool(_due_requests(bridge, conn, name, bridge.clock(), limit=1))


def build(bridge: Bridge, name: str) -> None:
    """Needs the profile's lock. It builds nothing if nothing may go now."""
    try:
        _build(bridge, name, is_sure=False)
    except (SealBroken, _Overtaken):
        void_unfinished(bridge, name)
        _build(bridge, name, is_sure=True)


def _build(bridge: Bridge, name: str, *, is_sure: bool) -> None:
    with bridge.archive.scratch() as scratch, bridge.ledger.write(SYSTEM) as tx:
        with HashedFile(scratch) as stream:
            builder = _Builder(bridge, tx, name, stream, is_sure=is_sure)
            plan = builder.write()
        if not plan.sets:
            return
        records = plan.sets[-1].contras[-1].line + 2
        file = keep_input(bridge, tx, name, scratch, plan.header, records, stream.sha256)
        transmission = record_plan(tx, file, plan.header, plan.sets, adopted=False)
        submit_planned(tx, transmission, ["pending"], between_groups=builder.give_way)


def next_header(bridge: Bridge, tx: Transaction, name: str) -> InputHeader:
    profile = bridge.settings.profiles[name]
    # Random, because a counter would repeat after the ledger is restored from a backup.
    tag = "".join(secrets.choice(TAG_CHARACTERS) for _ in range(9))
    number = next_number(profile_row(tx.conn, name).transmission)
    client = profile.client_code, profile.client_name
    return InputHeader(profile.mode, tx.now.date(), *client, number, f"{number:04}-{tag}")


def keep_input(
    bridge: Bridge, tx: Transaction, name: str, scratch: Path, header: InputHeader, records: int, sha256: str
) -> File:
    _check_archive(bridge, tx, name)
    file_name = f"INPUT.{tx.now:%Y%m%d%H%M%S}.{header.reference}"
    path = bridge.archive.keep(scratch, name, header.date, file_name)
    # No fingerprint, which would cost another reading. Our own files are known by their reference.
    written = FileIdentity("input", True, header.client_code, header.mode, header.date, records, "")
    file = record_file(
        tx, written, profile=name, name=file_name, path=path, sha256=sha256, state=FileState.SENT
    )
    seal_file(tx, file)
    return file


def _check_archive(bridge: Bridge, tx: Transaction, name: str) -> None:
    """It does not stop the file, since an archive that is lost for good must not stop all payments."""
    if path := missing_last_input(bridge, tx.conn, name):
        text = (
            f"The archive lacks {path}, so it was moved, is not mounted, or is not shared with this host. "
            "Bring its parts together, and check it."
        )
        open_item(tx, gap_item(name, path, text))


def preview(bridge: Bridge, name: str) -> Plan:
    """What `build` would do, guards included. Nothing is stored."""
    with bridge.ledger.write(SYSTEM) as tx, Path(os.devnull).open("wb") as stream:
        tx.discard()
        return _Builder(bridge, tx, name, stream, is_sure=True).write()


def _due_requests(
    bridge: Bridge, conn: Connection, name: str, now: dt.datetime, limit: int | None = None
) -> list[Request]:
    waiting = select(requests).where(requests.c.profile == name, has_any("pending"))
    if not conn.execute(waiting.limit(1)).first() or profile_row(conn, name).halted or in_flight(conn, name):
        return []
    due = [
        (requests.c.kind == kind) & _has_come(action_date(kind, now.date(), bridge.calendar))
        for kind, service in bridge.settings.profiles[name].services.items()
        if bridge.hours(name, kind).is_open(now)
        and todays_chain(conn, name, service.user_code, now.date()).room
    ]
    profile = bridge.settings.profiles[name]
    if not due or clock_is_behind(conn, name, profile, now.date()) or forgotten(bridge, conn):
        return []
    ordered = waiting.where(or_(*due)).order_by(requests.c.cut.desc(), requests.c.pk)
    if not (bridge.settings.approvals or bridge.settings.guards.verify_accounts):
        return all_rows(conn, Request, ordered.limit(limit))
    found = all_rows(conn, Request, ordered)
    return list(islice((one for one in found if _may_go(bridge, conn, one, now.date())), limit))


def _may_go(bridge: Bridge, conn: Connection, request: Request, today: dt.date) -> bool:
    """False if each of its pending payments waits: for approval, for verification or for its own date."""
    waiting = awaiting_answer(conn, bridge.settings.guards, request)
    if size_of(waiting) == request.pending:
        return False
    if not (bridge.settings.approvals or request.own_dates):
        return True
    subject = subject_of(request)
    allowed = without(without([subject.span], waiting), unapproved(bridge, conn, subject))
    day = action_date(cast(Kind, request.kind), today, bridge.calendar)
    due = select(payments.c.pk).filter_by(status="pending").where(is_due(day)).limit(1)
    return any(conn.execute(due.where(subject.within(span))).first() for span in allowed)


def _has_come(day: dt.date) -> ColumnElement[bool]:
    return and_(*(or_(asked.is_(None), asked <= day) for asked in (requests.c.date, requests.c.deferred_to)))


class _PendingPayments:
    """A request's pending payments, handed out a set at a time."""

    def __init__(self, blocks: Iterator[SealedPayments], starts: list[int], last_key: int) -> None:
        self._blocks = blocks
        self._starts = [*starts, last_key + 1]
        self.next = next(blocks, None)
        self.taken: list[Span] = []

    def take(self, room: int) -> Iterator[PaymentFields]:
        """Stops where the sequences run out, the request was split, or the total would not fit a contra."""
        assert self.next is not None
        self.taken = []
        end = self._starts[bisect_right(self._starts, self.next.keys[0])]
        cents_left = MAX_CONTRA_CENTS
        while block := self.next:
            totals = list(accumulate(block.for_bank.amount_cents))
            count = min(room, bisect_left(block.keys, end), bisect_right(totals, cents_left))
            if not count:
                return
            part = block if count == len(totals) else block.only(range(count))
            self.taken += spans_of(part.keys)
            yield part.for_bank
            room, cents_left = room - count, cents_left - totals[count - 1]
            self.next = next(self._blocks, None) if part is block else block.only(range(count, len(totals)))


class _Builder:
    def __init__(self, bridge: Bridge, tx: Transaction, name: str, stream: Sink, *, is_sure: bool) -> None:
        """A sure attempt cannot be lost: it checks each request's rows beforehand, and never gives way."""
        self.is_sure = is_sure
        self.bridge, self.tx, self.name = bridge, tx, name
        self.profile = profile = bridge.settings.profiles[name]
        self.today = tx.now.date()
        header = next_header(bridge, tx, name)
        self.tag = header.reference.partition("-")[2]
        self.plan = Plan(header, [], [], 0)
        self.writer = InputWriter(stream, header)
        self.guard_check = GuardCheck(tx, bridge.settings.guards, name)
        self.chains: dict[str, Chain] = {
            kind: todays_chain(tx.conn, name, service.user_code, self.today)
            for kind, service in profile.services.items()
        }
        self.sent_cents = self._accepted_today()
        self.due = {request.pk: request for request in _due_requests(bridge, tx.conn, name, tx.now)}
        self.trails = Trails(tx, self.due.values())
        self.seals: dict[int, Seal | None] = {}
        """Read ahead, for a group of requests."""

    def write(self) -> Plan:
        with_room = (request for request in self.due.values() if self.chains[request.kind].room)
        for group in in_groups(with_room, lambda request: request.size):
            for request in group:
                if self.chains[request.kind].room:
                    self.give_way()
                    if request.pk not in self.seals:
                        self.seals = seals_of(self.tx.conn, [one.pk for one in group])
                    self._write_request(request)
        if self.plan.sets:
            self.writer.close()
        self.plan.held = self.guard_check.held
        return self.plan

    def give_way(self) -> None:
        since = self.tx.last_event
        if self.is_sure or not self.bridge.ledger.give_way(self.tx):
            return
        if self.trails.any_changed_since(since) or was_taken_over(self.tx, self.name, since):
            raise _Overtaken
        self.guard_check.forget_items()
        # `seal reset` may have replaced them.
        self.seals = {}

    def _giving_way(self, blocks: Iterator[SealedPayments]) -> Iterator[SealedPayments]:
        for index, block in enumerate(blocks):
            if index > 0:
                self.give_way()
            yield block

    def _write_request(self, request: Request) -> None:
        if request.withdrawn:
            how = Move(["pending"], "cancelled", Reason("operator", None, request.withdrawn))
            move(self.tx, [request_span(request.pk, request.size)], how)
            return
        day = action_date(cast(Kind, request.kind), self.today, self.bridge.calendar)
        seal, sent = self.seals[request.pk], self.sent_cents[request.kind]
        gate = RequestGate(
            self.bridge,
            self.tx,
            request,
            seal,
            self.trails,
            self.guard_check,
            sent,
            day,
            read_twice=self.is_sure,
        )
        if not gate.ask():
            return
        own = self._own_account(request)
        if own is None:
            why = f"Our own account {request.account} is no longer in the settings. Put it back first."
            self.guard_check.hold([request_span(request.pk, request.size)], why)
            return
        chain = self.chains[request.kind]
        feed = _PendingPayments(self._giving_way(gate.payments()), set_starts(request), gate.span[1])
        while feed.next is not None and chain.room:
            self._write_set(request, own, chain, feed)
        cut = feed.next is not None and chain.sequence == LAST_SEQUENCE
        if cut != request.cut:
            self.tx.execute(update(requests).where(requests.c.pk == request.pk), {"cut": cut})

    def _write_set(
        self, request: Request, own: tuple[str, str], chain: Chain, feed: _PendingPayments
    ) -> None:
        kind = cast(Kind, request.kind)
        generation = next_number(chain.generation)
        spec = SetSpec(
            kind=kind,
            user_code=self.profile.services[kind].user_code,
            generation=generation,
            first_sequence=chain.sequence + 1,
            created=self.today,
            action_date=action_date(kind, self.today, self.bridge.calendar),
            own_branch=own[0],
            own_account=own[1],
            short_name=self.profile.short_name,
            entry_class=self.profile.entry_class(kind),
            contra_tag=f"{self.tag}{kind[0].upper()}{generation:04}",
        )
        written = self.writer.write_set(spec, feed.take(chain.room))
        chain.take(written.count)
        self.sent_cents[kind] += written.total_cents
        contra = PlannedContra(
            written.last_sequence,
            written.total_cents,
            *own,
            spec.action_date,
            written.contra_reference,
            written.line + written.count + 1,
            joined(feed.taken),
        )
        self.plan.sets.append(
            PlannedSet(kind, spec.user_code, generation, spec.first_sequence, written.line, [contra])
        )
        self.plan.requests.append(request.name)

    def _own_account(self, request: Request) -> tuple[str, str] | None:
        name = request.account or self.profile.account_named(request.own_account or "")
        if name in self.profile.accounts:
            return self.profile.accounts[name].branch_code, self.profile.accounts[name].account_number
        return (
            (request.own_branch, request.own_account) if request.own_branch and request.own_account else None
        )

    def _accepted_today(self) -> dict[str, int]:
        accepted = (
            select(sets.c.kind, total(contras.c.amount_cents))
            .select_from(transmissions.join(sets).join(contras))
            .where(transmissions.c.date == self.today, transmissions.c.profile == self.name)
            .where(sets.c.state == SetState.ACCEPTED)
            .group_by(sets.c.kind)
        )
        return dict.fromkeys(self.profile.services, 0) | {row[0]: row[1] for row in self.tx.execute(accepted)}
