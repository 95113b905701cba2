"""The gate for a request that is about to be written into an INPUT file."""

from collections.abc import Iterator, Sequence
from datetime import date

from sqlalchemy import bindparam, func, select, update

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.trail import Trails
from absa_bridge.ledger.attention import Item, item_id, open_item
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.in_spans import IN_SPAN, InSpans
from absa_bridge.ledger.key_ranges import Span, request_span, size_of, without
from absa_bridge.ledger.seal_key import Seal
from absa_bridge.ledger.tables import STRIDE, Request, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, move
from absa_bridge.payments.approval.efts import subject_of
from absa_bridge.payments.approval.standing import unapproved
from absa_bridge.payments.gate import DATABASE_EDITED, SEAL_BROKEN, Gate
from absa_bridge.payments.guards import Guard, GuardCheck
from absa_bridge.payments.seal import SealBroken, SealedPayments, SealedRequest, StoredSeal
from absa_bridge.payments.verified_accounts import awaiting_answer
from absa_bridge.text import first_few, plural

_IS_PENDING = IN_SPAN & (payments.c.status == "pending")
_PENDING = select(payments.c.pk).where(_IS_PENDING)
_SURVEY = InSpans(select(func.count(), func.max(payments.c.cleared)).where(payments.c.status == "pending"))
_LAST_KEY = select(func.max(payments.c.pk)).where(IN_SPAN)
_OVERRULED = select(payments.c.pk).where(_IS_PENDING, payments.c.cleared != bindparam("at_first"))


class RequestGate(Gate):
    def __init__(
        self,
        bridge: Bridge,
        tx: Transaction,
        request: Request,
        seal: Seal | None,
        trails: Trails,
        guard_check: GuardCheck,
        sent_cents: int,
        day: date,
        *,
        read_twice: bool,
    ) -> None:
        """`payments` checks them as they are written. With `read_twice` they are checked beforehand too."""
        self.bridge, self.tx, self.request, self.day = bridge, tx, request, day
        self.guard_check, self.sent_cents, self.read_twice = guard_check, sent_cents, read_twice
        self.span = request_span(request.pk, request.size)
        self._seal, self._trails = seal, trails
        self._unapproved: Sequence[Span] = ()

    def seal(self) -> bool:
        self._read_trail()
        stored = StoredSeal(self._seal, self._trail.corrections)
        try:
            self._sealed = SealedRequest(self.tx.conn, self.tx.key, self.request, stored)
            self._check_statuses()
            if self.read_twice:
                self._sealed.check(self._pending)
        except SealBroken as error:
            # All its keys, since its size may have been edited.
            self._set_aside([(self.span[0], self._last_key())], str(error))
            self._recount()
            return False
        if paid := self._trail.paid(self._pending):
            why = "The bank accepted these before, and has not returned them. Cancel them, and pay no others."
            self._set_aside(paid, f"Request {self.request.name}: {why}")
        return True

    def hold(self) -> bool:
        self.guard_check.on_sending(self.request)
        self._unverified = awaiting_answer(self.tx.conn, self.bridge.settings.guards, self.request)
        return True

    def approval(self) -> bool:
        if self.bridge.settings.approvals:
            self._unapproved = unapproved(self.bridge, self.tx.conn, subject_of(self.request))
        return True

    def limits(self) -> bool:
        self.guard_check.within_daily_limit(self.request, self.sent_cents, action_date=self.day)
        return True

    def payments(self) -> Iterator[SealedPayments]:
        """After `ask`: those due, approved, verified, and pending by the trail. May raise SealBroken."""
        if self.tx.last_event != self._read_at_event:
            self._read_trail()
        day = self.day.isoformat()
        for some in self._sealed.payments(
            without(without(self._pending, self._unapproved), self._unverified)
        ):
            if max(some.not_before) <= day:
                yield some
            elif due := [at for at, first_day in enumerate(some.not_before) if first_day <= day]:
                yield some.only(due)

    def _read_trail(self) -> None:
        self._trail, self._read_at_event = self._trails.of(self.request.pk), self.tx.last_event
        self._pending = self._trail.spans("pending")

    def _check_statuses(self) -> None:
        expected = size_of(self._pending)
        found = list(_SURVEY.rows(self.tx.conn, self._pending))
        present = sum(count for count, _ in found)
        whole = self._pending == [self.span]
        if not whole or self.request.pending != expected:
            self._undo_edited_statuses()
        if present != expected:
            raise SealBroken(self.request)
        if any(cleared for _, cleared in found):
            self._check_overruled()
        if self.request.pending != expected:
            self._recount()

    def _undo_edited_statuses(self) -> None:
        """They get the trail's status back. Held and then cancelled, a paid one would look unpaid."""
        keys = self.tx.conn.scalars(_PENDING, {"first": self.span[0], "last": self._last_key()}).all()
        edited = {key: status for key in keys if (status := self._trail.status(key)) != "pending"}
        if None in edited.values():
            raise SealBroken(self.request)
        ids: list[str] = []
        for status in set(edited.values()):
            these = among(self.tx.conn, payments.c.pk, [key for key in edited if edited[key] == status])
            ids += self.tx.conn.scalars(
                update(payments).where(these).values(status=status).returning(payments.c.id)
            )
        if ids:
            text = (
                f"{plural(len(ids), 'payment')} of request {self.request.name} were made pending in the "
                f"database ({first_few(sorted(ids))}). They were not sent, and have the audit trail's status "
                "again. Find out who changed them."
            )
            id = item_id(DATABASE_EDITED, self.request.pk, self.tx.last_event)
            open_item(self.tx, Item(id, DATABASE_EDITED, text, self.request.profile, count=len(ids)))
            self._recount()

    def _check_overruled(self) -> None:
        at_first = Guard.DUPLICATE.value if self.request.origin == "envelope" else 0
        values = {"first": self.span[0], "last": self.span[1], "at_first": at_first}
        keys = set(self.tx.execute(_OVERRULED, values).scalars())
        for first, last in self._trail.queued_again:
            keys.difference_update(range(first, last + 1))
        if keys:
            raise SealBroken(self.request)

    def _set_aside(self, spans: list[Span], why: str) -> None:
        item = Item(
            item_id(SEAL_BROKEN, self.request.pk, self.tx.last_event), SEAL_BROKEN, why, self.request.profile
        )
        held = move(self.tx, spans, Move(["pending"], "held", Reason("guard", None, why), item=item)).payments
        if not held:
            open_item(self.tx, item)
        self.guard_check.held += held

    def _last_key(self) -> int:
        first, last = request_span(self.request.pk, STRIDE - 1)
        return self.tx.conn.scalar(_LAST_KEY, {"first": first, "last": last}) or self.span[0]

    def _recount(self) -> None:
        """Or an edited count would make it due at every run."""
        its = select(func.count()).where(payments.c.pk.between(*request_span(self.request.pk, STRIDE - 1)))
        counts = {
            name: its.where(payments.c.status == name).scalar_subquery() for name in ("pending", "held")
        }
        cents = its.with_only_columns(total(payments.c.amount_cents)).where(payments.c.status == "pending")
        counts["pending_cents"] = cents.scalar_subquery()
        self.tx.execute(update(requests).where(requests.c.pk == self.request.pk).values(counts))
