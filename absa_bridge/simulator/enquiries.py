"""The simulated bank's account verification: its check of a set, and the OUTPUT with its answers."""

from collections.abc import Iterator
from datetime import date
from typing import IO

from absa_bridge.formats.enquiry_records import (
    CONTACT_ID,
    ENQUIRY_ID,
    Contact,
    EnquirySetHeader,
    EnquirySetMessage,
    EnquirySetStatus,
    EnquirySetTrailer,
    ExternalEnquiry,
    InternalEnquiry,
)
from absa_bridge.formats.records import Trailer
from absa_bridge.simulator.messages import BankMessage, CheckedEnquiries, CheckedFile, Remark
from absa_bridge.simulator.outputs import write_header
from absa_bridge.simulator.state import Client, State
from fixed_width import Writer

ALL_MATCH = "00" * 10
WRONG_HOLDER = "00020304".ljust(20, "0")
NO_SUCH_ACCOUNT = "99".ljust(20, "7")


def check_set(first: str, records: Iterator[str], last_generation: int) -> CheckedEnquiries:
    """Reads up to the set's trailer. Raises RecordError over a record that it cannot read."""
    judged = CheckedEnquiries(EnquirySetHeader.parse(first), [first])
    if judged.header.generation != last_generation % 9_999_999 + 1:
        judged.remarks.append(Remark(BankMessage.GENERATION))
    count = accounts = 0
    while (text := next(records)).startswith((ENQUIRY_ID, CONTACT_ID)):
        judged.records.append(text)
        if text.startswith(ENQUIRY_ID):
            count += 1
            accounts += int(_enquiry(text).account_number)
        if (_enquiry(text) if text.startswith(ENQUIRY_ID) else Contact.parse(text)).sequence != count:
            judged.remarks.append(Remark(BankMessage.SEQUENCE, count))
    trailer = EnquirySetTrailer.parse(text)
    judged.records.append(text)
    if trailer.enquiries != count or not count:
        judged.remarks.append(Remark(BankMessage.COUNTS))
    if trailer.hash_total != int(str(accounts)[-18:]):
        judged.remarks.append(Remark(BankMessage.HASH))
    return judged


def _enquiry(text: str) -> InternalEnquiry:
    return (ExternalEnquiry if text[InternalEnquiry.reference.end :].strip() else InternalEnquiry).parse(text)


def take_enquiries(verdict: CheckedFile, state: State) -> None:
    for judged in verdict.enquiry_sets:
        if judged.accepted:
            state.enquiry_generation = judged.header.generation
            state.enquiries += judged.records


def reply_records(judged: CheckedEnquiries) -> Iterator[str]:
    header = judged.header
    of_set = {"mode": header.mode, "generation": header.generation}
    yield EnquirySetStatus.format(**of_set, department=header.department, accepted=judged.accepted)
    for finding, sequence in judged.remarks:
        code, text = finding.value
        yield EnquirySetMessage.format(**of_set, sequence=sequence, code=code, text=text)


def write_answers(target: IO[bytes], state: State, client: Client, today: date) -> None:
    """Each set that waits comes back whole, once."""
    out = Writer(target)
    write_header(out, state, client, today)
    out.extend(_answered(text, state) for text in state.enquiries)
    out.add(Trailer, mode=client.mode, records=out.count + 1)
    state.enquiries = []


def _answered(text: str, state: State) -> str:
    if text.startswith(CONTACT_ID):
        return Contact.format(**vars(Contact.parse(text)) | {"codes": "7777"})
    if not text.startswith(ENQUIRY_ID):
        return text
    enquiry = _enquiry(text)
    usual = NO_SUCH_ACCOUNT if enquiry.account_number in state.bad_accounts else ALL_MATCH
    codes = state.enquiry_answers.get(enquiry.account_number, usual)
    values = vars(enquiry) | {"codes": codes[:8]}
    if isinstance(enquiry, ExternalEnquiry):
        values |= {"more_codes": codes[8:], "originating_bank": "000000"}
    return enquiry.format(**values)
