"""Guards hold a payment for a person. Releasing it overrules that guard for good, except the stop list."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cache

from sqlalchemy import (
    ColumnElement,
    Select,
    and_,
    bindparam,
    or_,
    select,
    update,
)

from absa_bridge.ledger.attention import Item, held_item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import Span, pieces, request_of, request_span, spans_of
from absa_bridge.ledger.request_counts import ASKED_DATE
from absa_bridge.ledger.statuses import Status
from absa_bridge.ledger.tables import IS_UNSENT, Request, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, is_due, move
from absa_bridge.money import rand
from absa_bridge.payments.duplicates import Timing
from absa_bridge.payments.guard_bits import Guard, open_to
from absa_bridge.payments.look_alikes import (
    ADOPTED_SINCE,
    BY_REFERENCE,
    CAUGHT_UP,
    GONE,
    IMPORTED_AGAIN,
    REPEATS,
    REPLACED,
    REPLACED_BY_IMPORT,
    TIMING_OF_ONE,
    TWIN,
    Comparison,
    Likeness,
    with_twins,
)
from absa_bridge.payments.payees import PayeeHistory
from absa_bridge.payments.stop_list import is_stopped
from absa_bridge.payments.verified_accounts import (
    IS_CHECKED,
    ask_where_needed,
    identified,
    result_text,
    stops,
)
from absa_bridge.settings.model import Guards
from absa_bridge.text import plural

__all__ = ["Guard", "GuardCheck"]

REASONS_IN_AN_ITEM = 3
_UNVERIFIED = "The bank did not verify the account."
_VERIFICATION = " Verification of "

_PAYEE_GUARDS = {
    Guard.CHANGED_ACCOUNT: "The account has changed.",
    Guard.REFUSED_ACCOUNT: "The bank refused or redirected this account before.",
    Guard.UNUSUAL_AMOUNT: "The amount is unusually large.",
}


_OWN_IMPORT = select(requests.c.layout, requests.c.import_pk).where(requests.c.pk == bindparam("key"))
_OWN_TIMING = select(requests.c.received_at, ASKED_DATE).where(requests.c.pk == bindparam("key"))
_OWN_REASON = update(payments).where(payments.c.pk == bindparam("key"))


@cache
def _caught_by(guard: Guard) -> Select[int]:
    conditions = {
        Guard.STALE: and_(
            *(
                or_(day.is_(None), day < bindparam("since"))
                for day in (payments.c.requeued_on, payments.c.not_before)
            )
        ),
        Guard.PAYMENT_LIMIT: payments.c.amount_cents > bindparam("limit"),
        Guard.STOPPED_ACCOUNT: is_stopped(),
    }
    return select(payments.c.pk).where(open_to(guard), conditions[guard]).order_by(payments.c.pk)


class GuardCheck:
    """Applies the guards to one profile's requests within one transaction, with one item for each cause."""

    def __init__(self, tx: Transaction, settings: Guards, profile: str, doubt: str | None = None) -> None:
        """A `doubt` is added to every reason, so that nobody releases a payment without having read it."""
        self.tx = tx
        self.doubt = doubt
        self.settings = settings
        self.profile = profile
        self.held = 0
        self._items: dict[str, Item] = {}
        self._payees = PayeeHistory(tx, settings, profile)

    def on_receipt(
        self, kind: str, span: Span, *, may_have_twins: bool = True, may_have_payees: bool = True
    ) -> None:
        if may_have_twins:
            self._compare(REPEATS, kind, span)
        with_payees = may_have_payees and self._payees.is_in_use
        if with_payees:
            self._compare_imports(IMPORTED_AGAIN, kind, span)
        self._always(kind, span)
        if with_payees:
            self.against_payees(kind, span)
        self.against_verification(kind, span, ask_again=True)

    def on_retry(self, kind: str, span: Span) -> None:
        self._compare(REPLACED, kind, span)
        if self._payees.is_in_use:
            self._compare_imports(REPLACED_BY_IMPORT, kind, span)
        self.on_receipt(kind, span)

    def on_release(self, request: Request, span: Span) -> None:
        """Two dated payments that were to leave well apart may leave together after one was held."""
        self.against_stops(request.kind, span)
        self.against_adopted(request.kind, span)
        if request.date and request.origin != "adopted":
            self._compare(CAUGHT_UP, request.kind, span)
        self.against_payees(request.kind, span)
        self.against_verification(request.kind, span)

    def against_payees(self, kind: str, span: Span) -> None:
        """One hold gives all its reasons, so that one release is an informed one."""
        found: dict[tuple[Guard, ...], list[tuple[int, str]]] = {}
        for doubts in self._payees.doubts(kind, span):
            texts = zip(_PAYEE_GUARDS, (doubts.changed, doubts.refused, doubts.unusual), strict=True)
            if reasons := {guard: text for guard, text in texts if text and not doubts.cleared & guard}:
                reason = f"Payee {doubts.payee}: {'; '.join(reasons.values())}."
                found.setdefault(tuple(reasons), []).append((doubts.pk, reason))
        for guards, held in found.items():
            title = " ".join(_PAYEE_GUARDS[guard] for guard in guards)
            self._hold_each(sum(guards), title, held)

    def against_verification(self, kind: str, span: Span, *, ask_again: bool = False) -> None:
        """Asks about accounts that have no enquiry, and holds the payments whose enquiry did not pass."""
        verifier = self.settings.verifier_of(self.profile)
        if not verifier or not (found := identified(self.tx.conn, span, IS_UNSENT, IS_CHECKED)):
            return
        latest = ask_where_needed(self.tx, verifier, kind, found, again=ask_again)
        failed, reasons = [], []
        for one in found:
            result = f"{result_text(one, latest[one.holder])}."
            if one.status == "pending" and stops(latest[one.holder], kind):
                failed.append((one.pk, result))
            elif one.reason_text and _PAYEE_GUARDS[Guard.CHANGED_ACCOUNT] in one.reason_text:
                # Whoever judges the changed account should see what the bank says of it.
                text = one.reason_text.partition(_VERIFICATION)[0] + _VERIFICATION + result
                reasons.append({"key": one.pk, "reason_text": text})
        if failed:
            self._hold_each(Guard.UNVERIFIED_ACCOUNT.value, _UNVERIFIED, failed)
        if reasons:
            self.tx.execute(_OWN_REASON, reasons)

    def _hold_each(self, guard: int, title: str, held: Sequence[tuple[int, str]]) -> None:
        why = " ".join([title, *(reason for _, reason in held[:REASONS_IN_AN_ITEM])])
        if len(held) > REASONS_IN_AN_ITEM:
            why += f" And {len(held) - REASONS_IN_AN_ITEM:,} more."
        self.hold(spans_of(key for key, _ in held), why, guard)
        self._give_reasons((key, f"{title} {reason}") for key, reason in held)

    def against_stops(self, kind: str, span: Span) -> None:
        if kind == "debit_order" and self.settings.stopped_accounts:
            why = "The account is on the stop list. A release works only after the stop is removed."
            self._hold_caught(Guard.STOPPED_ACCOUNT, span, why)

    def against_adopted(self, kind: str, span: Span) -> None:
        """Another system has sent a look-alike. Ours would be the later to go, although it came first."""
        if self.settings.duplicate_days:
            self._hold_twins(ADOPTED_SINCE, span, {"kind": kind})

    def on_sending(self, request: Request) -> None:
        span = request_span(request.pk, request.size)
        days = self.settings.stale_days
        since = self.tx.now.date() - timedelta(days=days)
        due = request.date or request.received_at.date()
        if days and due < since:
            why = f"Due for more than {plural(days, 'day')}, and perhaps paid in another way since."
            # Its date may be mistyped, and whoever released it from another hold was not told so.
            came_stale = request.origin != "adopted" and due < request.received_at.date() - timedelta(days)
            self._hold_caught(Guard.STALE, span, why, since=date.max if came_stale else since)
        self._always(request.kind, span)
        # The bank may have paid, refused or redirected an earlier payment since this one came.
        self.against_payees(request.kind, span)
        self.against_verification(request.kind, span)

    def within_daily_limit(self, request: Request, sent_cents: int, action_date: date) -> None:
        """Holds each payment that would take the day's total over the limit."""
        limit = self.settings.daily_limit
        if limit is None:
            return
        over = []
        for first, last in pieces(request_span(request.pk, request.size)):
            waiting = select(payments.c.pk, payments.c.amount_cents, payments.c.cleared)
            waiting = waiting.where(payments.c.pk.between(first, last), payments.c.status == "pending")
            for key, cents, cleared in self.tx.execute(
                waiting.where(is_due(action_date)).order_by(payments.c.pk)
            ):
                if sent_cents + cents > limit and not cleared & Guard.DAILY_LIMIT:
                    over.append(key)
                else:
                    sent_cents += cents
        self._hold(Guard.DAILY_LIMIT, over, f"Over the limit of {rand(limit)} a day.")

    def hold(self, spans: Iterable[Span], why: str, guard: int = 0, source: Status = "pending") -> None:
        if self.doubt not in (None, why):
            why = f"{why} Also: {self.doubt}"
        if why not in self._items:
            self._items[why] = held_item(self.tx, self.profile, why)
        how = Move([source], "held", Reason("guard", None, why), item=self._items[why], guard=guard)
        self.held += move(self.tx, spans, how).payments

    def forget_items(self) -> None:
        """After a commit, since when a person may have closed them."""
        self._items.clear()

    def _always(self, kind: str, span: Span) -> None:
        limit = self.settings.payment_limit
        if limit is not None:
            self._hold_caught(
                Guard.PAYMENT_LIMIT, span, f"Over the limit of {rand(limit)} a payment.", limit=limit
            )
        self.against_stops(kind, span)

    def _hold_caught(self, guard: Guard, span: Span, why: str, **values: object) -> None:
        keys = self.tx.execute(_caught_by(guard), {"first": span[0], "last": span[1], **values}).scalars()
        self._hold(guard, keys.all(), why)

    def _compare_imports(self, comparison: Comparison, kind: str, span: Span) -> None:
        layout, import_pk = self.tx.execute(_OWN_IMPORT, {"key": request_of(span[0])}).one()
        if layout:
            self._compare(comparison, kind, span, layout=layout, import_pk=import_pk)

    def _compare(self, comparison: Comparison, kind: str, span: Span, **terms: object) -> None:
        """Asks the rule once for each timing that the look-alikes have, and not once for each payment."""
        days = self.settings.duplicate_days
        if not days:
            return
        for first, last in pieces(span):
            values = {"first": first, "last": last, "kind": kind, **terms}
            pair = self.tx.execute(comparison.first_pair, values).first()
            if pair is None:
                continue
            own = Timing(*self.tx.execute(_OWN_TIMING, {"key": request_of(first)}).one())
            # The nearest often settles it, which saves reading a long row of look-alikes.
            for timings in (TIMING_OF_ONE, comparison.timings_of_all):
                unsent, gone = [], []
                for request_pk, contra_pk, *timing in self.tx.execute(timings, values | {"twin_pk": pair[1]}):
                    if comparison.rule(own, Timing(*timing), self.tx.now, days):
                        if contra_pk is None:
                            unsent.append(request_pk)
                        else:
                            gone.append((request_pk, contra_pk))
                if unsent or gone:
                    twins = comparison.twins & self._among(unsent, gone)
                    finding = with_twins(twins, likeness=comparison.likeness)
                    self._hold_twins(finding, (first, last), {"kind": kind, **terms}, comparison.likeness)

    def _among(self, unsent: list[int], gone: list[tuple[int, int]]) -> ColumnElement[bool]:
        conn = self.tx.conn
        return (~GONE & among(conn, TWIN.c.request_pk, unsent)) | (
            GONE
            & among(conn, TWIN.c.request_pk, [request_pk for request_pk, _ in gone])
            & among(conn, TWIN.c.contra_pk, [contra_pk for _, contra_pk in gone])
        )

    def _hold_twins(
        self,
        finding: Select[int, str],
        span: Span,
        values: dict[str, object],
        likeness: Likeness = BY_REFERENCE,
    ) -> None:
        for first, last in pieces(span):
            twins = self.tx.execute(finding, {"first": first, "last": last, **values}).all()
            if twins:
                why = f"A possible duplicate: another payment has the same {likeness.words}."
                self._hold(Guard.DUPLICATE, [key for key, _ in twins], why)
                self._give_reasons(
                    (key, f"A possible duplicate: {id} has the same {likeness.words}.") for key, id in twins
                )

    def _give_reasons(self, reasons: Iterable[tuple[int, str]]) -> None:
        """Payments that one item holds each get their own."""
        also = f" Also: {self.doubt}" if self.doubt else ""
        self.tx.execute(_OWN_REASON, [{"key": key, "reason_text": text + also} for key, text in reasons])

    def _hold(self, guard: Guard, keys: Sequence[int], why: str) -> None:
        if keys:
            self.hold(spans_of(keys), why, guard.value)
