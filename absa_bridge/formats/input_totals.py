"""What a user set's trailer says of its records."""

from dataclasses import dataclass

from absa_bridge.formats.common import Kind
from absa_bridge.formats.records import Payment, SetTrailer

SHORT_ACCOUNT_DIGITS = Payment.account_number.length


@dataclass(slots=True)
class SetTotals:
    payments: int = 0
    payment_cents: int = 0
    contras: int = 0
    contra_cents: int = 0
    account_sum: int = 0
    """Of a long account, only the last 11 digits count."""

    def trailer_values(self, kind: Kind) -> dict[str, int]:
        # A contra counts on the side opposite its payments.
        side, opposite = ("credit", "debit") if kind == "eft" else ("debit", "credit")
        return {
            f"{side}_count": self.payments,
            f"{side}_cents": self.payment_cents,
            f"{opposite}_count": self.contras,
            f"{opposite}_cents": self.contra_cents,
            "contra_count": self.contras,
            "hash_total": self.account_sum % 10**SetTrailer.hash_total.length,
        }
