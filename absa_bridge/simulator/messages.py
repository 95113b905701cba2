"""What the simulated bank can say about a file."""

from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from typing import NamedTuple

from absa_bridge.formats.common import Mode
from absa_bridge.formats.enquiry_records import EnquirySetHeader
from absa_bridge.formats.records import SetContra, SetHeader


class BankMessage(Enum):
    """A code and its text. The texts are ours.

    Codes that start with 0 are the real bank's. Public files show no code for the other faults, so
    those that start with 9 are the simulator's inventions.
    """

    TRANSMISSION_NUMBER = "00006", "TRANSMISSION NUMBER IS NOT THE NEXT"
    NUMBER_NOT_CHECKED = "00006", "TEST: TRANSMISSION NUMBER NOT CHECKED"
    GENERATION = "00006", "GENERATION NUMBER IS NOT THE NEXT"
    NO_LIVE_DATA = "00014", "TEST: NOTHING WAS LIVE"
    OWN_BRANCH = "00023", "OWN BRANCH IS WRONG"
    DOUBTFUL_ACCOUNT = "00032", "PAYEE DETAILS ARE DOUBTFUL"
    CONTRA_OWN_BRANCH = "00045", "OWN BRANCH IS WRONG ON THE CONTRA"
    CONTRA_HOMING_BRANCH = "00050", "HOMING BRANCH IS WRONG ON THE CONTRA"

    TOLD_TO_REJECT = "90001", "THE SIMULATOR WAS TOLD TO REJECT THIS"
    CLIENT_CODE = "90002", "UNKNOWN CLIENT CODE"
    MODE = "90003", "WRONG MODE"
    RECORD_LENGTH = "90004", "WRONG RECORD LENGTH"
    CHARACTER = "90005", "CHARACTER NOT ALLOWED"
    UNREADABLE = "90006", "RECORD INVALID OR OUT OF PLACE"
    RECORD_COUNT = "90007", "TRAILER MISSING OR ITS COUNT WRONG"
    FUTURE_FILE = "90008", "TRANSMISSION DATE IS IN THE FUTURE"

    SEQUENCE = "90011", "SEQUENCE NUMBER IS NOT THE NEXT"
    ACTION_DATE = "90012", "ACTION DATE IS PAST OR OUTSIDE THE SET'S DATES"
    CONTRA = "90013", "CONTRA MISSING OR NOT EQUAL TO ITS PAYMENTS"
    COUNTS = "90014", "SET TRAILER COUNTS ARE WRONG"
    TOTALS = "90015", "SET TRAILER TOTALS ARE WRONG"
    HASH = "90016", "SET TRAILER HASH IS WRONG"
    SET_DIFFERS = "90017", "A RECORD DISAGREES WITH ITS SET HEADER"

    BAD_ACCOUNT = "90021", "PAYEE ACCOUNT IS INVALID"
    BAD_DETAILS = "90022", "AMOUNT OR ACCOUNT TYPE IS INVALID"

    @property
    def rejects(self) -> bool:
        return self not in (
            BankMessage.NUMBER_NOT_CHECKED,
            BankMessage.NO_LIVE_DATA,
            BankMessage.DOUBTFUL_ACCOUNT,
        )


class Remark(NamedTuple):
    finding: BankMessage
    place: int = 0
    """The sequence number under a set, the line under a transmission, or 0 for the whole of it."""


def _passes(remarks: list[Remark]) -> bool:
    return not any(remark.finding.rejects for remark in remarks)


@dataclass
class CheckedSet:
    header: SetHeader
    line: int
    transfers: int = 0
    """Payments and contras."""
    contras: list[SetContra] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def accepted(self) -> bool:
        return _passes(self.remarks)

    @property
    def last_sequence(self) -> int:
        return self.header.first_sequence + self.transfers - 1


@dataclass
class CheckedEnquiries:
    header: EnquirySetHeader
    records: list[str]
    remarks: list[Remark] = field(default_factory=list)

    @property
    def accepted(self) -> bool:
        return _passes(self.remarks)


@dataclass
class CheckedFile:
    """Addressed as the file was, so that its sender can read the answer even to a wrong code or mode."""

    mode: Mode
    client_code: str
    date: date
    transmission: int = 0
    reference: str = ""
    sets: list[CheckedSet] = field(default_factory=list)
    enquiry_sets: list[CheckedEnquiries] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    @property
    def accepted(self) -> bool:
        return _passes(self.remarks)
