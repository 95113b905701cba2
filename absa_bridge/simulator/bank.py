"""A stand-in for Absa, with its own counters and its own record of what it paid.

    bank = Bank(inbox, outbox, client_code="07001", client_name="KAROO", mode="live", now=clock)
    bank.refuse_account("1234567")
    bank.process()                       # answers each waiting INPUT
    bank.return_payment(bank.paid[0], "012")
    bank.send_output()
    bank.send_statement(day)

`replies`, `output` and `statement` give the same files as bytes, for `deliver` to hand over late,
twice or never.
"""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import date, datetime
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING

from absa_bridge.clock import ZONE
from absa_bridge.errors import InvalidInput, Refused
from absa_bridge.formats.codes import OWN_FUNDS
from absa_bridge.formats.common import Mode
from absa_bridge.simulator.enquiries import WRONG_HOLDER, write_answers
from absa_bridge.simulator.input_checks import check_input
from absa_bridge.simulator.notify_me import add_notice, notify_me
from absa_bridge.simulator.outputs import NO_QUALIFIER, require_writable, return_unpaid, write_output
from absa_bridge.simulator.planted_faults import PlantedFaults
from absa_bridge.simulator.replies import execute, write_reply
from absa_bridge.simulator.state import Client, Movement, Paid, Redirection, State, load, plain, save
from absa_bridge.simulator.statements import book, write_statement
from fixed_width import RecordError

if TYPE_CHECKING:
    from absa_bridge.simulator.pgp import BankPgp

__all__ = ["Bank", "Paid"]


