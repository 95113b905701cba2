"""The simulated bank's unpaids and redirects, and the OUTPUT that reports them."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import IO

from absa_bridge.formats.common import Mode
from absa_bridge.formats.records import (
    BankHeader,
    Payment,
    RedirectItem,
    Returned,
    ReturnsHeader,
    ReturnsTrailer,
    Trailer,
    UnpaidItem,
    UserHeader,
)
from absa_bridge.simulator.state import Client, Paid, Redirection, Return, State
from absa_bridge.simulator.statements import unpaid_movement
from fixed_width import Writer

NO_QUALIFIER = "00000"

Item = Return | Redirection

_SERVICES = {"eft": "09", "debit_order": "01"}


def return_unpaid(
    state: State, payment: Paid, reason: str, today: date, qualifier: str = NO_QUALIFIER
) -> None:
    """Undoes a payment: an item for the next OUTPUT, and a line for the statement."""
    item = Return(payment, reason, qualifier)
    require_writable(item)
    payment.returned = True
    state.returns.append(item)
    cents = payment.amount_cents if payment.kind == "eft" else -payment.amount_cents
    movement = unpaid_movement(max(today, payment.action_date), cents, payment.reference)
    state.account(payment.own_account).movements.append(movement)


def require_writable(item: Item) -> None:
    """An item that does not fit its record would otherwise spoil every later OUTPUT."""
    _record(item, "live")


def write_header(out: Writer, state: State, client: Client, today: date, reference: str = "") -> None:
    out.add(
        BankHeader,
        mode=client.mode,
        date=today,
        client_name=client.name,
        bank_counter=f"{state.next_file_number():07}",
        client_code=client.code,
        reference=reference,
    )


def write_output(target: IO[bytes], state: State, client: Client, today: date) -> None:
    """Reports everything that is waiting, once."""
    out = Writer(target)
    write_header(out, state, client, today)
    by_user_code: defaultdict[str, list[Item]] = defaultdict(list)
    waiting: list[Item] = [*state.redirections, *state.returns]
    for item in waiting:
        by_user_code[item.payment.user_code].append(item)
    for user_code, items in by_user_code.items():
        service = _SERVICES[items[0].payment.kind]
        out.add(
            UserHeader,
            mode=client.mode,
            user_code=user_code,
            bank_generation=state.files_written,
            service=service,
        )
        _write_sets(out, items, client.mode)
        _write_trailer(out, "019", items, client.mode)
    out.add(Trailer, mode=client.mode, records=out.count + 1)
    state.returns, state.redirections = [], []


def _write_sets(out: Writer, items: Iterable[Item], mode: Mode) -> None:
    sets: defaultdict[tuple[bool, str, str, date], list[Item]] = defaultdict(list)
    for item in items:
        payment = item.payment
        sets[
            isinstance(item, Redirection), payment.own_branch, payment.own_account, payment.action_date
        ].append(item)
    for (redirects, own_branch, own_account, action_date), members in sets.items():
        out.add(
            ReturnsHeader,
            mode=mode,
            redirects=redirects,
            user_code=members[0].payment.user_code,
            own_branch=own_branch,
            own_account=own_account,
            action_date=action_date,
        )
        out.extend(_record(item, mode) for item in members)
        _write_trailer(out, "018" if redirects else "014", members, mode)


def _account(payment: Paid) -> str:
    """No public file shows what the real bank does with a longer account. This keeps its end."""
    return payment.account_number[-Returned.account_number.length :]


def _record(item: Item, mode: Mode) -> str:
    payment = item.payment
    values = {
        "mode": mode,
        "kind": payment.kind,
        "transmission_date": payment.transmission_date,
        "sequence": payment.sequence,
        "branch_code": payment.branch_code,
        "account_number": _account(payment),
        "amount_cents": payment.amount_cents,
        "reference": payment.short_name.ljust(Payment.short_name.length) + payment.reference,
        "name": payment.name,
    }
    if isinstance(item, Return):
        return UnpaidItem.format(**values, reason=item.reason, qualifier=item.qualifier)
    return RedirectItem.format(
        **values,
        new_branch_code=item.branch_code,
        new_account_number=item.account_number,
        new_account_type=item.account_type,
    )


def _write_trailer(out: Writer, record_id: str, items: list[Item], mode: Mode) -> None:
    debits = [item.payment.amount_cents for item in items if item.payment.kind == "debit_order"]
    credits = [item.payment.amount_cents for item in items if item.payment.kind == "eft"]
    out.add(
        ReturnsTrailer,
        record_id=record_id,
        mode=mode,
        debit_count=len(debits),
        credit_count=len(credits),
        hash_total=sum(int(_account(item.payment)) for item in items) % 10**ReturnsTrailer.hash_total.length,
        debit_cents=sum(debits),
        credit_cents=sum(credits),
    )
