"""REPLY: the bank's verdict on an INPUT and on each of its user sets."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from operator import itemgetter
from typing import IO, NamedTuple

from absa_bridge.formats.base_reader import Reading, of_other_service
from absa_bridge.formats.common import VERIFICATION, Mode, ServiceName
from absa_bridge.formats.enquiry_records import SET_ID, EnquirySetMessage, EnquirySetStatus
from absa_bridge.formats.records import (
    PAYMENT_TYPES,
    SERVICE_IDS,
    BankHeader,
    Echo,
    PaymentEcho,
    SetHeader,
    SetMessage,
    SetStatus,
    TransmissionMessage,
    TransmissionStatus,
)
from absa_bridge.text import printable
from fixed_width import RecordError

_WHOLE_TRANSMISSION = "000"
_AMOUNT = PaymentEcho.amount_cents
_CUT_AMOUNT = itemgetter(slice(_AMOUNT.offset, _AMOUNT.end))


class Message(NamedTuple):
    line: int
    code: str
    text: str
    sequence: int
    """0 for a whole set or transmission."""


class SetVerdict(NamedTuple):
    line: int
    kind: ServiceName
    user_code: str
    """Of verification, the department code."""
    generation: int
    last_sequence: int
    accepted: bool
    """As the record says. In a rejected transmission nothing is live, whatever this is."""
    messages: list[Message]


@dataclass(frozen=True)
class Reply:
    mode: Mode
    date: date
    client_code: str
    reference: str
    transmission: int
    accepted: bool
    line: int
    """The transmission verdict's."""
    messages: list[Message]
    sets: list[SetVerdict]
    echoed: dict[str, tuple[int, int]]
    """For each user code, the count and cents of the payments that the bank repeated. No contras."""
    records: int
    enquiry_sets: list[SetVerdict] = field(default_factory=list)


def read_reply(stream: IO[bytes]) -> Reply:
    """Raises FormatError unless the whole file is sound."""
    return _ReplyReader(stream).read()


def _sum_of_echoes(run: list[str]) -> tuple[str, int] | None:
    """The user code and cents of payments' echoes that are alike up to that code. None if one is faulty."""
    amounts = list(map(_CUT_AMOUNT, run))
    digits = "".join(amounts)
    if len(digits) != len(run) * _AMOUNT.length or not (digits.isascii() and digits.isdecimal()):
        return None
    try:
        # Whatever else is wrong with any of them is wrong with the longest.
        (user_code,) = PaymentEcho.parser("user_code")(max(run, key=len), None)
    except RecordError:
        return None
    return user_code, sum(map(int, amounts))


