"""The simulated bank's STATEMENT."""

from datetime import date
from typing import IO

from absa_bridge.formats.records import (
    AccountHeader,
    AccountLine,
    AccountsTrailer,
    StatementHeader,
    StatementTrailer,
)
from absa_bridge.simulator.state import Account, Client, Movement, State
from fixed_width import Writer

_LAST_STATEMENT_NUMBER = 99_999
_ORIGIN_COLUMN = 21


def _description(what: str, origin: str) -> str:
    return what.ljust(_ORIGIN_COLUMN) + origin


def contra_description(cents: int) -> str:
    """No public statement shows a contra, so these words are a guess."""
    return _description("ACB DEBIT" if cents < 0 else "ACB CREDIT", "SETTLEMENT")


def unpaid_movement(day: date, cents: int, reference: str) -> Movement:
    """A public statement shows this for a returned EFT. A debit order's is taken to be its mirror."""
    return Movement(day, cents, _description("ACB CONTRA", "SETTLEMENT"), f"UNPAID    {reference}")


def book(state: State, own_account: str, movement: Movement) -> None:
    """Refuses a line that does not fit its record, since it would spoil every later statement."""
    _line(own_account, Account(), movement)
    state.account(own_account).movements.append(movement)


def next_statement_number(account: Account) -> None:
    account.statement_number = account.statement_number % _LAST_STATEMENT_NUMBER + 1


def write_statement(target: IO[bytes], state: State, client: Client, day: date, today: date) -> None:
    """Every account, with all that moved up to `day` and is on no statement yet."""
    out = Writer(target)
    generation = f"{state.next_file_number():09}"
    out.add(
        StatementHeader,
        mode=client.mode,
        date=today,
        client_code=client.code,
        client_name=client.name,
        destination=client.code,
        generation=generation,
    )
    net_cents = sum(_write_account(out, number, account, day) for number, account in state.accounts.items())
    out.add(AccountsTrailer, net_cents=net_cents, records=out.count)
    out.add(StatementTrailer, mode=client.mode, date=today, records=out.count + 1, generation=generation)


def _write_account(out: Writer, number: str, account: Account, day: date) -> int:
    due = sorted((each for each in account.movements if each.day <= day), key=lambda each: each.day)
    account.movements = [each for each in account.movements if each.day > day]
    next_statement_number(account)
    opening_cents = account.stated_cents
    out.add(
        AccountHeader, account=number, number=account.statement_number, date=day, opening_cents=opening_cents
    )
    for movement in due or [Movement(day, 0, "GEEN/NO TRAN", "")]:
        account.stated_cents += movement.amount_cents
        out.extend([_line(number, account, movement)])
    return account.stated_cents - opening_cents


def _line(number: str, account: Account, movement: Movement) -> str:
    return AccountLine.format(
        account=number,
        number=account.statement_number,
        processing_date=movement.day,
        effective_date=movement.day,
        amount_cents=movement.amount_cents,
        balance_cents=account.stated_cents,
        description=movement.description,
        reference=movement.reference,
    )
