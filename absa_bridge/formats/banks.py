"""Banks' names by universal branch code. They are only shown: any other code is just as valid."""

from absa_bridge.text import mask

BANKS = {
    "632005": "Absa",
    "430000": "African Bank",
    "462005": "Bidvest",
    "470010": "Capitec",
    "679000": "Discovery",
    "250655": "FNB",
    "580105": "Investec",
    "198765": "Nedbank",
    "051001": "Standard Bank",
    "678910": "TymeBank",
}


def bank_of(branch_code: str) -> str:
    """`FNB`, or `branch 123456`."""
    return BANKS.get(branch_code) or f"branch {branch_code}"


def masked_account(branch_code: str, account_number: str) -> str:
    """`FNB ****6701`."""
    return f"{bank_of(branch_code)} {mask(account_number)}"
