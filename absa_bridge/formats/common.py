"""What the bank's files share: names, limits and the error."""

from collections.abc import Sequence
from datetime import date
from typing import Final, Literal, NamedTuple

from absa_bridge.errors import InvalidInput

Kind = Literal["eft", "debit_order"]
ServiceName = Literal["eft", "debit_order", "verification"]
Mode = Literal["live", "test"]
FileType = Literal["input", "reply", "output", "statement", "notify_me", "mt940"]
WITHOUT_CLIENT: tuple[FileType, ...] = ("notify_me", "mt940")
"""These name no client code or mode, so they are applied whether or not a profile claims them."""

LAST_NUMBER = 9999
"""The last transmission or generation number. After it comes 1."""

VERIFICATION: Final = "verification"
"""The service that moves no money. Its sets share transmission numbers with payments, and nothing else."""
LAST_ENQUIRY_GENERATION = 9_999_999
ENQUIRY_ACCOUNT_DIGITS = 18

LAST_SEQUENCE = 999_999
MAX_CONTRA_CENTS = 99_999_999_999

MAX_PROBLEMS = 50
_PROBLEMS_IN_TEXT = 5


class FileHeader(NamedTuple):
    mode: Mode
    date: date
    client_code: str


class Problem(NamedTuple):
    line: int
    text: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.text}"


class FormatError(InvalidInput):
    """A bank file is faulty, or a value has no place in one."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("", code="faulty_file")
        self.problems = list(problems[:MAX_PROBLEMS])

    def __str__(self) -> str:
        text = "; ".join(map(str, self.problems[:_PROBLEMS_IN_TEXT]))
        more = len(self.problems) - _PROBLEMS_IN_TEXT
        if more <= 0:
            return text
        return f"{text}; and {'at least ' if len(self.problems) == MAX_PROBLEMS else ''}{more} more"
