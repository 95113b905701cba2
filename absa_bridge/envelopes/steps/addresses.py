"""Sorts resolved disbursements into those that the connector can pay and those that need a person."""

from collections.abc import Mapping, Sequence

from absa_bridge.envelopes import tables
from absa_bridge.envelopes.connector import Disbursement
from absa_bridge.envelopes.connectors.registry import Program
from absa_bridge.envelopes.financial_address import address_of
from absa_bridge.ledger.transaction import Transaction

NO_FIT = "No account can be read from its address. See the settings fa_pattern and fa_keys of the mapper."


def split_payable(
    tx: Transaction, program: Program, rows: Sequence[tables.Disbursement], fas: Mapping[str, str | None]
) -> tuple[list[Disbursement], dict[str, str]]:
    """The payable ones, and why each of the others is not. `fas` has their addresses by id."""
    faults = {}
    candidates = []
    for row in rows:
        fa = fas[row.id]
        address = address_of(program.settings.mapper, fa) if fa else None
        if not row.amount_cents:
            faults[row.id] = "Its amount is zero, so there is nothing to pay. Cancel it."
        elif address is None:
            faults[row.id] = NO_FIT if fa else "It has not been resolved."
        else:
            details = (row.beneficiary_id, row.beneficiary_name, row.amount_cents, row.narrative)
            candidates.append(Disbursement(row.id, *details, address))
    faults.update(program.unpayable(tx, candidates))
    return [one for one in candidates if one.id not in faults], faults
