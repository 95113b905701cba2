"""The simulated bank acts on its verdict, and writes the REPLY."""

from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import IO

from absa_bridge.formats.records import (
    PAYMENT_TYPES,
    Echo,
    Payment,
    SetMessage,
    SetStatus,
    Trailer,
    TransmissionMessage,
    TransmissionStatus,
)
from absa_bridge.simulator.enquiries import reply_records, take_enquiries
from absa_bridge.simulator.messages import CheckedFile, CheckedSet
from absa_bridge.simulator.outputs import return_unpaid, write_header
from absa_bridge.simulator.state import Balanced, Client, Movement, Paid, State
from absa_bridge.simulator.statements import contra_description
from fixed_width import Writer

_PAID_AS_READ = (
    "sequence",
    "own_branch",
    "own_account",
    "branch_code",
    "account_number",
    "amount_cents",
    "short_name",
    "reference",
    "name",
    "action_date",
)


class _Transfers:
    """A second pass over an INPUT, for the payments and contras of chosen sets, in file order."""

    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        self._stream = stream
        self._line = 0

    def of(self, judged: CheckedSet) -> Iterator[str]:
        skipped = judged.line - self._line
        self._line = judged.line + judged.transfers
        return (
            raw.decode().rstrip("\r\n") for raw in islice(self._stream, skipped, skipped + judged.transfers)
        )


def execute(verdict: CheckedFile, stream: IO[bytes], state: State, today: date, *, keep_paid: bool) -> None:
    """Moves the numbers and the money of whatever was accepted."""
    state.files_to_reject = max(state.files_to_reject - 1, 0)
    if not verdict.accepted:
        return
    state.transmission = verdict.transmission
    take_enquiries(verdict, state)
    transfers = _Transfers(stream)
    for judged in verdict.sets:
        if not judged.accepted:
            continue
        user_code = judged.header.user_code
        state.generations[user_code] = judged.header.generation
        state.sequences.setdefault(user_code, {})[verdict.date] = judged.last_sequence
        _book_contras(verdict, judged, state)
        if not (keep_paid or state.unpaid_accounts):
            continue
        for payment in _payments(verdict, judged, transfers.of(judged)):
            if keep_paid:
                state.paid.append(payment)
            if reason := state.unpaid_accounts.get(payment.account_number):
                return_unpaid(state, payment, reason, today)


def _book_contras(verdict: CheckedFile, judged: CheckedSet, state: State) -> None:
    first_sequence = judged.header.first_sequence
    for contra in judged.contras:
        cents = -contra.amount_cents if contra.kind == "eft" else contra.amount_cents
        balanced = Balanced(
            contra.user_code, verdict.transmission, verdict.date, first_sequence, contra.sequence
        )
        movement = Movement(contra.action_date, cents, contra_description(cents), contra.reference, balanced)
        state.account(contra.own_account).movements.append(movement)
        first_sequence = contra.sequence + 1


def _payments(verdict: CheckedFile, judged: CheckedSet, records: Iterator[str]) -> Iterator[Paid]:
    header = judged.header
    shared = header.kind, header.user_code, verdict.transmission, verdict.date, header.generation
    parse = Payment.parser(*_PAID_AS_READ, "long_account")
    for text in records:
        if Payment.record_type.cut(text) in PAYMENT_TYPES:
            *values, long_account = parse(text, None)
            payment = Paid(*shared, *values)
            if long_account != "0":
                payment.account_number = long_account
            yield payment


def write_reply(
    target: IO[bytes], verdict: CheckedFile, stream: IO[bytes], state: State, client: Client, today: date
) -> None:
    out, mode = Writer(target), verdict.mode
    write_header(out, state, Client(verdict.client_code, client.name, mode), today, verdict.reference)
    out.add(
        TransmissionStatus,
        mode=mode,
        client_code=verdict.client_code,
        transmission=verdict.transmission,
        accepted=verdict.accepted,
    )
    for finding, line in verdict.remarks:
        code, text = finding.value
        out.add(TransmissionMessage, mode=mode, code=code, text=f"{text}, LINE {line}" if line else text)
    transfers = _Transfers(stream)
    for judged in verdict.sets:
        out.extend(_set_records(verdict, judged, transfers))
    for enquiries in verdict.enquiry_sets:
        out.extend(reply_records(enquiries))
    out.add(Trailer, mode=mode, records=out.count + 1)


def _set_records(verdict: CheckedFile, judged: CheckedSet, transfers: _Transfers) -> Iterator[str]:
    header = judged.header
    of_set = {name: getattr(header, name) for name in ("mode", "kind", "user_code", "generation")}
    # Like the real bank, it calls a sound set ACCEPTED even in a transmission that it rejects.
    last_sequence = judged.last_sequence if judged.accepted else 0
    yield SetStatus.format(**of_set, last_sequence=last_sequence, accepted=judged.accepted)
    if verdict.accepted and judged.accepted and header.echo_accepted == "Y":
        echo = Echo.formatter("record", mode=verdict.mode)
        yield from (echo(text[: Echo.record.length]) for text in transfers.of(judged))
    for finding, sequence in judged.remarks:
        code, text = finding.value
        yield SetMessage.format(**of_set, sequence=sequence, code=code, text=text)
