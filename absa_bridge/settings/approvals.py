"""The rules that say which requests need approval."""

from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from absa_bridge.settings.types import AnyCase, Cents, Section

Rate = Annotated[Decimal, Field(gt=0, max_digits=15, allow_inf_nan=False)]


class ApprovalRule(Section):
    above: Cents
    """The rule fits a request whose total is more than this many rand. 0 fits every request."""
    approvers: int = Field(ge=1, le=10)
    """How many people must approve it. Of the rules that fit, the one with the most applies."""
    kind: Annotated[Literal["eft", "debit_order", "envelope", "payout"], AnyCase] | None = None
    """Narrows the rule to one kind. `eft` also fits an envelope that is paid with EFTs."""
    profile: str | None = None
    """Narrows the rule to one profile. Payouts have none, and nor have envelopes that another bank pays."""
