"""All that the simulated bank remembers."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.common import Kind, Mode


@dataclass(frozen=True)
class Client:
    code: str
    name: str
    mode: Mode


@dataclass(slots=True)
class Paid:
    """A payment that the bank executed. Account numbers have no leading zeros."""

    kind: Kind
    user_code: str
    transmission: int
    transmission_date: date
    generation: int
    sequence: int
    own_branch: str
    own_account: str
    branch_code: str
    account_number: str
    amount_cents: int
    short_name: str
    reference: str
    name: str
    action_date: date
    returned: bool = False


@dataclass
class Return:
    """An unpaid that no OUTPUT has reported yet."""

    payment: Paid
    reason: str
    qualifier: str


@dataclass
class Redirection:
    """A redirect that no OUTPUT has reported yet."""

    payment: Paid
    branch_code: str
    account_number: str
    account_type: int


@dataclass
class Balanced:
    """The payments that one contra stands for."""

    user_code: str
    transmission: int
    transmission_date: date
    first_sequence: int
    contra_sequence: int

    def covers(self, payment: Paid) -> bool:
        sent = payment.user_code, payment.transmission, payment.transmission_date
        same_file = sent == (self.user_code, self.transmission, self.transmission_date)
        return same_file and self.first_sequence <= payment.sequence < self.contra_sequence


@dataclass
class Movement:
    """A line that no statement has shown yet."""

    day: date
    amount_cents: int
    description: str
    reference: str
    balances: Balanced | None = None


@dataclass
class Account:
    branch_code: str | None = None
    """None where nobody told the bank, which then takes any."""
    stated_cents: int = 0
    """The closing balance of the last statement."""
    statement_number: int = 0
    movements: list[Movement] = field(default_factory=list)
    event: int = 0
    notified_cents: int = 0
    """The event number and the balance of NotifyMe's last line."""


@dataclass
class Notice:
    """A line that no NotifyMe file has told of yet."""

    account: str
    event: int
    amount_cents: int
    balance_cents: int
    reference: str
    cleared: bool = True


@dataclass
class State:
    transmission: int = 0
    generations: dict[str, int] = field(default_factory=dict)
    sequences: dict[str, dict[date, int]] = field(default_factory=dict)
    """The last sequence of each user code on each transmission date."""
    files_written: int = 0
    accounts: dict[str, Account] = field(default_factory=dict)
    paid: list[Paid] = field(default_factory=list)
    returns: list[Return] = field(default_factory=list)
    redirections: list[Redirection] = field(default_factory=list)
    bad_accounts: set[str] = field(default_factory=set)
    doubtful_accounts: set[str] = field(default_factory=set)
    unpaid_accounts: dict[str, str] = field(default_factory=dict)
    """The reason with which each payment to these accounts comes back."""
    files_to_reject: int = 0
    names_first_bad_account: bool = False
    notices: list[Notice] = field(default_factory=list)
    notify_me_files: int = 0
    enquiry_generation: int = 0
    enquiries: list[str] = field(default_factory=list)
    """The records of the verification sets that wait for their answers."""
    enquiry_answers: dict[str, str] = field(default_factory=dict)
    """The result codes for these accounts. Any other matches."""

    def account(self, number: str) -> Account:
        """One of the client's own accounts. The bank opens it when it first meets it."""
        return self.accounts.setdefault(plain(number), Account())

    def next_file_number(self) -> int:
        self.files_written += 1
        return self.files_written


def plain(account_number: str) -> str:
    return account_number.lstrip("0") or "0"


_JSON = TypeAdapter(State)


def load(path: Path | None) -> State:
    if path is None or not path.exists():
        return State()
    try:
        return _JSON.validate_json(path.read_bytes())
    except ValidationError:
        raise InvalidInput(f"{path} is not a simulated bank's state. Remove it to start afresh.") from None


def save(state: State, path: Path | None) -> None:
    if path is not None:
        draft = path.with_name(f".{path.name}.part")
        draft.write_bytes(_JSON.dump_json(state))
        draft.replace(path)
