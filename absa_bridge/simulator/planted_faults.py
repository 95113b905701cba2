"""Ways to make the simulated bank's files disagree with what was sent: `bank.plant`.

Each takes effect in the next OUTPUT or STATEMENT. A contra is named by any of its payments.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date

from absa_bridge.errors import NotFound
from absa_bridge.formats.common import LAST_SEQUENCE
from absa_bridge.formats.records import Payment
from absa_bridge.simulator.outputs import NO_QUALIFIER, return_unpaid
from absa_bridge.simulator.state import Movement, Paid, Return, State
from absa_bridge.simulator.statements import book, contra_description, next_statement_number, unpaid_movement

_ACCOUNT_CLOSED = "012"


class PlantedFaults:
    def __init__(
        self, change: Callable[[], AbstractContextManager[State]], today: Callable[[], date]
    ) -> None:
        self._change = change
        self._today = today

    def missing_contra(self, payment: Paid) -> None:
        with self._change() as state:
            state.account(payment.own_account).movements.remove(_contra(state, payment))

    def other_contra_amount(self, payment: Paid, more_cents: int) -> None:
        """The contra moves `more_cents` more than it should, or less if that is negative."""
        with self._change() as state:
            contra = _contra(state, payment)
            contra.amount_cents += -more_cents if payment.kind == "eft" else more_cents

    def duplicate_contra(self, payment: Paid) -> None:
        with self._change() as state:
            book(state, payment.own_account, replace(_contra(state, payment), balances=None))

    def contra_without_reference(self, payment: Paid) -> None:
        """Do this to two sets of one account, date and total for an ambiguous match."""
        with self._change() as state:
            _contra(state, payment).reference = ""

    def unexpected_contra(self, own_account: str, amount_cents: int, short_name: str) -> None:
        """A contra of no set. Below 0, money leaves the account."""
        with self._change() as state:
            tag = f"X{state.next_file_number()}"
            reference = f"{short_name.ljust(Payment.short_name.length)}CONTRA{tag}"
            book(
                state,
                own_account,
                Movement(self._today(), amount_cents, contra_description(amount_cents), reference),
            )

    def other_unpaid_amount(self, payment: Paid, more_cents: int) -> None:
        """An unpaid with the payment's numbers and another amount. The payment stays paid."""
        with self._change() as state:
            other = replace(payment, amount_cents=payment.amount_cents + more_cents)
            return_unpaid(state, other, _ACCOUNT_CLOSED, self._today())

    def unmatched_output_item(self, like: Paid) -> None:
        """An unpaid that is like this payment in all but its sequence number. No money moves."""
        with self._change() as state:
            state.returns.append(Return(replace(like, sequence=LAST_SEQUENCE), _ACCOUNT_CLOSED, NO_QUALIFIER))

    def unmatched_unpaid_line(self, own_account: str, amount_cents: int, reference: str) -> None:
        """An UNPAID line of which no OUTPUT tells."""
        with self._change() as state:
            book(state, own_account, unpaid_movement(self._today(), amount_cents, reference))

    def gap_in_numbers(self, own_account: str) -> None:
        with self._change() as state:
            next_statement_number(state.account(own_account))

    def gap_in_balance(self, own_account: str, cents: int) -> None:
        """The next statement opens `cents` above the last one's close."""
        with self._change() as state:
            state.account(own_account).stated_cents += cents


def _contra(state: State, payment: Paid) -> Movement:
    for movement in state.account(payment.own_account).movements:
        if movement.balances and movement.balances.covers(payment):
            return movement
    raise NotFound("That payment's contra is no longer waiting for a statement.")