class _ReplyReader:
    def __init__(self, stream: IO[bytes]) -> None:
        self._reading = Reading(stream, alike=PaymentEcho.user_code.end)
        self._header = self._reading.header(BankHeader)
        self._verdicts: list[tuple[int, TransmissionStatus | None]] = []
        self._messages: list[Message] = []
        self._sets: dict[tuple[str, int], SetVerdict] = {}
        self._set_messages: defaultdict[tuple[str, int], list[Message]] = defaultdict(list)
        self._enquiry_sets: list[SetVerdict] = []
        self._enquiry_messages: list[tuple[int | None, Message]] = []
        self._echoed: dict[str, tuple[int, int]] = {}

    def read(self) -> Reply:
        self._read_records()
        self._check_verdicts()
        self._reading.finish_transmission()
        line, status = self._verdicts[0]
        assert status is not None
        return Reply(
            mode=self._header.mode,
            date=self._header.date,
            client_code=self._header.client_code,
            reference=self._header.reference,
            transmission=status.transmission,
            accepted=status.accepted,
            line=line,
            messages=self._messages,
            sets=list(self._sets.values()),
            echoed=self._echoed,
            records=self._reading.records,
            enquiry_sets=[self._with_messages(verdict) for verdict in self._enquiry_sets],
        )

    def _read_records(self) -> None:
        mode = Echo.mode.codes[self._header.mode]
        payment_echoes = tuple(
            f"903{mode}{service_id}{mode}{record_type}"
            for service_id in SERVICE_IDS
            for record_type in PAYMENT_TYPES
        )
        for first, run in self._reading.runs_until("999"):
            are_payments = run[0].startswith(payment_echoes)
            if are_payments and (summed := _sum_of_echoes(run)):
                self._add_echoes(*summed, count=len(run))
                continue
            read = self._read_payment_echo if are_payments else self._read_record
            for line, text in enumerate(run, first):
                read(line, text)

    def _read_payment_echo(self, line: int, text: str) -> None:
        if echo := self._reading.parse(PaymentEcho, line, text):
            self._add_echoes(echo.user_code, echo.amount_cents, count=1)

    def _add_echoes(self, user_code: str, cents: int, *, count: int) -> None:
        count_before, cents_before = self._echoed.get(user_code, (0, 0))
        self._echoed[user_code] = count_before + count, cents_before + cents

    def _read_record(self, line: int, text: str) -> None:
        record_id, service_id = SetStatus.record_id.cut(text), SetStatus.kind.cut(text)
        if record_id == "903":
            self._read_other_echo(line, text)
        elif record_id not in ("900", "901"):
            self._reading.pass_over(line, text)
        elif service_id == _WHOLE_TRANSMISSION:
            read = self._read_transmission_verdict if record_id == "900" else self._read_transmission_message
            read(line, text)
        elif service_id == SET_ID:
            self._read_about_enquiries(line, text)
        elif of_other_service(service_id):
            self._reading.check_mode(line, text)
        elif record_id == "900":
            self._read_set_verdict(line, text)
        elif message := self._reading.parse(SetMessage, line, text):
            messages = self._set_messages[message.user_code, message.generation]
            messages.append(Message(line, message.code, message.text, message.sequence))

    def _read_about_enquiries(self, line: int, text: str) -> None:
        """Little is known of these records, so an odd one must not spoil the verdicts on payments."""
        self._reading.check_mode(line, text)
        try:
            if text.startswith("900"):
                status = EnquirySetStatus.parse(text)
                about = status.department, status.generation, 0, status.accepted
                self._enquiry_sets.append(SetVerdict(line, VERIFICATION, *about, []))
            else:
                said = EnquirySetMessage.parse(text)
                message = Message(line, said.code, said.text, said.sequence)
                self._enquiry_messages.append((said.generation, message))
        except RecordError:
            whole = printable(text[EnquirySetMessage.service_id.end :].strip())
            self._enquiry_messages.append((None, Message(line, "", whole, 0)))

    def _with_messages(self, verdict: SetVerdict) -> SetVerdict:
        """A message that names no set of the file may be about any."""
        others = {one.generation for one in self._enquiry_sets} - {verdict.generation}
        return verdict._replace(
            messages=[said for about, said in self._enquiry_messages if about not in others]
        )

    def _read_other_echo(self, line: int, text: str) -> None:
        echo = self._reading.parse(Echo, line, text)
        if echo and SetHeader.kind.cut(echo.record) in SERVICE_IDS:
            self._reading.check_mode(line, echo.record)

    def _read_transmission_verdict(self, line: int, text: str) -> None:
        status = self._reading.parse(TransmissionStatus, line, text)
        self._verdicts.append((line, status))
        if len(self._verdicts) > 1:
            self._reading.problem(line, "this is a second verdict on the transmission")
        elif status:
            self._reading.expect(line, status, "the header has", client_code=self._header.client_code)

    def _read_transmission_message(self, line: int, text: str) -> None:
        if message := self._reading.parse(TransmissionMessage, line, text):
            self._messages.append(Message(line, message.code, message.text, 0))

    def _read_set_verdict(self, line: int, text: str) -> None:
        status = self._reading.parse(SetStatus, line, text)
        if status is None:
            return
        key = status.user_code, status.generation
        if key in self._sets:
            self._reading.problem(line, f"this is a second verdict on {key[0]} generation {key[1]}")
            return
        messages = self._set_messages[key]
        self._sets[key] = SetVerdict(line, status.kind, *key, status.last_sequence, status.accepted, messages)

    def _check_verdicts(self) -> None:
        if not self._verdicts:
            self._reading.problem(self._reading.last_line, "the file has no verdict on the transmission")
        for (user_code, generation), messages in self._set_messages.items():
            if (user_code, generation) not in self._sets:
                text = f"the message is for {user_code} generation {generation}, which has no verdict"
                self._reading.problem(messages[0].line, text)
