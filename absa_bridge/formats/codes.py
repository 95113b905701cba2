"""The bank's codes, as far as public files show them."""

OUT_OF_SEQUENCE = "00006"
"""A transmission or generation number is not the next one."""

OWN_ACCOUNT_CODES = frozenset({"00023", "00045", "00050"})
"""Our own branch is wrong, on a payment or on the contra."""

DOUBT_CODES = frozenset({"00032", "00035", "00080"})
"""The bank doubts a payee's details, and pays all the same."""

OWN_FUNDS = "932"

STOPPED_ACCOUNT_CODES = frozenset({"018", "034"})
"""Unpaids after which the account should not be tried again."""

STOPPED_DEBIT_ORDER_CODES = frozenset({"004", "012", "026", "030", "032", "036"})
"""The same, if it was a debit order that came back."""

REFUSED_ACCOUNT_CODES = frozenset(
    {"003", "006", "008", "010", "012", "014", "016", "018", "026", "056", "899", "999"}
)
"""Unpaids that find fault with the account, and not with its funds or a mandate."""

NO_FUNDS = "002"
"""Two of these running end a debit order's mandate."""

ACCOUNT_TYPES = {"current": 1, "cheque": 1, "savings": 2, "transmission": 3, "bond": 4, "subscription": 6}

_REASONS = {
    "002": "insufficient funds",
    "003": "the account does not take such entries",
    "004": "stopped by the account holder",
    "006": "account frozen",
    "008": "the account holder is in liquidation",
    "010": "the account holder is sequestrated",
    "012": "account closed",
    "014": "the account moved within its bank",
    "016": "the account moved to another bank",
    "018": "the account holder has died",
    "022": "funds not cleared",
    "026": "no such account",
    "028": "recalled",
    "030": "disputed: no authority to debit",
    "032": "disputed: outside the terms of the authority",
    "034": "disputed: authority cancelled",
    "036": "disputed: stopped before",
    "056": "the account is not FICA compliant",
    "898": "possibly stopped",
    "899": "refused before distribution",
    "902": "over a limit",
    OWN_FUNDS: "insufficient funds in our own account",
    "999": "invalid data",
}

_QUALIFIERS = {"81046": "wrong branch code", "81047": "wrong account number"}


def unpaid_meaning(reason: str, qualifier: str) -> str:
    """Why a payment came back, in plain words. A code that we do not know is shown as its number."""
    meaning = _REASONS.get(reason, f"reason {reason}")
    if not qualifier.strip("0 "):
        return meaning
    return f"{meaning} ({_QUALIFIERS.get(qualifier, f'qualifier {qualifier}')})"
