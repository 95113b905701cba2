"""The MT940 statements of the simulated OpenG2P bank."""

from datetime import date
from decimal import Decimal
from typing import NamedTuple

_WIDTH = 65


class Booking(NamedTuple):
    mark: str
    """`D` or `C`, or `RD` or `RC` for one that is reversed."""
    amount: Decimal
    reference: str
    text: str = ""


class Statements:
    """Each statement has what was booked since the last."""

    def __init__(self, account: str, currency: str, balance: Decimal) -> None:
        self.account, self.currency, self.balance = account, currency, balance
        self.number = 0
        self.booked: list[Booking] = []

    def write(self, day: date) -> bytes:
        self.number += 1
        lines = [f":20:STMT{self.number}", f":25:{self.account}", f":28C:{self.number}/1"]
        lines.append(self._balance("60F", day))
        for place, one in enumerate(self.booked, 1):
            self.balance += one.amount if one.mark in ("C", "RD") else -one.amount
            references = f"{one.reference[:16]}//B{self.number}X{place}"
            lines.append(f":61:{day:%y%m%d%m%d}{one.mark}{_amount(one.amount)}NTRF{references}")
            text = f"{one.text} {one.reference}".strip()
            lines.append(":86:" + "\r\n".join(text[at : at + _WIDTH] for at in range(0, len(text), _WIDTH)))
        self.booked = []
        return "\r\n".join([*lines, self._balance("62F", day), "-", ""]).encode()

    def _balance(self, tag: str, day: date) -> str:
        return f":{tag}:{'D' if self.balance < 0 else 'C'}{day:%y%m%d}{self.currency}{_amount(self.balance)}"


def _amount(amount: Decimal) -> str:
    return f"{abs(amount):.2f}".replace(".", ",")