class Bank:
    """Takes INPUT files from `inbox` and writes to `outbox`: the client's outbox and inbox.

    `keep_paid=False` saves the memory of the `paid` record. Use a Bank from one thread at a time.
    """

    def __init__(
        self,
        inbox: Path,
        outbox: Path,
        *,
        client_code: str,
        client_name: str,
        mode: Mode,
        now: Callable[[], datetime],
        state_file: Path | None = None,
        keep_paid: bool = True,
    ) -> None:
        self.inbox, self.outbox = inbox, outbox
        self._client = Client(client_code, client_name, mode)
        self._now = now
        self._state_file = state_file
        self._keep_paid = keep_paid
        self.state = load(state_file)
        # With it, the bank takes only signed and encrypted files, and sends only such.
        self.pgp: BankPgp | None = None
        self.plant = PlantedFaults(self._change, self._today)

    @property
    def paid(self) -> list[Paid]:
        """Every payment that the bank executed, in order, whether or not it came back."""
        return self.state.paid

    # How the bank will treat what arrives

    def set_transmission(self, last_accepted: int) -> None:
        with self._change() as state:
            state.transmission = last_accepted

    def set_generation(self, user_code: str, last_accepted: int, *, sequence: int = 0) -> None:
        """`sequence` is today's last."""
        with self._change() as state:
            state.generations[user_code] = last_accepted
            state.sequences.setdefault(user_code, {})[self._today()] = sequence

    def open_account(self, branch_code: str, account_number: str, balance_cents: int = 0) -> None:
        """From now on, another branch is wrong for this account. Opened again, it keeps its balance."""
        with self._change() as state:
            if plain(account_number) not in state.accounts:
                state.account(account_number).stated_cents = balance_cents
            state.account(account_number).branch_code = branch_code

    def refuse_account(self, account_number: str) -> None:
        """A payment to this account gets its set rejected, with a message that names its sequence."""
        with self._change() as state:
            state.bad_accounts.add(plain(account_number))

    def name_first_bad_account(self, only: bool = True) -> None:
        """A REPLY then names one bad account in each set, however many the set has."""
        with self._change() as state:
            state.names_first_bad_account = only

    def doubt_account(self, account_number: str) -> None:
        """A payment to this account is made, with a warning."""
        with self._change() as state:
            state.doubtful_accounts.add(plain(account_number))

    def always_unpaid(self, account_number: str, reason: str) -> None:
        """A payment to this account is accepted, and comes back in the next OUTPUT."""
        _check_reason(reason)
        with self._change() as state:
            state.unpaid_accounts[plain(account_number)] = reason

    def answer_enquiries(self, account_number: str, codes: str = WRONG_HOLDER) -> None:
        """Verification gives these result codes for this account, and zeros for the rest of the ten."""
        if not re.fullmatch("([0-9]{2}){1,10}", codes):
            text = f"Result codes are up to ten pairs of digits, such as 0002, and {codes!r} is not."
            raise InvalidInput(text, code="bad_code")
        with self._change() as state:
            state.enquiry_answers[plain(account_number)] = codes.ljust(20, "0")

    def clear_account(self, account_number: str) -> None:
        """Undoes the four above."""
        with self._change() as state:
            state.enquiry_answers.pop(plain(account_number), None)
            state.bad_accounts.discard(plain(account_number))
            state.doubtful_accounts.discard(plain(account_number))
            state.unpaid_accounts.pop(plain(account_number), None)

    def reject_next(self, files: int = 1) -> None:
        with self._change() as state:
            state.files_to_reject = files

    # What happens to a payment afterwards

    def return_payment(self, payment: Paid, reason: str, qualifier: str = NO_QUALIFIER) -> None:
        """`payment` is one of `paid`."""
        if payment.returned:
            raise Refused("That payment has come back already.")
        with self._change() as state:
            return_unpaid(state, payment, reason, self._today(), qualifier)

    def dispute(self, account_number: str, reason: str) -> None:
        """Returns the last debit order that still stands on this account, however long ago it was paid."""
        _check_reason(reason)
        for payment in reversed(self.paid):
            if (payment.kind, payment.account_number, payment.returned) == (
                "debit_order",
                plain(account_number),
                False,
            ):
                self.return_payment(payment, reason)
                return
        raise Refused(f"No debit order stands on account {account_number}.", code="nothing_to_dispute")

    def return_set(self, payment: Paid, reason: str = OWN_FUNDS) -> None:
        """Returns all that still stands of the payment's set. The contra stays on the statement."""
        with self._change() as state:
            for other in state.paid:
                if _set_of(other) == _set_of(payment) and not other.returned:
                    return_unpaid(state, other, reason, self._today())

    def redirect(self, payment: Paid, branch_code: str, account_number: str, account_type: int = 1) -> None:
        with self._change() as state:
            item = Redirection(payment, branch_code, account_number, account_type)
            require_writable(item)
            state.redirections.append(item)

    def book(self, own_account: str, amount_cents: int, description: str, reference: str = "") -> None:
        """Other activity for today's statement: a deposit or, below 0, a fee."""
        with self._change() as state:
            book(state, own_account, Movement(self._today(), amount_cents, description, reference))

    def deposit(self, own_account: str, amount_cents: int, reference: str, *, cleared: bool = True) -> None:
        """Money in, for the next NotifyMe file and for today's statement."""
        with self._change() as state:
            book(state, own_account, Movement(self._today(), amount_cents, "ACB CREDIT", reference))
            add_notice(state, own_account, amount_cents, reference, cleared)

    # Files

    def process(self) -> list[Path]:
        """Takes each waiting INPUT, and writes its REPLY."""
        written = []
        for stream in self._take():
            path = self._new_path("REPLY")
            with self._writing(path) as target:
                self._answer(stream, target)
            written.append(path)
        return written

    def send_output(self) -> Path:
        return self.deliver(self.output(), "OUTPUT")

    def send_answers(self) -> list[Path]:
        """The OUTPUT that answers the verification enquiries which were accepted, if any wait."""
        if not self.state.enquiries:
            return []
        target = BytesIO()
        with self._change() as state:
            write_answers(target, state, self._client, self._today())
        return [self.deliver(target.getvalue(), "OUTPUT")]

    def send_statement(self, day: date) -> Path:
        return self.deliver(self.statement(day), "STATEMENT")

    def send_notify_me(self) -> Path:
        return self.deliver(self.notify_me(), "NMB")

    def notify_me(self) -> bytes:
        with self._change() as state:
            notices, state.notices = state.notices, []
            state.notify_me_files += 1
            return notify_me(self._client, state.notify_me_files, self._now().astimezone(ZONE), notices)

    def replies(self) -> list[bytes]:
        """Like `process`, but delivers nothing."""
        return [self.answer(stream.read()) for stream in self._take()]

    def answer(self, input_file: bytes) -> bytes:
        """Judges and executes an INPUT, and returns the REPLY."""
        target = BytesIO()
        self._answer(BytesIO(input_file), target)
        return target.getvalue()

    def output(self) -> bytes:
        target = BytesIO()
        with self._change() as state:
            write_output(target, state, self._client, self._today())
        return target.getvalue()

    def statement(self, day: date) -> bytes:
        target = BytesIO()
        with self._change() as state:
            write_statement(target, state, self._client, day, self._today())
        return target.getvalue()

    def deliver(self, content: bytes, name: str = "REPLY") -> Path:
        """Puts a file in the outbox, under `name` and a unique ending."""
        path = self._new_path(name)
        with self._writing(path) as target:
            target.write(content)
        return path

    def _answer(self, stream: IO[bytes], target: IO[bytes]) -> None:
        today = self._today()
        with self._change() as state:
            verdict = check_input(stream, state, self._client, today)
            execute(verdict, stream, state, today, keep_paid=self._keep_paid)
            write_reply(target, verdict, stream, state, self._client, today)

    def _take(self) -> Iterator[IO[bytes]]:
        """The oldest first. Each is gone from the inbox before it is read, as at the real bank."""
        waiting = []
        for path in self.inbox.glob("INPUT*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    waiting.append((path.stat().st_mtime_ns, path))
        for _, path in sorted(waiting):
            with suppress(FileNotFoundError), path.open("rb") as stream:
                path.unlink()
                yield from self.pgp.unpacked(path.name, stream) if self.pgp else [stream]

    @contextmanager
    def _writing(self, path: Path) -> Iterator[IO[bytes]]:
        with (
            _appearing_whole(path) as wire,
            self.pgp.packing(wire) if self.pgp else nullcontext(wire) as target,
        ):
            yield target

    def _new_path(self, name: str) -> Path:
        # A rehearsal's clock stands still, so the time alone would repeat.
        return self.outbox / f"{name}.{self._now().astimezone(ZONE):%Y%m%d%H%M%S}.{secrets.token_hex(6)}"

    def _today(self) -> date:
        return self._now().astimezone(ZONE).date()

    @contextmanager
    def _change(self) -> Iterator[State]:
        try:
            yield self.state
        except RecordError as error:
            raise InvalidInput(f"The simulated bank cannot write that: {error.reason}") from None
        save(self.state, self._state_file)


def _check_reason(reason: str) -> None:
    if not (len(reason) == 3 and reason.isascii() and reason.isdigit()):
        text = f"An unpaid's reason has three digits, such as 012, and {reason!r} has not."
        raise InvalidInput(text, code="bad_code")


def _set_of(payment: Paid) -> tuple[str, int, date, int]:
    return payment.user_code, payment.transmission, payment.transmission_date, payment.generation


@contextmanager
def _appearing_whole(path: Path) -> Iterator[IO[bytes]]:
    draft = path.with_name(f".{path.name}.part")
    with draft.open("wb") as target:
        yield target
    draft.rename(path)
