"""What a proof of payment says, and which payments may have one."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.errors import Refused
from absa_bridge.formats.banks import masked_account
from absa_bridge.ledger.payment_queries import PaymentView
from absa_bridge.ledger.tables import contras, events, payments
from absa_bridge.money import rand
from absa_bridge.reconciliation.tables import IS_WAITING, ReturnOutcome, ReturnType, returns
from absa_bridge.settings.model import Settings

_STATUSES = {
    "accepted": "Accepted by the bank",
    "settled": "Settled: accepted by the bank, and its batch is on our statement",
}


class Advice(NamedTuple):
    id: str
    title: str
    issuer: str
    amount: str
    facts: list[tuple[str, str]]
    notes: list[str]


class Advisor:
    def __init__(self, conn: Connection, settings: Settings) -> None:
        self._conn, self._settings = conn, settings
        self._redirected = cache(self._find_redirected)
        # Such an unpaid leaves the payment's status as it was, but something did come back.
        differing = select(returns.c.payment_pk).where(IS_WAITING, returns.c.outcome == ReturnOutcome.DIFFERS)
        self._in_doubt = set(conn.scalars(differing.where(returns.c.type == ReturnType.UNPAID)))
        self.left_out = 0

    def require(self, payment: PaymentView) -> None:
        if payment.reason_source == "output" or payment.pk in self._in_doubt:
            why = payment.reason_text or "with another amount"
            raise Refused(f"{payment.id} came back unpaid ({why}), so it has no proof.", code="came_back")
        if payment.status not in _STATUSES:
            text = f"{payment.id} is {payment.status}. Only a payment that the bank has accepted has a proof."
            raise Refused(text, code="not_accepted")

    def advices(self, found: Iterable[PaymentView]) -> Iterator[Advice]:
        for payment in found:
            try:
                self.require(payment)
            except Refused:
                self.left_out += 1
            else:
                yield self._advice(payment)

    def _advice(self, payment: PaymentView) -> Advice:
        profile = self._settings.profiles[self._settings.pick_profile(payment.profile)]
        own = select(contras.c.own_branch, contras.c.own_account).where(payments.c.pk == payment.pk)
        branch, number = self._conn.execute(own.where(contras.c.pk == payments.c.contra_pk)).one()
        us = profile.client_name, masked_account(branch, number)
        them = payment.account_name, masked_account(payment.branch_code, payment.account_number)
        is_eft = payment.kind == "eft"
        payer, payee = (us, them) if is_eft else (them, us)
        assert payment.action_date
        facts = [
            ("Date", f"{payment.action_date.day} {payment.action_date:%B %Y}"),
            ("Payer", payer[0]),
            ("Payer's account", payer[1]),
            ("Payee", payee[0]),
            ("Payee's account", payee[1]),
            (
                f"Reference for the {'payee' if is_eft else 'payer'}",
                f"{profile.short_name} {payment.reference}",
            ),
            ("Status", _STATUSES[payment.status]),
            ("Our payment id", payment.id),
        ]
        notes = [
            "This is our own record, and not the bank's. The bank did not issue it, and it is no guarantee "
            "that the money has arrived. A bank can still return a payment, so check your own statement."
        ]
        if payment.pk in self._redirected(payment.request_pk):
            notes.insert(0, "The bank has told us that it sent this payment on to a newer account.")
        title = "Proof of payment" if is_eft else "Proof of collection"
        if profile.mode == "test" or self._settings.rehearsal:
            title = f"{title}: a test, no money moved"
        return Advice(payment.id, title, profile.client_name, rand(payment.amount_cents), facts, notes)

    def _find_redirected(self, request_pk: int) -> set[int]:
        noted = select(events.c.payment_pk).filter_by(request_pk=request_pk, kind="payment.redirected")
        return set(self._conn.scalars(noted))
