"""The interface of a bank connector. Other packages build on it, so it only ever grows.

A package names a subclass in the entry point group `absa_bridge.connectors`. It is called with the
programme's settings as a dict of text, and raises `ValueError` if they are wrong.
"""

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from absa_bridge.errors import BridgeError

__all__ = ["Connector", "Declined", "Disbursement", "Envelope"]


@dataclass(frozen=True)
class Envelope:
    id: str
    program: str
    cycle: str
    currency: str
    today: dt.date
    block_reference: str | None


@dataclass(frozen=True, slots=True)
class Disbursement:
    id: str
    beneficiary_id: str
    beneficiary_name: str
    amount_cents: int
    """Hundredths of the currency's major unit."""
    narrative: str
    address: Mapping[str, str]
    """The parts of its financial address that are not empty."""


class Declined(BridgeError):
    """The attempt failed, and the bank certainly did not act on it. It is tried again later."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.code = code


class Connector(ABC):
    """After any error but `Declined`, a block or a payment is never repeated without an operator's word."""

    batch_size = 1000
    """The most disbursements that one call to `disburse` gets."""

    def unpayable(self, disbursements: Sequence[Disbursement]) -> Mapping[str, str]:
        """Why it cannot pay some of them, by id. It must be quick, and use no network."""
        return {}

    @abstractmethod
    def check_funds(self, envelope: Envelope, cents: int) -> None:
        """Raises `Declined` unless that much is available."""

    @abstractmethod
    def block_funds(self, envelope: Envelope, cents: int) -> str:
        """Returns the bank's reference."""

    @abstractmethod
    def disburse(self, envelope: Envelope, disbursements: Sequence[Disbursement]) -> None:
        """Pays them all, or raises `Declined` if it paid none."""
