"""The one gate before money leaves. It is asked for an INPUT file, a disbursement and a payout call."""

from abc import ABC, abstractmethod

SEAL_BROKEN = "seal_broken"
"""The kind of attention item, and the code of a refusal."""
DATABASE_EDITED = "database_edited"
"""The kind of item for an edit that leaves no payment held."""


class Gate(ABC):
    """Each question sets aside what may not leave, and says whether anything is left to ask about."""

    def ask(self) -> bool:
        """In the write that records the departure. The seal is first: the rest read sealed values."""
        return self.seal() and self.hold() and self.approval() and self.limits()

    @abstractmethod
    def seal(self) -> bool:
        """Is it what was submitted?"""

    def hold(self) -> bool:
        """Has a person or a guard stopped it?"""
        return True

    def approval(self) -> bool:
        """Has it the approvals that the settings ask for?"""
        return True

    def limits(self) -> bool:
        """Is it within the limits?"""
        return True
