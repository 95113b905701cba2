"""The cash forecast and the journal."""

from typing import Annotated

from absa_bridge.settings.types import Section, matching

LedgerCode = Annotated[str, matching(r"[^\x00-\x1f\x7f]{1,64}", "a code of 1 to 64 characters")]


class Forecast(Section):
    warn_of_shortfall: bool = False
    """Makes a shortfall an attention item, from the business day before."""


class Journal(Section):
    bank: LedgerCode = "BANK"
    """The code of an own account that has no `ledger_code`."""
    eft: LedgerCode = "PAYABLES"
    """What an EFT without a `ledger_code` debits."""
    debit_order: LedgerCode = "RECEIVABLES"
    """What a debit order without a `ledger_code` credits."""
