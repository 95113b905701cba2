"""How many approvers a request needs. The rules need no database."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from absa_bridge.settings.approvals import ApprovalRule


class Scope(NamedTuple):
    """What a rule can be narrowed by."""

    kind: str
    profile: str | None

    def fits(self, rule: ApprovalRule) -> bool:
        # Only an envelope that is paid with EFTs has a profile.
        kinds = (self.kind, "eft") if self.kind == "envelope" and self.profile else (self.kind,)
        return rule.kind in (None, *kinds) and rule.profile in (None, self.profile)

    def __str__(self) -> str:
        return f"{self.kind} {self.profile or ''}"

    @classmethod
    def parse(cls, text: str) -> "Scope":
        kind, _, profile = text.partition(" ")
        return cls(kind, profile or None)


def approvers_needed(
    rules: Sequence[ApprovalRule], scope: Scope, cents: int | None, earlier: Mapping[str, int]
) -> int:
    """The strictest rule that fits applies. An amount that is not known in rand is above them all.

    `earlier` is what the same submitter sent that day without approval, by scope. A rule counts what fits it.
    """

    def is_above(rule: ApprovalRule) -> bool:
        before = sum(amount for name, amount in earlier.items() if Scope.parse(name).fits(rule))
        return cents is None or cents + before > rule.above

    return max((rule.approvers for rule in rules if scope.fits(rule) and is_above(rule)), default=0)
